package dev.rdmaspring.autoconfigure;

import dev.rdmaspring.transport.SslSettings;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.ssl.SslBundles;

/** Keeps one context for each bundle that is in use, since a bundle's update handler cannot be removed. */
final class BundleContexts implements RdmaSslBundles {
    private final ObjectProvider<SslBundles> registry;
    private final Map<String, BundleContext> byName = new HashMap<>();

    BundleContexts(ObjectProvider<SslBundles> registry) {
        this.registry = registry;
    }

    @Override
    public synchronized SslSettings get(String bundle) {
        return byName.computeIfAbsent(bundle, this::open).settings();
    }

    private BundleContext open(String name) {
        SslBundles bundles = registry.getIfAvailable();
        List<String> names = bundles == null ? List.of() : bundles.getBundleNames();
        if (bundles == null || !names.contains(name)) {
            throw LoadedBundle.bad(
                    "There is no SSL bundle '%s'; the application has %s.".formatted(name, names),
                    "Use one of those, or define it under spring.ssl.bundle.pem or spring.ssl.bundle.jks.");
        }
        return BundleContext.following(name, bundles);
    }
}
