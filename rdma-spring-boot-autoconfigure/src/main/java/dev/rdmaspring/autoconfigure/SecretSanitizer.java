package dev.rdmaspring.autoconfigure;

import java.util.Arrays;
import java.util.HashSet;
import java.util.Set;
import java.util.regex.Pattern;
import org.springframework.boot.actuate.endpoint.SanitizableData;
import org.springframework.boot.actuate.endpoint.SanitizingFunction;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.EnumerablePropertySource;
import org.springframework.core.env.PropertySource;

/**
 * Hides secrets from Actuator's {@code env} and {@code configprops}: under their own keys, and wherever else they stand,
 * such as in the command line or in a variable that a placeholder names.
 */
final class SecretSanitizer implements SanitizingFunction {
    private static final Pattern KEY = Pattern.compile("rdmaendpoints.*secret\\d*");
    /** Finds the key inside JSON, where escapes may disguise its value. */
    private static final Pattern MENTION = Pattern.compile("(?is)rdma\\W+endpoints.*secret");

    private final Set<String> secrets = new HashSet<>();

    /** Reads every source, since a secret that is overridden here may be in use elsewhere. */
    SecretSanitizer(ConfigurableEnvironment environment) {
        for (PropertySource<?> source : environment.getPropertySources()) {
            if (source instanceof EnumerablePropertySource<?> listed) {
                Arrays.stream(listed.getPropertyNames())
                        .filter(SecretSanitizer::isSecret)
                        .forEach(name -> remember(environment, String.valueOf(listed.getProperty(name))));
            }
        }
    }

    private void remember(ConfigurableEnvironment environment, String written) {
        String resolved;
        try {
            resolved = environment.resolvePlaceholders(written);
        } catch (IllegalArgumentException e) {
            resolved = written; // Its message quotes the value.
        }
        Arrays.stream(resolved.split(",", -1))
                .map(String::strip)
                .filter(part -> !part.isEmpty() && !Secrets.isNone(part))
                .forEach(secrets::add);
    }

    private static boolean isSecret(String key) {
        return KEY.matcher(KnownKeys.uniform(key)).matches();
    }

    @Override
    public SanitizableData apply(SanitizableData data) {
        String value = String.valueOf(data.getValue());
        boolean hidden = isSecret(data.getKey())
                || MENTION.matcher(value).find()
                || secrets.stream().anyMatch(value::contains);
        return hidden ? data.withSanitizedValue() : data;
    }
}
