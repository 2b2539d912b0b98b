package dev.rdmaspring.messaging.internal.json;

import com.fasterxml.jackson.annotation.JacksonAnnotation;
import com.fasterxml.jackson.annotation.JsonFormat;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import java.lang.reflect.Modifier;
import java.sql.Timestamp;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Date;
import java.util.List;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonGenerator;
import tools.jackson.databind.BeanDescription;
import tools.jackson.databind.BeanProperty;
import tools.jackson.databind.JavaType;
import tools.jackson.databind.SerializationConfig;
import tools.jackson.databind.SerializationContext;
import tools.jackson.databind.ValueSerializer;
import tools.jackson.databind.cfg.DateTimeFeature;
import tools.jackson.databind.introspect.Annotated;
import tools.jackson.databind.introspect.AnnotatedClass;
import tools.jackson.databind.jsontype.TypeSerializer;
import tools.jackson.databind.ser.ValueSerializerModifier;
import tools.jackson.databind.ser.bean.BeanSerializerBase;
import tools.jackson.databind.ser.std.DelegatingSerializer;
import tools.jackson.databind.ser.std.ToEmptyObjectSerializer;
import tools.jackson.databind.util.StdDateFormat;

/** Mends the places where Jackson leaves out a part of a value. */
final class ExactSerializers extends ValueSerializerModifier {
    private static final long serialVersionUID = 1;

    @Override
    public ValueSerializer<?> modifySerializer(
            SerializationConfig config, BeanDescription.Supplier bean, ValueSerializer<?> serializer) {
        Class<?> type = bean.getBeanClass();
        if (isEmpty(serializer) && hasState(type) && !isConfigured(bean.getClassInfo())) {
            return RefusedTypes.refusing(
                    "A %s has no property that Jackson can read, so it would travel as {}. Give it getters, or send a record."
                            .formatted(type.getName()));
        }
        if (type.getName().equals("java.sql.Timestamp")
                && serializer.getClass().getName().startsWith("tools.jackson.databind.")) {
            return new TimestampWithNanos(serializer);
        }
        return withTypeId(config, bean, serializer);
    }

    @Override
    public ValueSerializer<?> modifyEnumSerializer(
            SerializationConfig config, JavaType type, BeanDescription.Supplier bean, ValueSerializer<?> serializer) {
        return withTypeId(config, bean, serializer);
    }

    private static ValueSerializer<?> withTypeId(
            SerializationConfig config, BeanDescription.Supplier bean, ValueSerializer<?> serializer) {
        return config.getAnnotationIntrospector().findPolymorphicTypeInfo(config, bean.getClassInfo()) == null
                ? serializer
                : new OwnTypeId(serializer, bean.getType(), null);
    }

    private static boolean isEmpty(ValueSerializer<?> serializer) {
        return serializer instanceof ToEmptyObjectSerializer
                || (serializer instanceof BeanSerializerBase
                        && !serializer.properties().hasNext());
    }

    private static boolean hasState(@Nullable Class<?> type) {
        return type != null
                && (type.isHidden()
                        || hasState(type.getSuperclass())
                        || Arrays.stream(type.getDeclaredFields())
                                .anyMatch(field -> (field.getModifiers() & (Modifier.STATIC | Modifier.TRANSIENT)) == 0
                                        && !field.isSynthetic()));
    }

    /** Whether the application may have left everything out on purpose. */
    private static boolean isConfigured(AnnotatedClass type) {
        List<Annotated> parts = new ArrayList<>(List.of(type));
        type.fields().forEach(parts::add);
        type.memberMethods().forEach(parts::add);
        return parts.stream()
                .flatMap(Annotated::annotations)
                .anyMatch(annotation -> annotation.annotationType().isAnnotationPresent(JacksonAnnotation.class));
    }

    /** What a property declares for its values, inside any collections and {@code Optional}s. */
    private static Class<?> declaredClass(@Nullable BeanProperty property) {
        JavaType type = property == null ? null : property.getType();
        // Bounded, since a type may be its own content.
        for (int depth = 0; type != null && type.getContentType() != null && depth < 32; depth++) {
            type = type.getContentType();
        }
        return type == null ? Object.class : type.getRawClass();
    }

    /** Jackson takes a type id from the declared type, so it writes none in a collection whose type was erased. */
    private static final class OwnTypeId extends DelegatingSerializer {
        private final JavaType type;
        private final @Nullable TypeSerializer typeId;

        OwnTypeId(ValueSerializer<?> plain, JavaType type, @Nullable TypeSerializer typeId) {
            super(plain);
            this.type = type;
            this.typeId = typeId;
        }

        @Override
        protected ValueSerializer<Object> newDelegatingInstance(ValueSerializer<?> plain) {
            return new OwnTypeId(plain, type, plain.isUnwrappingSerializer() ? null : typeId);
        }

        @Override
        public ValueSerializer<?> createContextual(SerializationContext context, @Nullable BeanProperty property) {
            ValueSerializer<?> plain = _delegatee.createContextual(context, property);
            boolean declared = declaredClass(property) != Object.class
                    || (property != null && property.getAnnotation(JsonTypeInfo.class) != null);
            return declared ? plain : new OwnTypeId(plain, type, context.findTypeSerializer(type));
        }

        @Override
        public void serialize(Object value, JsonGenerator generator, SerializationContext context) {
            if (typeId == null) {
                _delegatee.serialize(value, generator, context);
            } else {
                _delegatee.serializeWithType(value, generator, context, typeId);
            }
        }
    }

    /** Jackson writes it as a {@code Date}, to the millisecond. */
    private static final class TimestampWithNanos extends DelegatingSerializer {
        TimestampWithNanos(ValueSerializer<?> standard) {
            super(standard);
        }

        @Override
        protected ValueSerializer<Object> newDelegatingInstance(ValueSerializer<?> standard) {
            return new TimestampWithNanos(standard);
        }

        @Override
        public ValueSerializer<?> createContextual(SerializationContext context, @Nullable BeanProperty property) {
            ValueSerializer<?> standard = _delegatee.createContextual(context, property);
            JsonFormat.Value format = findFormatOverrides(context, property, Timestamp.class);
            boolean chosen = format.hasPattern()
                    || format.hasShape()
                    || declaredClass(property) == Date.class
                    || context.isEnabled(DateTimeFeature.WRITE_DATES_AS_TIMESTAMPS)
                    || !(context.getConfig().getDateFormat() instanceof StdDateFormat);
            return chosen ? standard : newDelegatingInstance(standard);
        }

        @Override
        public void serialize(Object value, JsonGenerator generator, SerializationContext context) {
            Timestamp time = (Timestamp) value;
            if (time.getNanos() % 1_000_000 == 0) {
                super.serialize(value, generator, context);
            } else {
                generator.writeString(time.toInstant().toString());
            }
        }
    }
}
