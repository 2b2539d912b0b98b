package dev.rdmaspring.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.certificates.Certificates;
import dev.rdmaspring.certificates.Certificates.Credentials;
import java.io.IOException;
import java.io.OutputStream;
import java.io.StringWriter;
import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.time.Instant;
import java.util.Date;
import java.util.List;
import org.bouncycastle.asn1.x500.X500Name;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.jce.provider.BouncyCastleProvider;
import org.bouncycastle.openssl.PKCS8Generator;
import org.bouncycastle.openssl.jcajce.JcaMiscPEMGenerator;
import org.bouncycastle.openssl.jcajce.JcaPEMWriter;
import org.bouncycastle.openssl.jcajce.JcaPKCS8Generator;
import org.bouncycastle.openssl.jcajce.JceOpenSSLPKCS8EncryptorBuilder;
import org.bouncycastle.openssl.jcajce.JcePEMEncryptorBuilder;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Files as people save them, read by {@code doctor} with no peer. */
class CertificateFilesTest {
    private final Certificates authority = new Certificates();
    private final Credentials orders = authority.issue("orders", "10.1.2.3");

    @TempDir
    Path folder;

    private Path cert;
    private Path key;
    private Path ca;

    @BeforeEach
    void writeFiles() {
        orders.writeTo(folder);
        cert = folder.resolve("tls.crt");
        key = folder.resolve("tls.key");
        ca = folder.resolve("ca.crt");
    }

    @SuppressWarnings("AnnotateFormatMethod")
    private static Run doctor(int code, String options, Object... files) {
        return Run.expect(code, "doctor --provider socket " + options.formatted(files));
    }

    private String accepted() {
        return doctor(0, "--cert %s --key %s --ca %s", cert, key, ca).out();
    }

    private String refused() {
        return doctor(2, "--cert %s --key %s --ca %s", cert, key, ca).err();
    }

    private static String pem(Object content) throws IOException {
        StringWriter text = new StringWriter();
        try (JcaPEMWriter writer = new JcaPEMWriter(text)) {
            writer.writeObject(content);
        }
        return text.toString();
    }

    @Test
    void reportsIdentityExpiryAndTrust() {
        assertThat(accepted())
                .contains(
                        "CN=orders, for 10.1.2.3 and orders, issued by CN=Test CA",
                        "valid until " + orders.certificate().getNotAfter().toInstant(),
                        "--ca trusts this certificate");
    }

    @Test
    void anExpiredCertificateIsAProblemAndStillTrusted() {
        authority.issue(Instant.now().minusSeconds(60), "old").writeTo(folder);
        assertThat(doctor(1, "--cert %s --key %s --ca %s", cert, key, ca).out())
                .contains("PROBLEM", "CN=old expired at", "Renew it", "--ca trusts");
    }

    @Test
    void aNearExpiryAndAnotherAuthorityAreWarnings() {
        authority
                .issue(Instant.now().plusSeconds(3600), "soon")
                .trusting(new Certificates())
                .writeTo(folder);
        assertThat(accepted()).contains("WARNING", "CN=soon expires at", "--ca does not trust CN=soon");
    }

    @Test
    void takesAByteOrderMarkCrLfAndMargins() throws IOException {
        for (Path file : List.of(cert, key, ca)) {
            Files.writeString(file, "\uFEFF" + Files.readString(file).replaceAll("\\R", " \r\n  "));
        }
        assertThat(accepted()).contains("--ca trusts");
    }

    @Test
    void takesTheKeyAndTheChainInOneFile() throws IOException {
        Path all = Files.writeString(
                folder.resolve("all.pem"),
                "Bag Attributes\n" + Files.readString(key) + Files.readString(cert) + Files.readString(ca));
        assertThat(doctor(0, "--cert %s --ca %s", all, ca).out()).contains("CN=orders", "--ca trusts");
    }

    @ParameterizedTest
    @CsvSource({
        "RSA, SHA256withRSA, RSA PRIVATE KEY",
        "EC, SHA256withECDSA, EC PRIVATE KEY",
        "Ed25519, Ed25519, PRIVATE KEY"
    })
    void takesEachFormOfKey(String algorithm, String signature, String label) throws Exception {
        BouncyCastleProvider provider = new BouncyCastleProvider();
        KeyPairGenerator generator = KeyPairGenerator.getInstance(algorithm, provider);
        generator.initialize(algorithm.equals("RSA") ? 2048 : 256);
        KeyPair keys = generator.generateKeyPair();
        X500Name name = new X500Name("CN=self");
        Date start = orders.certificate().getNotBefore();
        Date end = orders.certificate().getNotAfter();
        Files.writeString(
                cert,
                pem(new JcaX509v3CertificateBuilder(name, BigInteger.ONE, start, end, name, keys.getPublic())
                        .build(new JcaContentSignerBuilder(signature)
                                .setProvider(provider)
                                .build(keys.getPrivate()))));
        Files.writeString(key, pem(keys.getPrivate()));
        assertThat(key).content().startsWith("-----BEGIN " + label);
        assertThat(doctor(0, "--cert %s --key %s --ca %s", cert, key, cert).out())
                .contains("CN=self", "--ca trusts");
    }

