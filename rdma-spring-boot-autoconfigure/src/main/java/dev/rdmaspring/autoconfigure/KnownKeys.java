package dev.rdmaspring.autoconfigure;

import java.lang.reflect.RecordComponent;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.DataObjectPropertyName;

/** The keys of one level of {@link RdmaProperties}, found by any spelling. */
final class KnownKeys {
    static final KnownKeys TOP = new KnownKeys(RdmaProperties.class);
    static final KnownKeys DEVICE = new KnownKeys(RdmaProperties.Device.class);
    static final KnownKeys ENDPOINT = new KnownKeys(RdmaProperties.Endpoint.class);

    static final KnownKeys REGION = new KnownKeys(RdmaProperties.Region.class);
    static final KnownKeys TOPIC = new KnownKeys(RdmaProperties.Topic.class);

    private final Map<String, String> names = new LinkedHashMap<>();
    private final Set<String> lists = new HashSet<>();

    private KnownKeys(Class<? extends Record> type) {
        add("", type);
    }

    private void add(String prefix, Class<?> type) {
        for (RecordComponent component : type.getRecordComponents()) {
            String name = prefix + DataObjectPropertyName.toDashedForm(component.getName());
            if (component.getType().isRecord()) {
                add(name + ".", component.getType());
                continue;
            }
            names.put(uniform(name), name);
            if (component.getType() == List.class) {
                lists.add(name);
            }
        }
    }

    /** What is left of a name when case and punctuation do not count. */
    static String uniform(String text) {
        return text.toLowerCase(Locale.ROOT).replaceAll("[^\\p{L}\\p{N}]", "");
    }

    /** The key that these parts of a name spell together, or null. A list's key may be followed by an index. */
    @Nullable
    String find(List<String> parts) {
        int last = parts.size() - 1;
        if (last > 0 && parts.get(last).matches("\\d+")) {
            String key = find(parts.subList(0, last));
            return lists.contains(key) ? key : null;
        }
        return names.get(uniform(String.join("", parts)));
    }

    @Override
    public String toString() {
        return String.join(", ", names.values());
    }

    /** The key that this was most likely meant to be, or null if none is close. */
    @Nullable
    String nearest(String written) {
        String typed = uniform(written);
        String best = null;
        int fewest = Integer.MAX_VALUE;
        for (Map.Entry<String, String> key : names.entrySet()) {
            int edits = edits(typed, key.getKey());
            if (edits < fewest
                    && edits <= (Math.min(typed.length(), key.getKey().length()) <= 4 ? 1 : 2)) {
                best = key.getValue();
                fewest = edits;
            }
        }
        return best;
    }

    /** Counts letters added, dropped, changed or swapped with a neighbour. */
    private static int edits(String a, String b) {
        int[][] cost = new int[a.length() + 1][b.length() + 1];
        for (int i = 0; i <= a.length(); i++) {
            for (int j = 0; j <= b.length(); j++) {
                if (i == 0 || j == 0) {
                    cost[i][j] = i + j;
                    continue;
                }
                int changed = cost[i - 1][j - 1] + (a.charAt(i - 1) == b.charAt(j - 1) ? 0 : 1);
                cost[i][j] = Math.min(changed, Math.min(cost[i - 1][j], cost[i][j - 1]) + 1);
                if (i > 1 && j > 1 && a.charAt(i - 1) == b.charAt(j - 2) && a.charAt(i - 2) == b.charAt(j - 1)) {
                    cost[i][j] = Math.min(cost[i][j], cost[i - 2][j - 2] + 1);
                }
            }
        }
        return cost[a.length()][b.length()];
    }

    /** What to do about a full key that is unknown at this level, which is written like {@code rdma.devices.<id>}. */
    String advice(String key, String level) {
        List<String> parts = List.of(key.replaceFirst("\\.\\d+$", "").split("\\.", -1));
        int first = level.split("\\.", -1).length;
        // A variable's key spans several parts, so the longest ending is tried first.
        for (int from = first; from < parts.size() && (from == first || !equals(TOP)); from++) {
            String meant = nearest(String.join("", parts.subList(from, parts.size())));
            if (meant == null && from == first) {
                meant = nearest(parts.get(from));
            }
            if (meant != null) {
                return "Did you mean '%s'?".formatted(meant);
            }
        }
        List<String> last = parts.subList(parts.size() - 1, parts.size());
        if (ENDPOINT.find(last) != null) {
            return "It belongs under rdma.endpoints.<name>.";
        }
        if (DEVICE.find(last) != null) {
            return "It belongs under rdma.devices.<id>.";
        }
        return TOP.find(last) != null ? "It belongs directly under rdma." : "Correct or remove it.";
    }
}
