package dev.rdmaspring.actuate.internal;

import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.SslSettings;
import java.security.cert.X509Certificate;
import org.jspecify.annotations.Nullable;

/** What is known of the SSL bundle behind an endpoint. An {@code SSLContext} itself does not tell its certificates. */
public interface SslBundleState {
    /** Null without TLS, and for a context that the application has made itself. */
    static @Nullable SslBundleState of(EndpointSettings settings) {
        SslSettings ssl = settings.ssl();
        return ssl != null && ssl.context() instanceof SslBundleState state ? state : null;
    }

    String name();

    /** Of the chain that is in use, or null if the bundle has no key. */
    @Nullable
    X509Certificate firstToExpire();

    /** Whether it has keys, and the own certificate of each has expired. */
    boolean hasExpired();

    /** Why the latest reload was not applied, or null if it was. */
    @Nullable
    String reloadFailure();
}
