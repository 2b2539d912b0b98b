package dev.rdmaspring.benchmarks;

import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.SslSettings;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLPeerUnverifiedException;
import javax.net.ssl.SSLSession;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.ssl.SslBundle;
import org.springframework.boot.ssl.pem.PemSslStoreBundle;
import org.springframework.boot.ssl.pem.PemSslStoreDetails;

/** An end's mutual TLS, which is the same for every contender, and the check of what was negotiated. */
final class Tls {
    /** Begins the option with the directory of {@code tls.crt}, {@code tls.key} and {@code ca.crt}. */
    static final String OPTION = "tls=";

    static final String BUNDLE = "benchmark";
    static final String PROTOCOL = "TLSv1.3";
    static final String CIPHER = "TLS_AES_128_GCM_SHA256";

    private final Path directory;
    private volatile @Nullable SSLSession session;

    private Tls(Path directory) {
        this.directory = directory;
    }

    /** Null for an end in the clear. */
    static @Nullable Tls of(String[] args) {
        return Arrays.stream(args)
                .filter(option -> option.startsWith(OPTION))
                .map(option -> new Tls(Path.of(option.substring(OPTION.length()))))
                .findFirst()
                .orElse(null);
    }

    /** The properties of the SSL bundle {@link #BUNDLE}. */
    String[] bundle() {
        String prefix = "spring.ssl.bundle.pem." + BUNDLE;
        return new String[] {
            prefix + ".keystore.certificate=" + location("tls.crt"),
            prefix + ".keystore.private-key=" + location("tls.key"),
            prefix + ".truststore.certificate=" + location("ca.crt")
        };
    }

    /** Limits that bundle to the protocol and the cipher. Spring gRPC refuses these, and prefers the same ones. */
    static String[] limits() {
        String prefix = "spring.ssl.bundle.pem." + BUNDLE;
        return new String[] {prefix + ".options.enabled-protocols=" + PROTOCOL, prefix + ".options.ciphers=" + CIPHER};
    }

    /** The same certificates, for an end without Spring. */
    SSLContext context() {
        return SslBundle.of(new PemSslStoreBundle(
                        PemSslStoreDetails.forCertificate(location("tls.crt")).withPrivateKey(location("tls.key")),
                        PemSslStoreDetails.forCertificate(location("ca.crt"))))
                .createSslContext();
    }

    private String location(String file) {
        return directory.resolve(file).toUri().toString();
    }

    /** Keeps a connection's session for {@link #checkSession()}, since a failure on a transport's thread might go unseen. */
    void negotiated(@Nullable SSLSession negotiated) {
        session = negotiated;
    }

    void checkSession() {
        SSLSession seen = session;
        if (seen == null) {
            throw new IllegalStateException("The connection has no TLS.");
        }
        if (!seen.getProtocol().equals(PROTOCOL)
                || !seen.getCipherSuite().equals(CIPHER)
                || !seen.getClass().getModule().equals(SSLSession.class.getModule())) {
            throw new IllegalStateException("The connection has %s and %s from %s, and not %s and %s from the JDK."
                    .formatted(seen.getProtocol(), seen.getCipherSuite(), seen.getClass(), PROTOCOL, CIPHER));
        }
        try {
            if (seen.getLocalCertificates() == null || seen.getPeerCertificates().length == 0) {
                throw new IllegalStateException("Only one end showed a certificate.");
            }
        } catch (SSLPeerUnverifiedException e) {
            throw new IllegalStateException("The peer showed no certificate.", e);
        }
    }

    /** Our API does not give the session. An endpoint that offers one cipher can have negotiated no other. */
    static void check(RdmaEndpoint endpoint) {
        SslSettings settings = endpoint.settings().ssl();
        if (settings == null || !settings.ciphers().equals(List.of(CIPHER))) {
            throw new IllegalStateException("%s is not limited to %s.".formatted(endpoint.name(), CIPHER));
        }
        if (!settings.context().get().getProvider().getName().equals("SunJSSE")) {
            throw new IllegalStateException(endpoint.name() + " does not use the JDK's provider.");
        }
        if (endpoint.peers().isEmpty() || endpoint.peers().stream().anyMatch(peer -> peer.principal() == null)) {
            throw new IllegalStateException("The peer of %s showed no certificate.".formatted(endpoint.name()));
        }
    }
}
