package dev.rdmaspring.certificates;

import java.io.IOException;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Base64;
import java.util.Date;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import javax.net.ssl.KeyManager;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;
import org.bouncycastle.asn1.ASN1Encodable;
import org.bouncycastle.asn1.ASN1ObjectIdentifier;
import org.bouncycastle.asn1.x500.X500Name;
import org.bouncycastle.asn1.x509.BasicConstraints;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.asn1.x509.GeneralName;
import org.bouncycastle.asn1.x509.GeneralNames;
import org.bouncycastle.cert.X509v3CertificateBuilder;
import org.bouncycastle.cert.jcajce.JcaX509CertificateConverter;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.operator.OperatorCreationException;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;
import org.bouncycastle.util.IPAddress;

/** A certificate authority for tests. Each has a key of its own, so two do not trust each other. */
public final class Certificates {
    private static final AtomicLong SERIALS = new AtomicLong();

    private final KeyPair keys = newKeys();
    private final X500Name name = new X500Name("CN=Test CA " + SERIALS.incrementAndGet());
    private final X509Certificate root = sign(
            draft(name, keys, Instant.now().plus(Duration.ofDays(365))),
            Extension.basicConstraints,
            new BasicConstraints(true));

    /** A key and its certificate, with the authority that it trusts. */
    public record Credentials(PrivateKey key, X509Certificate certificate, X509Certificate trusted) {
        public Credentials trusting(Certificates other) {
            return new Credentials(key, certificate, other.root);
        }

        public KeyStore keyStore(String type, String password) {
            try {
                KeyStore own = KeyStore.getInstance(type);
                own.load(null, null);
                own.setKeyEntry("own", key, password.toCharArray(), new X509Certificate[] {certificate});
                return own;
            } catch (GeneralSecurityException | IOException e) {
                throw new IllegalStateException(e);
            }
        }

        public KeyStore trustStore(String type) {
            try {
                KeyStore roots = KeyStore.getInstance(type);
                roots.load(null, null);
                roots.setCertificateEntry("ca", trusted);
                return roots;
            } catch (GeneralSecurityException | IOException e) {
                throw new IllegalStateException(e);
            }
        }

        public KeyManager[] keyManagers() {
            try {
                KeyManagerFactory factory = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
                factory.init(keyStore("JKS", ""), new char[0]);
                return factory.getKeyManagers();
            } catch (GeneralSecurityException e) {
                throw new IllegalStateException(e);
            }
        }

        public TrustManager[] trustManagers() {
            try {
                TrustManagerFactory factory =
                        TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
                factory.init(trustStore("JKS"));
                return factory.getTrustManagers();
            } catch (GeneralSecurityException e) {
                throw new IllegalStateException(e);
            }
        }

        /** Writes {@code tls.key}, {@code tls.crt} and {@code ca.crt}, and returns the directory. */
        public Path writeTo(Path directory) {
            try {
                Files.createDirectories(directory);
                Files.writeString(directory.resolve("tls.key"), pem("PRIVATE KEY", key.getEncoded()));
                Files.writeString(directory.resolve("tls.crt"), pem("CERTIFICATE", certificate.getEncoded()));
                Files.writeString(directory.resolve("ca.crt"), pem("CERTIFICATE", trusted.getEncoded()));
                return directory;
            } catch (GeneralSecurityException | IOException e) {
                throw new IllegalStateException(e);
            }
        }

        private static String pem(String label, byte[] content) {
            return "-----BEGIN %s-----\n%s\n-----END %s-----\n"
                    .formatted(label, Base64.getMimeEncoder().encodeToString(content), label);
        }
    }

    /** Valid for 90 days, for {@code CN=commonName}. Each other name is an IP address, a URI or a DNS name. */
    public Credentials issue(String commonName, String... otherNames) {
        return issue(Instant.now().plus(Duration.ofDays(90)), commonName, otherNames);
    }

    public Credentials issue(Instant expiry, String commonName, String... otherNames) {
        KeyPair own = newKeys();
        GeneralName[] names = Stream.concat(Arrays.stream(otherNames), Stream.of(commonName))
                .map(each -> new GeneralName(
                        each.contains("://")
                                ? GeneralName.uniformResourceIdentifier
                                : IPAddress.isValid(each) ? GeneralName.iPAddress : GeneralName.dNSName,
                        each))
                .toArray(GeneralName[]::new);
        return new Credentials(
                own.getPrivate(),
                sign(
                        draft(new X500Name("CN=" + commonName), own, expiry),
                        Extension.subjectAlternativeName,
                        new GeneralNames(names)),
                root);
    }

    private X509v3CertificateBuilder draft(X500Name subject, KeyPair own, Instant expiry) {
        return new JcaX509v3CertificateBuilder(
                name,
                BigInteger.valueOf(SERIALS.incrementAndGet()),
                Date.from(Instant.now().minus(Duration.ofDays(30))),
                Date.from(expiry),
                subject,
                own.getPublic());
    }

    private X509Certificate sign(X509v3CertificateBuilder draft, ASN1ObjectIdentifier extension, ASN1Encodable value) {
        try {
            return new JcaX509CertificateConverter()
                    .getCertificate(draft.addExtension(extension, false, value)
                            .build(new JcaContentSignerBuilder("SHA256withECDSA").build(keys.getPrivate())));
        } catch (GeneralSecurityException | IOException | OperatorCreationException e) {
            throw new IllegalStateException(e);
        }
    }

    private static KeyPair newKeys() {
        try {
            KeyPairGenerator generator = KeyPairGenerator.getInstance("EC");
            generator.initialize(256);
            return generator.generateKeyPair();
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }
}
