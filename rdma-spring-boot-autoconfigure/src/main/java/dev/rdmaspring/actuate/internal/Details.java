package dev.rdmaspring.actuate.internal;

import dev.rdmaspring.transport.RdmaFailure;
import java.net.InetSocketAddress;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Turns snapshots into maps and text, which any JSON library writes the same way. */
public final class Details {
    private Details() {}

    public static String word(Enum<?> constant) {
        return constant.name().toLowerCase(Locale.ROOT);
    }

    public static String address(InetSocketAddress address) {
        String host = address.getHostString();
        return (host.contains(":") ? "[" + host + "]" : host) + ":" + address.getPort();
    }

    static Map<String, Object> failure(RdmaFailure failure) {
        return map(
                "stage",
                failure.stage().name(),
                "cause",
                failure.cause().name(),
                "description",
                failure.description(),
                "evidence",
                failure.evidence().isEmpty() ? null : failure.evidence(),
                "remedy",
                failure.remedy(),
                "device",
                failure.device(),
                "setting",
                failure.setting());
    }

    /** Keeps the order, and leaves out null values. */
    static Map<String, Object> map(@Nullable Object... keysAndValues) {
        Map<String, Object> map = new LinkedHashMap<>();
        for (int i = 0; i < keysAndValues.length; i += 2) {
            Object value = keysAndValues[i + 1];
            if (value != null) {
                map.put(String.valueOf(keysAndValues[i]), value);
            }
        }
        return map;
    }
}
