package dev.rdmaspring.messaging.internal;

import java.lang.reflect.GenericArrayType;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.lang.reflect.TypeVariable;
import java.lang.reflect.WildcardType;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.springframework.core.GenericTypeResolver;
import org.springframework.core.ResolvableType;

/**
 * Fills in type variables at every depth. Spring's {@code GenericTypeResolver.resolveType} leaves those in arrays and
 * wildcards, and a codec that is handed one builds maps.
 */
final class Generics {
    private final Map<Object, Type> variables;
    private final Set<TypeVariable<?>> entered = new HashSet<>();

    private Generics(ResolvableType context) {
        Class<?> raw = context.toClass();
        variables = new HashMap<>(GenericTypeResolver.getTypeVariableMap(raw));
        TypeVariable<?>[] own = raw.getTypeParameters();
        for (int i = 0; i < own.length; i++) {
            ResolvableType argument = context.getGeneric(i);
            if (argument.resolve() != null && !(argument.getType() instanceof TypeVariable)) {
                variables.put(own[i], argument.getType());
            }
        }
    }

    static Type resolve(Type type, ResolvableType context) {
        return new Generics(context).resolve(type);
    }

    private Type resolve(Type type) {
        if (type instanceof TypeVariable<?> variable) {
            return resolveVariable(variable);
        }
        if (type instanceof WildcardType wildcard) {
            Type[] lower = wildcard.getLowerBounds();
            Type bound = lower.length > 0 ? lower[0] : wildcard.getUpperBounds()[0];
            return bound.equals(Object.class) ? wildcard : resolve(bound);
        }
        if (type instanceof GenericArrayType array) {
            Type component = resolve(array.getGenericComponentType());
            return component instanceof Class<?> plain ? plain.arrayType() : new ArrayOf(component);
        }
        if (type instanceof ParameterizedType generic && generic.getActualTypeArguments().length > 0) {
            ResolvableType[] arguments = Arrays.stream(generic.getActualTypeArguments())
                    .map(argument -> ResolvableType.forType(resolve(argument)))
                    .toArray(ResolvableType[]::new);
            return ResolvableType.forClassWithGenerics((Class<?>) generic.getRawType(), arguments)
                    .getType();
        }
        return type;
    }

    private Type resolveVariable(TypeVariable<?> variable) {
        Type known = variables.get(variable);
        Type bound = variable.getBounds()[0];
        if (known == null && bound.equals(Object.class)) {
            return variable;
        }
        // A bound may name its own variable, as in T extends Comparable<T>.
        if (!entered.add(variable)) {
            return ResolvableType.forType(bound).toClass();
        }
        Type resolved = resolve(known == null ? bound : known);
        entered.remove(variable);
        return resolved;
    }

    private record ArrayOf(Type component) implements GenericArrayType {
        @Override
        public Type getGenericComponentType() {
            return component;
        }

        @Override
        public String toString() {
            return component.getTypeName() + "[]";
        }
    }
}
