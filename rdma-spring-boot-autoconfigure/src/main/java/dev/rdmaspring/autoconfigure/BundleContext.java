package dev.rdmaspring.autoconfigure;

import dev.rdmaspring.actuate.internal.SslBundleState;
import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.SslSettings;
import dev.rdmaspring.transport.SslSettings.ClientAuth;
import java.security.cert.X509Certificate;
import java.util.Objects;
import java.util.function.Supplier;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.boot.ssl.SslBundle;
import org.springframework.boot.ssl.SslBundles;

/** The context of the latest usable version of one SSL bundle. */
final class BundleContext implements Supplier<SSLContext>, SslBundleState {
    private static final Logger LOG = LoggerFactory.getLogger(BundleContext.class);

    private final String name;
    private volatile LoadedBundle current;
    private volatile @Nullable String reloadFailure;

    private BundleContext(String name, LoadedBundle first) {
        this.name = name;
        current = first;
    }

    static BundleContext following(String name, SslBundles bundles) {
        SslBundle first = bundles.getBundle(name);
        BundleContext context = new BundleContext(name, LoadedBundle.of(name, first));
        synchronized (context) {
            bundles.addBundleUpdateHandler(name, context::reload);
            // It may have been updated before there was a handler.
            SslBundle latest = bundles.getBundle(name);
            if (!latest.equals(first)) {
                context.reload(latest);
            }
        }
        return context;
    }

    /** Refuses an endpoint that its bundle cannot serve safely. */
    static void check(EndpointSettings endpoint) {
        SslSettings ssl = endpoint.ssl();
        if (ssl == null || endpoint.listen() == null || !(ssl.context() instanceof BundleContext bundle)) {
            return;
        }
        if (bundle.current.chains().isEmpty()) {
            throw LoadedBundle.bad(
                    "The endpoint listens, and the SSL bundle '%s' has no private key.".formatted(bundle.name),
                    "Give the bundle a keystore with the server's certificate and its key.");
        }
        if (ssl.clientAuth() != ClientAuth.NONE && !bundle.current.hasTrustStore()) {
            throw new RdmaException(new RdmaFailure(
                            RdmaFailure.Stage.CONFIGURE,
                            RdmaFailure.Cause.BAD_SETTING,
                            "The SSL bundle '%s' has no trust store, so a client certificate from any public authority would pass."
                                    .formatted(bundle.name),
                            "Give the bundle a truststore with your clients' authority, or set client-auth to none.")
                    .about("ssl.client-auth"));
        }
    }

    SslSettings settings() {
        LoadedBundle now = current;
        return new SslSettings(this, now.hasTrustStore() ? ClientAuth.NEED : ClientAuth.NONE, null, now.ciphers());
    }

    private synchronized void reload(SslBundle bundle) {
        try {
            LoadedBundle next = LoadedBundle.of(name, bundle);
            next.checkCanReplace(name, current);
            current = next;
            reloadFailure = null;
            LOG.info("The SSL bundle '{}' is reloaded, and its endpoints replace their connections.", name);
        } catch (RdmaException e) {
            RdmaFailure failure = Objects.requireNonNull(e.failure());
            reloadFailure = failure.description() + " " + failure.remedy();
            LOG.warn("A reload is not applied, and the previous certificates stay in use. {}", reloadFailure);
        }
    }

    @Override
    public SSLContext get() {
        return current.context();
    }

    @Override
    public String name() {
        return name;
    }

    @Override
    public @Nullable X509Certificate firstToExpire() {
        return current.firstToExpire();
    }

    @Override
    public @Nullable String reloadFailure() {
        return reloadFailure;
    }
}
