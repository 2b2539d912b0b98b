package dev.rdmaspring.autoconfigure;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.rdmaspring.certificates.Certificates;
import dev.rdmaspring.certificates.Certificates.Credentials;
import java.nio.file.Path;
import java.security.KeyStore;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import javax.net.ssl.SSLContext;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.ssl.DefaultSslBundleRegistry;
import org.springframework.boot.ssl.SslBundle;
import org.springframework.boot.ssl.SslBundleKey;
import org.springframework.boot.ssl.SslStoreBundle;

class BundleContextTest {
    private static final String PASSWORD = "changeit";

    private final Certificates authority = new Certificates();
    private final DefaultSslBundleRegistry registry = new DefaultSslBundleRegistry();
    private Duration ahead = Duration.ZERO;

    private static KeyStore store(Credentials credentials) {
        return credentials.keyStore("JKS", PASSWORD);
    }

    private static SslBundle bundle(KeyStore keys) {
        return SslBundle.of(SslStoreBundle.of(keys, PASSWORD, null), SslBundleKey.of(PASSWORD));
    }

    private static LoadedBundle load(KeyStore keys, String alias) {
        return LoadedBundle.of(
                "own", SslBundle.of(SslStoreBundle.of(keys, PASSWORD, null), SslBundleKey.of(PASSWORD, alias)));
    }

    private static void add(KeyStore keys, String alias, Credentials owner, X509Certificate... chain) throws Exception {
        keys.setKeyEntry(alias, owner.key(), PASSWORD.toCharArray(), chain);
    }

    private BundleContext following(Credentials first) {
        registry.registerBundle("own", bundle(store(first)));
        return BundleContext.following(
                "own", registry, null, () -> Instant.now().plus(ahead));
    }

    @Test
    void anAliasIsFoundInAnyCaseAndMustNameAKey() throws Exception {
        KeyStore keys = store(authority.issue("first"));
        Credentials second = authority.issue("second");
        add(keys, "Other", second, second.certificate());
        keys.setCertificateEntry("ca", second.trusted());

        assertThat(load(keys, "Other").chains()).map(chain -> chain.get(0)).containsExactly(second.certificate());
        assertThatThrownBy(() -> load(keys, "ca")).hasMessageContaining("names no private key");
    }

    @Test
    void anRsaCertificateThatIsNotValidYetWaitsForItsTime(@TempDir Path folder) throws Exception {
        Path file = folder.resolve("rsa.p12");
        Process keytool = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "keytool")
                                .toString(),
                        "-genkeypair",
                        "-keyalg",
                        "RSA",
                        "-keysize",
                        "2048",
                        "-dname",
                        "CN=shop",
                        "-startdate",
                        "+1d",
                        "-storepass",
                        PASSWORD,
                        "-keystore",
                        file.toString())
                .redirectErrorStream(true)
                .redirectOutput(folder.resolve("keytool.log").toFile())
                .start();
        assertThat(keytool.waitFor()).isZero();
        BundleContext context = following(authority.issue("shop"));
        SSLContext first = context.get();

        registry.updateBundle("own", bundle(KeyStore.getInstance(file.toFile(), PASSWORD.toCharArray())));
        assertThat(context.get()).isSameAs(first);
        assertThat(context.reloadFailure()).contains("not valid until");

        ahead = Duration.ofDays(2);
        assertThat(context.get()).isNotSameAs(first);
        assertThat(context.firstToExpire().getPublicKey().getAlgorithm()).isEqualTo("RSA");
        assertThat(context.reloadFailure()).isNull();
    }

    @Test
    void aNewIdentityNeedsARestart() {
        BundleContext context = following(authority.issue("shop", "spiffe://acme.example/a"));
        SSLContext first = context.get();

        registry.updateBundle("own", bundle(store(authority.issue("shop", "spiffe://acme.example/b"))));
        assertThat(context.get()).isSameAs(first);
        assertThat(context.reloadFailure()).contains("needs a restart");

        registry.updateBundle("own", bundle(store(authority.issue("renamed", "spiffe://acme.example/a"))));
        assertThat(context.get()).isNotSameAs(first);
    }

    @Test
    void oneValidLeafIsEnough() throws Exception {
        BundleContext context = following(authority.issue("shop"));
        Credentials renewed = authority.issue("shop");
        Credentials old = authority.issue(Instant.now().minus(Duration.ofDays(1)), "old");
        KeyStore keys = store(old);
        add(keys, "new", renewed, renewed.certificate(), old.certificate());

        registry.updateBundle("own", bundle(keys));

        assertThat(context.reloadFailure()).isNull();
        assertThat(context.hasExpired()).isFalse();
        ahead = Duration.ofDays(100);
        assertThat(context.hasExpired()).isTrue();
    }
}
