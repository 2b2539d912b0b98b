package dev.rdmaspring.messaging.internal.json;

import java.util.List;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.ObjectMapper;
import tools.jackson.databind.cfg.CoercionAction;
import tools.jackson.databind.cfg.CoercionInputShape;
import tools.jackson.databind.cfg.DateTimeFeature;
import tools.jackson.databind.cfg.EnumFeature;
import tools.jackson.databind.cfg.MapperBuilder;
import tools.jackson.databind.cfg.MutableCoercionConfig;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.module.SimpleModule;
import tools.jackson.databind.type.LogicalType;

/** Copies an application's mapper, without those of Jackson's defaults that change a value. */
public final class ExactJson {
    private static final String MODULE = ExactJson.class.getName();

    private ExactJson() {}

    /** The copy, or the same mapper if it is such a copy already. */
    public static ObjectMapper of(ObjectMapper mapper) {
        boolean exact = mapper.registeredModules().stream().anyMatch(module -> MODULE.equals(module.getModuleName()));
        return exact ? mapper : of(mapper, builder -> {});
    }

    /**
     * The copy, with the defaults that the application has asked for.
     *
     * @param customizer the application's settings. A mapper cannot tell a default from a choice, so they are applied
     *     to a builder that starts from the opposite of each default.
     */
    public static ObjectMapper of(ObjectMapper mapper, Consumer<JsonMapper.Builder> customizer) {
        JsonMapper.Builder chosen = JsonMapper.builder()
                .disable(DeserializationFeature.ACCEPT_FLOAT_AS_INT)
                .enable(EnumFeature.FAIL_ON_NUMBERS_FOR_ENUMS)
                .disable(DateTimeFeature.ADJUST_DATES_TO_CONTEXT_TIME_ZONE)
                .enable(DateTimeFeature.WRITE_DATES_WITH_ZONE_ID);
        customizer.accept(chosen);

        MapperBuilder<?, ?> builder = mapper.rebuild();
        if (!chosen.isEnabled(DeserializationFeature.ACCEPT_FLOAT_AS_INT)) {
            builder.disable(DeserializationFeature.ACCEPT_FLOAT_AS_INT);
        }
        if (chosen.isEnabled(EnumFeature.FAIL_ON_NUMBERS_FOR_ENUMS)
                && !builder.isEnabled(EnumFeature.WRITE_ENUMS_USING_INDEX)) {
            builder.enable(EnumFeature.FAIL_ON_NUMBERS_FOR_ENUMS);
        }
        if (!builder.baseSettings().hasExplicitTimeZone()) {
            keepTimeZones(builder, chosen);
        }
        refuseCoercions(builder);

        ExactDeserializers deserializers = new ExactDeserializers(allowsRounding(builder));
        SimpleModule module = new SimpleModule(MODULE)
                .setSerializerModifier(new ExactSerializers())
                .setDeserializerModifier(deserializers);
        // Added to the factories, these come after what the application's own modules register.
        builder.serializerFactory(builder.serializerFactory().withAdditionalSerializers(new RefusedTypes()));
        builder.deserializerFactory(
                builder.deserializerFactory().withAdditionalDeserializers(deserializers.new Unmodified()));
        return builder.addModule(module).build();
    }

    private static void keepTimeZones(MapperBuilder<?, ?> builder, JsonMapper.Builder chosen) {
        if (!chosen.isEnabled(DateTimeFeature.ADJUST_DATES_TO_CONTEXT_TIME_ZONE)) {
            builder.disable(DateTimeFeature.ADJUST_DATES_TO_CONTEXT_TIME_ZONE);
        }
        if (chosen.isEnabled(DateTimeFeature.WRITE_DATES_WITH_ZONE_ID)) {
            builder.enable(DateTimeFeature.WRITE_DATES_WITH_ZONE_ID);
        }
    }

    private static void refuseCoercions(MapperBuilder<?, ?> builder) {
        if (!hasDefault(builder, CoercionInputShape.Integer)) {
            builder.withCoercionConfig(LogicalType.Boolean, refusing(CoercionInputShape.Integer));
            builder.withCoercionConfig(char.class, refusing(CoercionInputShape.Integer));
            builder.withCoercionConfig(Character.class, refusing(CoercionInputShape.Integer));
        }
        if (!hasDefault(builder, CoercionInputShape.EmptyString)
                && !builder.isEnabled(DeserializationFeature.ACCEPT_EMPTY_STRING_AS_NULL_OBJECT)) {
            for (LogicalType type :
                    List.of(LogicalType.Integer, LogicalType.Float, LogicalType.Boolean, LogicalType.DateTime)) {
                builder.withCoercionConfig(type, refusing(CoercionInputShape.EmptyString));
            }
            builder.withCoercionConfig(UUID.class, refusing(CoercionInputShape.EmptyString));
        }
    }

    private static Consumer<MutableCoercionConfig> refusing(CoercionInputShape shape) {
        return config -> {
            if (config.findAction(shape) == null) {
                config.setCoercion(shape, CoercionAction.Fail);
            }
        };
    }

    private static boolean hasDefault(MapperBuilder<?, ?> builder, CoercionInputShape shape) {
        AtomicBoolean found = new AtomicBoolean();
        builder.withCoercionConfigDefaults(config -> found.set(config.findAction(shape) != null));
        return found.get();
    }

    private static boolean allowsRounding(MapperBuilder<?, ?> builder) {
        AtomicBoolean allowed = new AtomicBoolean();
        builder.withCoercionConfig(
                LogicalType.Float,
                config -> allowed.set(config.findAction(CoercionInputShape.Float) == CoercionAction.TryConvert));
        return allowed.get();
    }
}