    @Test
    void anEncryptedKeyNeedsItsPassword() throws Exception {
        Files.writeString(
                key,
                pem(new JcaPKCS8Generator(
                        orders.key(),
                        new JceOpenSSLPKCS8EncryptorBuilder(PKCS8Generator.AES_256_CBC)
                                .setProvider(new BouncyCastleProvider())
                                .setPRF(PKCS8Generator.PRF_HMACSHA256)
                                .setPassword("sesame".toCharArray())
                                .build())));
        assertThat(refused()).contains("encrypted key", "--password-file");
        String options = "--cert %s --key %s --password-file %s";
        Path password = Files.writeString(folder.resolve("password"), "wrong\n");
        assertThat(doctor(2, options, cert, key, password).err()).contains("cannot be decrypted");
        Files.writeString(password, "sesame\r\n");
        assertThat(doctor(0, options, cert, key, password).out()).contains("CN=orders");
    }

    @Test
    void theOldEncryptedFormGetsTheCommandThatConvertsIt() throws IOException {
        Files.writeString(
                key,
                pem(new JcaMiscPEMGenerator(
                        orders.key(),
                        new JcePEMEncryptorBuilder("AES-128-CBC")
                                .setProvider(new BouncyCastleProvider())
                                .build("sesame".toCharArray()))));
        assertThat(refused()).contains("openssl pkcs8 -topk8");
    }

    @Test
    void takesAPkcs12Store() throws Exception {
        Path store = folder.resolve("orders.p12");
        try (OutputStream out = Files.newOutputStream(store)) {
            orders.keyStore("PKCS12", "sesame").store(out, "sesame".toCharArray());
        }
        Path password = Files.writeString(folder.resolve("password"), "sesame\n");
        assertThat(doctor(0, "--key-store %s --password-file %s --ca %s", store, password, ca)
                        .out())
                .contains("--ca trusts");
        assertThat(doctor(2, "--key-store %s", store).err()).contains("needs a password");
        assertThat(doctor(2, "--key-store %s --password-file %s", store, ca).err())
                .contains("has another password");
        assertThat(doctor(2, "--key-store %s", cert).err()).contains("is not a PKCS12 store");
        assertThat(doctor(2, "--key-store %s --cert %s", store, cert).err()).contains("either the store or");
        assertThat(doctor(2, "--cert %s", store).err()).contains("is not PEM", "--key-store");
    }

    @Test
    void namesTheFileThatIsWrong() {
        assertThat(doctor(2, "--cert %s --key %s", key, cert).err()).contains("--cert " + key, "swapped");
        assertThat(doctor(2, "--cert %s", cert).err()).contains("holds no private key", "Give --key");
        assertThat(doctor(2, "--key %s", key).err()).contains("Add --cert");
        assertThat(doctor(2, "--ca %s", folder.resolve("absent")).err()).contains("--ca ", "does not exist");
        assertThat(doctor(2, "--ca %s", folder).err()).contains("is a directory");
    }

    @Test
    void refusesTheKeyOfAnotherCertificate() throws IOException {
        Files.writeString(cert, pem(authority.issue("renewed").certificate()));
        assertThat(refused()).contains("does not match the certificate of CN=renewed");
    }

    @Test
    void refusesAChainThatBeginsWithItsAuthority() throws IOException {
        Files.writeString(cert, Files.readString(ca) + Files.readString(cert));
        assertThat(refused()).contains("own certificate first");
    }

    @Test
    void explainsAFileThatIsNotWholePem() throws Exception {
        String whole = Files.readString(cert);
        Files.writeString(cert, whole, StandardCharsets.UTF_16LE);
        assertThat(refused()).contains("UTF-16");
        Files.write(cert, orders.certificate().getEncoded());
        assertThat(refused()).contains("-inform der");
        Files.writeString(cert, whole.substring(0, whole.length() / 2));
        assertThat(refused()).contains("Copy it again");
        Files.writeString(cert, "");
        assertThat(refused()).contains("is empty");
    }
}
