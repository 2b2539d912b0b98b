package dev.rdmaspring.autoconfigure;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.PropertySourcesPlaceholdersResolver;
import org.springframework.boot.context.properties.source.ConfigurationProperty;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertySource;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.context.properties.source.IterableConfigurationPropertySource;
import org.springframework.core.env.Environment;
import org.springframework.core.env.SystemEnvironmentPropertySource;

/**
 * Reads the value of every key under {@code rdma} from the property sources, under the spelling of {@link KeyNames}.
 *
 * <p>Spring's binder alone would not do: it ignores unknown keys or else lets an unrelated {@code RDMA_} variable stop
 * start-up, and it takes {@code RDMA_ENDPOINTS_MYAPP_LISTEN} for a second endpoint beside {@code my-app}.
 */
final class RdmaKeys {
    private static final ConfigurationPropertyName ROOT = ConfigurationPropertyName.of("rdma");
    private static final Pattern ADMISSION =
            Pattern.compile("rdmaendpoints.+(secret|allowedpeers|allowedprincipals|ssl.*|topics.+pattern)\\d*");
    // Unlike strip, this knows the no-break space that comes with text copied from a page.
    private static final Pattern MARGINS = Pattern.compile("^[\\h\\v\\uFEFF]+|[\\h\\v\\uFEFF]+$");

    private final PropertySourcesPlaceholdersResolver placeholders;
    private final KeyNames names = new KeyNames();
    private final Map<String, Written> values = new LinkedHashMap<>();

    RdmaKeys(Environment environment) {
        placeholders = new PropertySourcesPlaceholdersResolver(environment);
        List<IterableConfigurationPropertySource> sources = new ArrayList<>();
        for (ConfigurationPropertySource source : ConfigurationPropertySources.get(environment)) {
            if (source instanceof IterableConfigurationPropertySource iterable) {
                sources.add(iterable);
            }
        }
        // Variables cannot spell a name exactly, so the other sources declare theirs first.
        sources.stream().filter(source -> !isVariables(source)).forEach(this::read);
        sources.stream().filter(RdmaKeys::isVariables).forEach(this::read);
        sources.forEach(source -> read(source).forEach(values::putIfAbsent));
    }

    KeyNames names() {
        return names;
    }

    /** The value of each key, with placeholders resolved. An empty value unsets its key, unless that decides admission. */
    Map<String, String> values() {
        Map<String, String> resolved = new LinkedHashMap<>();
        values.forEach((key, value) -> {
            if (key.endsWith("].secret")) {
                List<String> secrets = Secrets.read(dotted(key), value.entries(), value.listed(), this::resolve);
                // One key for each, or the binder would split them at commas.
                IntStream.range(0, secrets.size()).forEach(i -> resolved.put(key + "[" + i + "]", secrets.get(i)));
                return;
            }
            if (key.endsWith("].allowed-principals")) {
                // A subject has commas, and each part of a split one would be a principal of its own.
                List<String> principals =
                        value.entries().stream().map(this::resolve).toList();
                checkNoEmptyPrincipal(key, principals);
                checkPatternIsKnown(key);
                IntStream.range(0, principals.size())
                        .forEach(i -> resolved.put(key + "[" + i + "]", principals.get(i)));
                return;
            }
            String text = resolve(String.join(",", value.entries()));
            if (key.endsWith("].allowed-peers")) {
                checkNoEmptyPeer(key, text);
            }
            if (key.endsWith("].ssl.bundle") && text.isEmpty()) {
                throw new RdmaStartupException(
                        dotted(key),
                        "It is empty, as when a variable is not set.",
                        "Name an SSL bundle, or remove the key to send in the clear.",
                        null);
            }
            if (key.endsWith("].ssl.client-auth") && text.isEmpty()) {
                throw new RdmaStartupException(
                        dotted(key), "It is empty, as when a variable is not set.", "Use need, want or none.", null);
            }
            if (key.endsWith("].pattern") && text.isEmpty()) {
                throw new RdmaStartupException(
                        dotted(key),
                        "It is empty, as when a variable is not set.",
                        "Write a pattern, or remove the key to use the entry's id.",
                        null);
            }
            if (!text.isEmpty()) {
                resolved.put(key, text);
            }
        });
        return resolved;
    }

