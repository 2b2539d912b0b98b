package dev.rdmaspring.autoconfigure;

import dev.rdmaspring.transport.Access;
import dev.rdmaspring.transport.Balance;
import dev.rdmaspring.transport.Framing;
import dev.rdmaspring.transport.Polling;
import dev.rdmaspring.transport.PortSpace;
import dev.rdmaspring.transport.Provider;
import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.RoceMode;
import dev.rdmaspring.transport.SslSettings.ClientAuth;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import org.springframework.boot.context.properties.bind.BindException;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.source.ConfigurationProperty;
import org.springframework.boot.context.properties.source.MapConfigurationPropertySource;
import org.springframework.boot.convert.ApplicationConversionService;
import org.springframework.boot.convert.DurationStyle;
import org.springframework.core.convert.ConversionService;
import org.springframework.util.unit.DataSize;

/** Binds {@link RdmaProperties}, accepting values as people write them. */
final class RdmaBinder {
    private static final List<Class<? extends Enum<?>>> CHOICES = List.of(
            Provider.class,
            Polling.class,
            QpType.class,
            PortSpace.class,
            RoceMode.class,
            Balance.class,
            Framing.class,
            ClientAuth.class,
            Access.class);

    private RdmaBinder() {}

    static RdmaProperties bind(RdmaKeys keys) {
        return bind(keys, keys.values());
    }

    /** For the bean, which anything may print or serialize. */
    static RdmaProperties bindMasked(RdmaKeys keys) {
        Map<String, String> values = keys.values();
        values.replaceAll((key, value) -> key.contains("].secret[") ? "******" : value);
        return bind(keys, values);
    }

    private static RdmaProperties bind(RdmaKeys keys, Map<String, String> values) {
        // An entry with no keys must still be bound, so that it gets its defaults or its error.
        keys.names()
                .endpointNames()
                .forEach(name -> values.putIfAbsent("rdma.endpoints[" + name + "].required", "true"));
        keys.names().deviceIds().forEach(id -> values.putIfAbsent("rdma.devices[" + id + "].roce-mode", "auto"));
        try {
            return new Binder(List.of(new MapConfigurationPropertySource(values)), null, conversions())
                    .bindOrCreate("rdma", RdmaProperties.class);
        } catch (BindException e) {
            ConfigurationProperty property = e.getProperty();
            throw new RdmaStartupException(
                    RdmaKeys.dotted(e.getName().toString()),
                    "The value '%s' is not valid.".formatted(property == null ? "" : property.getValue()),
                    "Use %s."
                            .formatted(expected(
                                    e.getTarget().getType().toClass() == List.class
                                            ? e.getTarget()
                                                    .getType()
                                                    .getGeneric()
                                                    .toClass()
                                            : e.getTarget().getType().toClass())),
                    e);
        }
    }

    private static ConversionService conversions() {
        ApplicationConversionService service = new ApplicationConversionService();
        CHOICES.forEach(type -> addChoice(service, type));
        service.addConverter(String.class, DataSize.class, RdmaBinder::size);
        service.addConverter(String.class, Duration.class, text -> DurationStyle.detectAndParse(bare(text)));
        return service;
    }

    private static <E extends Enum<?>> void addChoice(ApplicationConversionService service, Class<E> type) {
        service.addConverter(String.class, type, text -> {
            // The names in the C headers and in vendors' manuals: IBV_QPT_RC, RDMA_PS_TCP, RoCE v2, 2.
            String word = KnownKeys.uniform(text).replaceFirst("^(ibvqpt|ibvaccessremote|rdmaps|roce)", "");
            String name = word.matches("\\d") ? "v" + word : word;
            return Arrays.stream(type.getEnumConstants())
                    .filter(constant -> KnownKeys.uniform(constant.name()).equals(name))
                    .findFirst()
                    .orElseThrow(() -> new IllegalArgumentException("No such choice: " + text));
        });
    }

    private static DataSize size(String text) {
        return DataSize.parse(bare(text).toUpperCase(Locale.ROOT).replaceFirst("([KMGT])I?B?$", "$1B"));
    }

    private static String expected(Class<?> type) {
        if (type.isEnum()) {
            return Arrays.stream(type.getEnumConstants())
                    .filter(constant -> constant != Provider.SHM)
                    .map(constant ->
                            constant.toString().toLowerCase(Locale.ROOT).replace('_', '-'))
                    .collect(Collectors.joining(", ", "one of ", ""));
        }
        if (type == Duration.class) {
            return "a time such as 500ms or 5s";
        }
        if (type == DataSize.class) {
            return "a size such as 64KB or 16MB";
        }
        return type == boolean.class ? "true or false" : "a whole number";
    }

    /** Properties files and files of variables keep the quotes that YAML and shells remove. */
    private static String bare(String text) {
        return text.replaceAll("[\\h\"']", "");
    }
}
