package dev.rdmaspring.messaging.internal.json;

import com.fasterxml.jackson.annotation.JsonFormat;
import com.fasterxml.jackson.annotation.JsonValue;
import dev.rdmaspring.messaging.internal.Handles;
import dev.rdmaspring.messaging.internal.RefusedTypeException;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonGenerator;
import tools.jackson.databind.BeanDescription;
import tools.jackson.databind.DatabindException;
import tools.jackson.databind.JavaType;
import tools.jackson.databind.SerializationConfig;
import tools.jackson.databind.SerializationContext;
import tools.jackson.databind.ValueSerializer;
import tools.jackson.databind.jsontype.TypeSerializer;
import tools.jackson.databind.ser.Serializers;

/** Refuses {@link Handles} at any depth, unless the application has said how to write them. */
final class RefusedTypes implements Serializers {

    @Override
    public @Nullable ValueSerializer<?> findSerializer(
            SerializationConfig config, JavaType type, BeanDescription.Supplier bean, JsonFormat.Value format) {
        String refusal = Handles.refusal(type.getRawClass());
        return refusal == null || hasJsonValue(bean) ? null : refusing(refusal);
    }

    // Asked of the methods, since describing such a class as a bean may itself fail.
    private static boolean hasJsonValue(BeanDescription.Supplier bean) {
        for (var method : bean.getClassInfo().memberMethods()) {
            if (method.hasAnnotation(JsonValue.class)) {
                return true;
            }
        }
        return false;
    }

    /** Fails only on a value, so a property of the type may still be null. */
    static ValueSerializer<Object> refusing(String refusal) {
        return new ValueSerializer<>() {
            @Override
            public void serialize(Object value, JsonGenerator generator, SerializationContext context) {
                throw DatabindException.from(generator, refusal, new RefusedTypeException(refusal));
            }

            @Override
            public void serializeWithType(
                    Object value, JsonGenerator generator, SerializationContext context, TypeSerializer types) {
                serialize(value, generator, context);
            }
        };
    }
}
