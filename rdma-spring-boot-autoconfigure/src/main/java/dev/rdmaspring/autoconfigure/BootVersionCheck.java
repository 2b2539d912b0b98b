package dev.rdmaspring.autoconfigure;

import org.springframework.boot.SpringBootVersion;
import org.springframework.context.ApplicationContextInitializer;
import org.springframework.context.ConfigurableApplicationContext;

/**
 * Stops an application on an older Spring Boot before any configuration is read. The starter's dependencies clash with
 * that Boot's, even with {@code rdma.enabled=false}. This class may use only what the older versions have too.
 */
final class BootVersionCheck implements ApplicationContextInitializer<ConfigurableApplicationContext> {
    private static final int OLDEST_MAJOR = 4;

    @Override
    public void initialize(ConfigurableApplicationContext context) {
        String version = SpringBootVersion.getVersion();
        if (Integer.parseInt(version.substring(0, version.indexOf('.'))) < OLDEST_MAJOR) {
            throw new RdmaStartupException(
                    "rdma",
                    "The RDMA starter needs Spring Boot %d.0 or later, and this application runs on Spring Boot %s."
                            .formatted(OLDEST_MAJOR, version),
                    "Upgrade Spring Boot, or remove rdma-spring-boot-starter from the dependencies.",
                    null);
        }
    }
}
