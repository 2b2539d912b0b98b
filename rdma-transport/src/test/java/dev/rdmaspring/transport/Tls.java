package dev.rdmaspring.transport;

import dev.rdmaspring.certificates.Certificates;
import dev.rdmaspring.certificates.Certificates.Credentials;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.function.Supplier;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLContext;

/** Credentials that every medium's server address is valid for. */
final class Tls {
    static final Certificates AUTHORITY = new Certificates();
    static final Credentials SERVER = server(AUTHORITY, inDays(1));
    static final Credentials CLIENT = AUTHORITY.issue("client");

    private Tls() {}

    static Instant inDays(int days) {
        return Instant.now().plus(Duration.ofDays(days));
    }

    static Credentials server(Certificates issuer, Instant expiry) {
        return issuer.issue(expiry, "server", "localhost", "127.0.0.1", "192.0.2.2");
    }

    static SSLContext context(Credentials own) {
        return context(own.keyManagers(), own);
    }

    static SSLContext anonymous() {
        return context(new KeyManager[0], CLIENT);
    }

    private static SSLContext context(KeyManager[] keys, Credentials trust) {
        try {
            return SslSettings.context(keys, trust.trustManagers());
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }

    static SslSettings of(Credentials own) {
        return SslSettings.of(context(own));
    }

    static SslSettings following(Supplier<SSLContext> current) {
        return new SslSettings(current, SslSettings.ClientAuth.NEED, null, List.of());
    }

    static void use(MessagingRig rig) {
        rig.serverSettings.ssl(of(SERVER));
        rig.clientSettings.ssl(of(CLIENT));
    }
}
