package dev.rdmaspring.autoconfigure;

import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import org.springframework.boot.context.properties.source.ConfigurationProperty;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName.Form;
import org.springframework.boot.origin.PropertySourceOrigin;

/** Gives each written key its one spelling, refuses those that are unknown, and learns the names of the entries on the way. */
final class KeyNames {
    private static final String ENDPOINTS = "endpoints";
    private static final String DEVICES = "devices";
    private static final String TOPICS = "topics";

    private static final Pattern DROPPED = Pattern.compile("[^\\w.-]");

    /** The maps under an endpoint, and the keys of their entries. */
    private static final Map<String, KnownKeys> MAPS = Map.of("regions", KnownKeys.REGION, TOPICS, KnownKeys.TOPIC);

    private final Map<String, String> endpointNames = new LinkedHashMap<>();
    private final Map<String, String> deviceIds = new LinkedHashMap<>();
    private final Map<List<String>, Map<String, String>> entryNames = new LinkedHashMap<>();
    private final Map<String, String> nearMisses = new LinkedHashMap<>();
    private final Set<String> spelt = new HashSet<>();

    /** The names of the endpoints, even of one with no keys. */
    Collection<String> endpointNames() {
        return endpointNames.values();
    }

    /** The ids of the devices, even of one with no keys. */
    Collection<String> deviceIds() {
        return deviceIds.values();
    }

    /** Whether only variables set keys of the entry that this key is in. */
    boolean isOnlyInVariables(String key) {
        return !spelt.contains(entryOf(key));
    }

    static String entryOf(String key) {
        return key.substring(0, key.lastIndexOf(']') + 1);
    }

    /** A variable that looks like a misspelt key may be another program's, so it cannot stop start-up. */
    void warnOfNearMisses() {
        nearMisses.forEach((variable, key) -> LoggerFactory.getLogger(KeyNames.class)
                .warn("The variable {} is ignored. Did you mean {}?", variable, key));
    }

    /**
     * The key in its one spelling, or null if it sets nothing or is another program's variable.
     *
     * @param variable whether it comes from the environment, where punctuation does not show where a name ends
     */
    @Nullable
    String keyOf(ConfigurationProperty property, boolean variable) {
        ConfigurationPropertyName name = property.getName();
        List<String> parts = IntStream.range(1, name.getNumberOfElements())
                .mapToObj(i -> name.getElement(i, Form.ORIGINAL))
                .toList();
        String section = KnownKeys.uniform(parts.get(0));
        if (section.equals(ENDPOINTS) || section.equals(DEVICES)) {
            String key = entryKey(property, section, parts.subList(1, parts.size()), variable);
            if (key != null && !variable) {
                spelt.add(entryOf(key));
            }
            return key;
        }
        String key = KnownKeys.TOP.find(parts);
        if (key == null && !variable) {
            throw unknown(property, "rdma." + String.join(".", parts), "rdma", KnownKeys.TOP);
        }
        String meant = key == null ? KnownKeys.TOP.nearest(String.join("", parts)) : null;
        if (meant != null && !meant.equals(ENDPOINTS) && !meant.equals(DEVICES)) {
            nearMisses.put(asVariable(String.join("_", parts)), asVariable(meant));
        }
        return key == null ? null : "rdma." + key;
    }

    private @Nullable String entryKey(
            ConfigurationProperty property, String section, List<String> parts, boolean variable) {
        KnownKeys keys = section.equals(ENDPOINTS) ? KnownKeys.ENDPOINT : KnownKeys.DEVICE;
        Map<String, String> names = section.equals(ENDPOINTS) ? endpointNames : deviceIds;
        // In a variable, only the known keys show where the name ends.
        for (int split = 1; split < parts.size() && (variable || split == 1); split++) {
            List<String> rest = parts.subList(split, parts.size());
            String key = section.equals(ENDPOINTS) && MAPS.containsKey(KnownKeys.uniform(rest.get(0)))
                    ? mapKey(
                            property,
                            String.join("-", parts.subList(0, split)),
                            KnownKeys.uniform(rest.get(0)),
                            rest.subList(1, rest.size()),
                            variable)
                    : keys.find(rest);
            if (key != null) {
                return "rdma.%s[%s].%s".formatted(section, declare(names, parts.subList(0, split)), key);
            }
        }
        if (variable && !isMeantForUs(parts, names, keys)) {
            return null;
        }
        if (parts.size() < 2 && isEmpty(property.getValue())) {
            if (!parts.isEmpty()) {
                declare(names, parts);
            }
            return null;
        }
        String prefix = "rdma." + section;
        throw unknown(
                property, parts.isEmpty() ? prefix : prefix + "." + String.join(".", parts), prefix + ".<name>", keys);
    }

