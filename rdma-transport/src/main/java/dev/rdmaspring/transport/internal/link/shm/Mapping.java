package dev.rdmaspring.transport.internal.link.shm;

import static java.util.Objects.requireNonNullElse;

import java.io.IOException;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;

/** A file in memory that can be unmapped at once. The garbage collector would keep it for as long as the heap has room. */
record Mapping(ByteBuffer memory, AutoCloseable owner) {
    private static final int FIRST_JAVA_WITH_ARENAS = 22;

    /** By reflection, since the code is built for Java 17, whose way newer versions warn of. */
    static Mapping of(FileChannel file, int size) throws IOException {
        try {
            return Runtime.version().feature() >= FIRST_JAVA_WITH_ARENAS
                    ? inArena(file, size)
                    : withCleaner(file, size);
        } catch (ReflectiveOperationException | RuntimeException e) {
            throw new IOException("the JVM cannot map it: " + requireNonNullElse(e.getCause(), e), e);
        }
    }

    private static Mapping inArena(FileChannel file, int size) throws ReflectiveOperationException {
        Class<?> arenas = Class.forName("java.lang.foreign.Arena");
        Object arena = arenas.getMethod("ofShared").invoke(null);
        Method map = FileChannel.class.getMethod("map", FileChannel.MapMode.class, long.class, long.class, arenas);
        Object segment = map.invoke(file, FileChannel.MapMode.READ_WRITE, 0L, (long) size, arena);
        ByteBuffer memory =
                (ByteBuffer) map.getReturnType().getMethod("asByteBuffer").invoke(segment);
        return new Mapping(memory.order(ByteOrder.LITTLE_ENDIAN), (AutoCloseable) arena);
    }

    private static Mapping withCleaner(FileChannel file, int size) throws ReflectiveOperationException, IOException {
        Class<?> type = Class.forName("sun.misc.Unsafe");
        Field instance = type.getDeclaredField("theUnsafe");
        instance.setAccessible(true);
        Object unsafe = instance.get(null);
        Method clean = type.getMethod("invokeCleaner", ByteBuffer.class);
        ByteBuffer memory = file.map(FileChannel.MapMode.READ_WRITE, 0, size);
        return new Mapping(memory.order(ByteOrder.LITTLE_ENDIAN), () -> clean.invoke(unsafe, memory));
    }

    /** Nothing may touch the memory afterwards. */
    void unmap() {
        try {
            owner.close();
        } catch (Exception e) {
            throw new IllegalStateException("Shared memory could not be unmapped", e);
        }
    }
}
