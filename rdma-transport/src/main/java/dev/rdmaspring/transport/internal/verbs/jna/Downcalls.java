package dev.rdmaspring.transport.internal.verbs.jna;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodType;
import java.lang.reflect.Array;
import java.util.List;

/** Reaches {@code java.lang.foreign} by reflection, since this code is compiled for Java 17. */
final class Downcalls {
    private static final String PACKAGE = "java.lang.foreign.";

    private Downcalls() {}

    /** In the order of {@link ForeignDataPath}'s constants. */
    static List<MethodHandle> of(DataPath.Functions functions) throws ReflectiveOperationException {
        MethodType post = MethodType.methodType(int.class, long.class, long.class, long.class);
        return List.of(
                bind(functions.postSend(), post),
                bind(functions.postReceive(), post),
                bind(functions.poll(), post.changeParameterType(1, int.class)),
                bind(functions.arm(), MethodType.methodType(int.class, long.class, int.class)),
                bind(functions.takeEvent(), post),
                bind(functions.acknowledgeEvents(), MethodType.methodType(void.class, long.class, int.class)),
                bind(functions.postSharedReceive(), post));
    }

    private static MethodHandle bind(long address, MethodType type) throws ReflectiveOperationException {
        Class<?> layout = Class.forName(PACKAGE + "MemoryLayout");
        Class<?> segment = Class.forName(PACKAGE + "MemorySegment");
        Class<?> descriptor = Class.forName(PACKAGE + "FunctionDescriptor");
        Class<?> linker = Class.forName(PACKAGE + "Linker");
        Object parameters = Array.newInstance(layout, type.parameterCount());
        for (int i = 0; i < type.parameterCount(); i++) {
            Array.set(parameters, i, layoutOf(type.parameterType(i)));
        }
        Object signature = type.returnType() == void.class
                ? descriptor.getMethod("ofVoid", parameters.getClass()).invoke(null, parameters)
                : descriptor
                        .getMethod("of", layout, parameters.getClass())
                        .invoke(null, layoutOf(type.returnType()), parameters);
        Object options = Array.newInstance(Class.forName(PACKAGE + "Linker$Option"), 0);
        return (MethodHandle) linker.getMethod("downcallHandle", segment, descriptor, options.getClass())
                .invoke(
                        linker.getMethod("nativeLinker").invoke(null),
                        segment.getMethod("ofAddress", long.class).invoke(null, address),
                        signature,
                        options);
    }

    private static Object layoutOf(Class<?> primitive) throws ReflectiveOperationException {
        return Class.forName(PACKAGE + "ValueLayout")
                .getField(primitive == int.class ? "JAVA_INT" : "JAVA_LONG")
                .get(null);
    }
}