    /** Whether a variable starts with a known name, or ends in something like a key. */
    private static boolean isMeantForUs(List<String> parts, Map<String, String> names, KnownKeys keys) {
        return IntStream.range(1, parts.size())
                .anyMatch(split -> names.containsKey(KnownKeys.uniform(String.join("", parts.subList(0, split))))
                        || keys.nearest(String.join("", parts.subList(split, parts.size()))) != null);
    }

    private static boolean isEmpty(Object value) {
        if (value instanceof Collection<?> list) {
            return list.stream().map(String::valueOf).allMatch(String::isBlank);
        }
        return value instanceof Map<?, ?> map ? map.isEmpty() : value.toString().isBlank();
    }

    private static String asVariable(String key) {
        return "RDMA_" + key.replace('-', '_').toUpperCase(Locale.ROOT);
    }

    private @Nullable String mapKey(
            ConfigurationProperty property, String endpoint, String map, List<String> parts, boolean variable) {
        KnownKeys keys = Objects.requireNonNull(MAPS.get(map));
        String prefix = "rdma.endpoints." + endpoint + "." + map;
        boolean dotted = map.equals(TOPICS) && !variable;
        if (dotted) {
            checkNothingDropped(property, prefix);
        }
        Map<String, String> names =
                entryNames.computeIfAbsent(List.of(KnownKeys.uniform(endpoint), map), unused -> new LinkedHashMap<>());
        for (int split = 1; split < parts.size() && (variable || dotted || split == 1); split++) {
            String key = keys.find(parts.subList(split, parts.size()));
            if (key != null) {
                // The id of a topic may be its pattern, in which every character counts.
                String exact = String.join(".", parts.subList(0, split));
                boolean isPattern =
                        dotted && (exact.contains(".") || DROPPED.matcher(exact).find());
                return "%s[%s].%s".formatted(map, isPattern ? exact : declare(names, parts.subList(0, split)), key);
            }
        }
        if (variable && (parts.size() < 2 || keys.nearest(parts.get(parts.size() - 1)) == null)) {
            return null;
        }
        throw unknown(
                property, parts.isEmpty() ? prefix : prefix + "." + String.join(".", parts), prefix + ".<name>", keys);
    }

    /** Spring drops most punctuation from a key unless it is in brackets, which would leave another pattern than the one written. */
    private static void checkNothingDropped(ConfigurationProperty property, String prefix) {
        if (!(property.getOrigin() instanceof PropertySourceOrigin origin)) {
            return;
        }
        Matcher dropped = DROPPED.matcher(
                origin.getPropertyName().replaceAll("\\[.*?]", "").replaceFirst("(?i)^.*?\\.topics", ""));
        if (dropped.find()) {
            throw new RdmaStartupException(
                    Secrets.withoutValue(origin.getPropertyName()),
                    "Spring drops a %s from a key.".formatted(dropped.group().isBlank() ? "space" : dropped.group()),
                    "Give the entry a plain id, and set %s.<id>.pattern. Or write the id in brackets, like \"[quotes.*]\"."
                            .formatted(prefix),
                    null);
        }
    }

    private static String declare(Map<String, String> names, List<String> parts) {
        String name = String.join("-", parts);
        return names.computeIfAbsent(KnownKeys.uniform(name), key -> name);
    }

    private static RdmaStartupException unknown(
            ConfigurationProperty property, String key, String level, KnownKeys keys) {
        String shown = Secrets.withoutValue(key);
        // An origin may quote the whole key.
        String origin =
                property.getOrigin() == null || !shown.equals(key) ? "" : " It is set in " + property.getOrigin() + ".";
        return new RdmaStartupException(
                shown,
                "This key is unknown." + origin,
                "%s The keys under %s are: %s.".formatted(keys.advice(shown, level), level, keys),
                null);
    }
}
