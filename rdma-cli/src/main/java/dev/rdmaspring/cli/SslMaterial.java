package dev.rdmaspring.cli;

import dev.rdmaspring.transport.SslSettings;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.X509Certificate;
import java.util.List;
import javax.net.ssl.KeyManager;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;
import org.jspecify.annotations.Nullable;

/**
 * What the certificate files hold.
 *
 * @param identity null for a client that shows no certificate
 * @param authorities none for the JDK's own
 */
record SslMaterial(@Nullable Identity identity, List<X509Certificate> authorities) {
    SSLContext context() {
        try {
            return SslSettings.context(keyManagers(), authorities.isEmpty() ? null : trustManagers());
        } catch (GeneralSecurityException | IOException e) {
            throw CertificateFile.invalid(
                    "The JDK cannot use these certificates: %s.".formatted(e.getMessage()),
                    "Check them with openssl x509 -text.");
        }
    }

    private KeyManager[] keyManagers() throws GeneralSecurityException, IOException {
        char[] noPassword = {};
        KeyStore store = emptyStore();
        if (identity != null) {
            store.setKeyEntry(
                    "own", identity.key(), noPassword, identity.chain().toArray(X509Certificate[]::new));
        }
        KeyManagerFactory factory = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
        factory.init(store, noPassword);
        return factory.getKeyManagers();
    }

    private TrustManager[] trustManagers() throws GeneralSecurityException, IOException {
        KeyStore store = emptyStore();
        for (X509Certificate authority : authorities) {
            store.setCertificateEntry("ca-" + store.size(), authority);
        }
        TrustManagerFactory factory = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
        factory.init(store);
        return factory.getTrustManagers();
    }

    /** It never leaves memory, so PKCS12's slow key derivation would protect nothing. */
    private static KeyStore emptyStore() throws GeneralSecurityException, IOException {
        KeyStore store = KeyStore.getInstance("JKS");
        store.load(null, null);
        return store;
    }
}
