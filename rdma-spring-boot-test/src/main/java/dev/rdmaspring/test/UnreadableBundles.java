package dev.rdmaspring.test;

import java.util.function.Supplier;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.boot.autoconfigure.ssl.PropertiesSslBundle;
import org.springframework.boot.autoconfigure.ssl.SslProperties;
import org.springframework.boot.ssl.SslBundle;
import org.springframework.core.NestedExceptionUtils;

/** Leaves out the SSL bundles whose files only production has. Spring Boot would fail to watch or measure them. */
final class UnreadableBundles implements BeanPostProcessor {
    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (bean instanceof SslProperties properties) {
            properties
                    .getBundle()
                    .getPem()
                    .entrySet()
                    .removeIf(each -> isUnreadable(each.getKey(), () -> PropertiesSslBundle.get(each.getValue())));
            properties
                    .getBundle()
                    .getJks()
                    .entrySet()
                    .removeIf(each -> isUnreadable(each.getKey(), () -> PropertiesSslBundle.get(each.getValue())));
        }
        return bean;
    }

    private static boolean isUnreadable(String name, Supplier<SslBundle> bundle) {
        try {
            SslBundle read = bundle.get();
            read.getStores().getKeyStore();
            read.getStores().getTrustStore();
            return false;
        } catch (RuntimeException e) {
            LoggerFactory.getLogger(UnreadableBundles.class)
                    .info(
                            "The SSL bundle '{}' cannot be read, and is left out of this test: {}",
                            name,
                            NestedExceptionUtils.getMostSpecificCause(e).toString());
            return true;
        }
    }
}