    /** A variable that misses the entry it was meant for would restrict another topic, and leave that one open. */
    private void checkPatternIsKnown(String key) {
        String pattern = KeyNames.entryOf(key) + ".pattern";
        if (key.contains("].topics[") && names.isOnlyInVariables(key) && !values.containsKey(pattern)) {
            throw new RdmaStartupException(
                    dotted(pattern),
                    "Only variables declare this restricted entry, and their names cannot spell a topic exactly.",
                    "Set its pattern too, or name an entry that has a plain id in a file.",
                    null);
        }
    }

    /** An unset variable must not change who is admitted. */
    private static void checkNoEmptyPeer(String key, String text) {
        if (Arrays.stream(text.split(",", -1)).anyMatch(String::isBlank)) {
            throw new RdmaStartupException(
                    dotted(key),
                    "It is empty or has an empty entry, as when a variable is not set.",
                    "List the addresses to admit, or write any to admit every address.",
                    null);
        }
    }

    private static void checkNoEmptyPrincipal(String key, List<String> principals) {
        if (principals.isEmpty() || principals.contains("")) {
            throw new RdmaStartupException(
                    dotted(key),
                    "It is empty or has an empty entry, as when a variable is not set.",
                    "List the principals, or remove the key to allow every peer.",
                    null);
        }
    }

    /** A key of {@link #values()} as people write it. */
    static String dotted(String key) {
        return key.replace("[", ".").replace("]", "");
    }

    private String resolve(String text) {
        return MARGINS.matcher(String.valueOf(placeholders.resolvePlaceholders(text)))
                .replaceAll("")
                .strip();
    }

    private Map<String, Written> read(IterableConfigurationPropertySource source) {
        Map<String, Written> found = new LinkedHashMap<>();
        // Sorted, because the elements of a list may be listed in any order.
        for (ConfigurationPropertyName name :
                source.stream().filter(ROOT::isAncestorOf).sorted().toList()) {
            ConfigurationProperty property = lookUp(source, name);
            String key = property == null ? null : names.keyOf(property, isVariables(source));
            if (property != null && key != null) {
                if (key.endsWith("].private-data")
                        && (property.getValue() instanceof Number || property.getValue() instanceof Boolean)) {
                    throw new RdmaStartupException(
                            dotted(key),
                            "It was read as %s, which may not be what was written.".formatted(property.getValue()),
                            "Put text in quotes, and write bytes like hex:01ff.",
                            null);
                }
                boolean element = name.isNumericIndex(name.getNumberOfElements() - 1);
                found.merge(
                        key,
                        Written.of(property.getValue(), element),
                        (earlier, later) -> element ? earlier.followedBy(later) : later);
            }
        }
        return found;
    }

    /** Spring lists a variable such as Rdma_Provider, but finds only those in one case. */
    private static @Nullable ConfigurationProperty lookUp(
            ConfigurationPropertySource source, ConfigurationPropertyName name) {
        ConfigurationProperty property = source.getConfigurationProperty(name);
        if (property != null) {
            return property;
        }
        if (!(source.getUnderlyingSource() instanceof SystemEnvironmentPropertySource variables)) {
            // The name is listed, so its value is a null, as JSON can have.
            boolean admission =
                    ADMISSION.matcher(KnownKeys.uniform(name.toString())).matches();
            return admission ? new ConfigurationProperty(name, "", null) : null;
        }
        return variables.getSource().entrySet().stream()
                .filter(variable -> KnownKeys.uniform(variable.getKey()).equals(KnownKeys.uniform(name.toString())))
                .findFirst()
                .map(variable -> new ConfigurationProperty(name, variable.getValue(), null))
                .orElse(null);
    }

    private static boolean isVariables(ConfigurationPropertySource source) {
        return source.getUnderlyingSource() instanceof SystemEnvironmentPropertySource;
    }

    /** One key's value in one source: a single text, or the entries of a list. */
    private record Written(List<String> entries, boolean listed) {
        static Written of(Object value, boolean element) {
            if (value instanceof Collection<?> list) {
                return new Written(
                        list.stream().map(entry -> Objects.toString(entry, "")).toList(), true);
            }
            return new Written(
                    List.of(value instanceof Map<?, ?> map && map.isEmpty() ? "" : value.toString()), element);
        }

        Written followedBy(Written later) {
            return new Written(
                    Stream.concat(entries.stream(), later.entries.stream()).toList(), true);
        }
    }
}
