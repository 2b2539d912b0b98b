package dev.rdmaspring.autoconfigure;

import dev.rdmaspring.transport.SslSettings;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName.Form;
import org.springframework.boot.context.properties.source.ConfigurationPropertySource;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.context.properties.source.IterableConfigurationPropertySource;
import org.springframework.boot.ssl.SslBundles;
import org.springframework.core.env.Environment;
import org.springframework.core.env.SystemEnvironmentPropertySource;

/** Keeps one context for each bundle that is in use, since a bundle's update handler cannot be removed. */
final class BundleContexts implements RdmaSslBundles {
    private static final ConfigurationPropertyName ROOT = ConfigurationPropertyName.of("spring.ssl.bundle");

    private final ObjectProvider<SslBundles> registry;
    private final Environment environment;
    private final Map<String, BundleContext> byName = new HashMap<>();

    BundleContexts(ObjectProvider<SslBundles> registry, Environment environment) {
        this.environment = environment;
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
        return BundleContext.following(name, bundles, trustKey(name), InstantSource.system());
    }

    /** Any key under the bundle's truststore. Spring Boot passes over one that is empty or misspelt. */
    private @Nullable String trustKey(String bundle) {
        for (ConfigurationPropertySource source : ConfigurationPropertySources.get(environment)) {
            if (source instanceof IterableConfigurationPropertySource keys) {
                boolean variables = source.getUnderlyingSource() instanceof SystemEnvironmentPropertySource;
                for (ConfigurationPropertyName key : keys) {
                    if (ROOT.isAncestorOf(key) && isTrustKey(key, KnownKeys.uniform(bundle), variables)) {
                        return key.toString();
                    }
                }
            }
        }
        return null;
    }

    private static boolean isTrustKey(ConfigurationPropertyName key, String bundle, boolean variable) {
        int name = ROOT.getNumberOfElements() + 1; // After pem or jks.
        // In a variable, punctuation does not show where the name ends.
        return key.getNumberOfElements() > name
                && (variable
                        || KnownKeys.uniform(key.getElement(name, Form.UNIFORM)).equals(bundle))
                && KnownKeys.uniform(key.subName(name).toString()).startsWith(bundle + "truststore");
    }
}
