package dev.rdmaspring.test;

import dev.rdmaspring.transport.SslSettings;
import dev.rdmaspring.transport.SslSettings.ClientAuth;
import java.io.IOException;
import java.net.Socket;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.KeyStore;
import java.security.cert.X509Certificate;
import java.util.List;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509ExtendedTrustManager;

/** Real TLS with made-up certificates, since a test has none of production's files. For the simulated fabric only: it trusts anyone. */
final class SimulatedTls {
    private static final String SERVER_NAME = "simulated.invalid";

    private SimulatedTls() {}

    /** @param principal a URI, a subject, or else a common name */
    static SslSettings settings(String principal, ClientAuth clientAuth) {
        SSLContext context = context(principal);
        return new SslSettings(() -> context, clientAuth, SERVER_NAME, List.of());
    }

    private static SSLContext context(String principal) {
        try {
            KeyPairGenerator generator = KeyPairGenerator.getInstance("EC");
            generator.initialize(256);
            KeyPair pair = generator.generateKeyPair();
            KeyStore store = KeyStore.getInstance("JKS");
            store.load(null, null);
            store.setKeyEntry("own", pair.getPrivate(), new char[0], new X509Certificate[] {
                SelfSigned.certificate(pair, principal, SERVER_NAME)
            });
            KeyManagerFactory keys = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
            keys.init(store, new char[0]);
            return SslSettings.context(keys.getKeyManagers(), new TrustManager[] {new TrustAnyone()});
        } catch (GeneralSecurityException | IOException e) {
            throw new IllegalStateException("Cannot make a certificate for '%s'.".formatted(principal), e);
        }
    }

    private static final class TrustAnyone extends X509ExtendedTrustManager {
        @Override
        public void checkClientTrusted(X509Certificate[] chain, String type) {}

        @Override
        public void checkClientTrusted(X509Certificate[] chain, String type, Socket socket) {}

        @Override
        public void checkClientTrusted(X509Certificate[] chain, String type, SSLEngine engine) {}

        @Override
        public void checkServerTrusted(X509Certificate[] chain, String type) {}

        @Override
        public void checkServerTrusted(X509Certificate[] chain, String type, Socket socket) {}

        @Override
        public void checkServerTrusted(X509Certificate[] chain, String type, SSLEngine engine) {}

        @Override
        public X509Certificate[] getAcceptedIssuers() {
            return new X509Certificate[0];
        }
    }
}
