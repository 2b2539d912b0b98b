package dev.rdmaspring.autoconfigure;

import dev.rdmaspring.actuate.internal.SslBundleState;
import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.SslSettings;
import dev.rdmaspring.transport.SslSettings.ClientAuth;
import java.security.cert.X509Certificate;
import java.time.Instant;
import java.time.InstantSource;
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
    private final @Nullable String trustKey;
    private final InstantSource clock;
    private volatile Versions versions;
    private volatile @Nullable String reloadFailure;

    /** Endpoints keep asking for the context, so a version that must wait needs no timer. */
    private record Versions(LoadedBundle before, Instant change, LoadedBundle after) {
        Versions(LoadedBundle only) {
            this(only, Instant.MIN, only);
        }
    }

    private BundleContext(String name, LoadedBundle first, @Nullable String trustKey, InstantSource clock) {
        this.name = name;
        this.trustKey = trustKey;
        this.clock = clock;
        versions = new Versions(first);
    }

    /** The trust key is any key that is written under the bundle's truststore. */
    static BundleContext following(String name, SslBundles bundles, @Nullable String trustKey, InstantSource clock) {
        SslBundle first = bundles.getBundle(name);
        BundleContext context = new BundleContext(name, LoadedBundle.of(name, first), trustKey, clock);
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
    static void check(EndpointSettings endpoint, boolean clientAuthIsSet) {
        SslSettings ssl = endpoint.ssl();
        if (ssl == null || endpoint.listen() == null || !(ssl.context() instanceof BundleContext bundle)) {
            return;
        }
        if (bundle.current().chains().isEmpty()) {
            throw LoadedBundle.bad(
                    "The endpoint listens, and the SSL bundle '%s' has no private key.".formatted(bundle.name),
                    "Give the bundle a keystore with the server's certificate and its key.");
        }
        if (ssl.clientAuth() != ClientAuth.NONE && !bundle.current().hasTrustStore()) {
            throw new RdmaException(new RdmaFailure(
                            RdmaFailure.Stage.CONFIGURE,
                            RdmaFailure.Cause.BAD_SETTING,
                            "The SSL bundle '%s' has no trust store, so a client certificate from any public authority would pass."
                                    .formatted(bundle.name),
                            "Give the bundle a truststore with your clients' authority, or set client-auth to none.")
                    .about("ssl.client-auth"));
        }
        if (!clientAuthIsSet && !bundle.current().hasTrustStore()) {
            if (bundle.trustKey != null) {
                throw LoadedBundle.bad(
                        "The SSL bundle '%s' has no trust store although %s is set, so clients would not be authenticated."
                                .formatted(bundle.name, bundle.trustKey),
                        "Look for an empty variable or a misspelt key under its truststore, or remove those keys.");
            }
            LOG.info(
                    "Endpoint '{}' does not authenticate clients by certificate, since the SSL bundle '{}' has no trust store.",
                    endpoint.name(),
                    bundle.name);
        }
    }

    private LoadedBundle current() {
        Versions known = versions;
        return clock.instant().isBefore(known.change()) ? known.before() : known.after();
    }

    SslSettings settings() {
        LoadedBundle now = current();
        return new SslSettings(this, now.hasTrustStore() ? ClientAuth.NEED : ClientAuth.NONE, null, now.ciphers());
    }

    private synchronized void reload(SslBundle bundle) {
        try {
            LoadedBundle next = LoadedBundle.of(name, bundle);
            LoadedBundle previous = current();
            Instant now = clock.instant();
            next.checkCanReplace(name, previous, now);
            Instant start = next.validFrom(now);
            reloadFailure = null;
            if (start.isAfter(now) && previous.isValid(now)) {
                versions = new Versions(previous, start, next);
                LOG.info(
                        "The SSL bundle '{}' is reloaded, and applies at {}, when its certificate becomes valid.",
                        name,
                        start);
            } else {
                versions = new Versions(next);
                LOG.info("The SSL bundle '{}' is reloaded, and its endpoints replace their connections.", name);
            }
        } catch (RdmaException e) {
            RdmaFailure failure = Objects.requireNonNull(e.failure());
            reloadFailure = failure.description() + " " + failure.remedy();
            LOG.warn("A reload is not applied, and the previous certificates stay in use. {}", reloadFailure);
        }
    }

    @Override
    public SSLContext get() {
        return current().context();
    }

    @Override
    public String name() {
        return name;
    }

    @Override
    public @Nullable X509Certificate firstToExpire() {
        return current().firstToExpire();
    }

    @Override
    public boolean hasExpired() {
        return current().hasExpired(clock.instant());
    }

    @Override
    public @Nullable String reloadFailure() {
        String failure = reloadFailure;
        Instant change = versions.change();
        return failure == null && clock.instant().isBefore(change)
                ? "The new certificate is not valid until %s, and applies then.".formatted(change)
                : failure;
    }
}
