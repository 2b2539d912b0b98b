package dev.rdmaspring.transport;

import java.security.GeneralSecurityException;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509ExtendedKeyManager;
import org.jspecify.annotations.Nullable;

/**
 * TLS 1.3 for every link of an endpoint.
 *
 * @param context gives the certificates, and must not block. When it gives another context, each link is replaced and its session resumes
 * @param clientAuth what a listening endpoint asks of its clients
 * @param serverName the name that a server's certificate must have, or null for the host that is dialled
 * @param ciphers the cipher suites in order of preference, or none for those of the context
 */
public record SslSettings(
        Supplier<SSLContext> context,
        ClientAuth clientAuth,
        @Nullable String serverName,
        List<String> ciphers) {
    /** Copies the ciphers. */
    public SslSettings {
        ciphers = List.copyOf(ciphers);
    }

    /** Mutual TLS with one context. */
    public static SslSettings of(SSLContext context) {
        return new SslSettings(() -> context, ClientAuth.NEED, null, List.of());
    }

    /**
     * Makes a context that offers its certificate whichever issuers the server names. One that the server does not trust is then reported as
     * that, and not as missing.
     *
     * @param trust null for the JDK's own authorities
     */
    public static SSLContext context(KeyManager[] keys, TrustManager @Nullable [] trust)
            throws GeneralSecurityException {
        SSLContext context = SSLContext.getInstance("TLSv1.3");
        context.init(
                Arrays.stream(keys)
                        .map(each -> each instanceof X509ExtendedKeyManager x509 ? new AnyIssuerKeyManager(x509) : each)
                        .toArray(KeyManager[]::new),
                trust,
                null);
        // A client that resumes a TLS session shows no certificate, so it would escape a revocation.
        context.getServerSessionContext().setSessionTimeout(1);
        return context;
    }

    /** Whether a client must show a certificate. */
    public enum ClientAuth {
        /** It is not asked for one, and has no principal. */
        NONE,
        /** It may have none. One that it shows must be trusted. */
        WANT,
        /** It is refused without a trusted one. */
        NEED
    }
}
