package dev.rdmaspring.autoconfigure;

import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.SslSettings;

/** Turns Spring Boot's SSL bundles into TLS settings, as for an endpoint that is added at run time. Thread-safe. */
@FunctionalInterface
public interface RdmaSslBundles {
    /**
     * The settings that {@code ssl.bundle} alone gives. They follow the bundle's reloads.
     *
     * @throws RdmaException if there is no such bundle, or it cannot be used
     */
    SslSettings get(String bundle);
}
