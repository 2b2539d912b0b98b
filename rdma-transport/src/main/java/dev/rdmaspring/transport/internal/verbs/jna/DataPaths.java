package dev.rdmaspring.transport.internal.verbs.jna;

import com.sun.jna.Library;
import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import com.sun.jna.SymbolProvider;
import java.io.IOException;
import java.io.InputStream;
import java.lang.invoke.MethodHandles;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Binds a {@link DataPath} for each driver. Devices of one driver share it, which lets the JIT inline its calls. */
final class DataPaths {
    private static final int FIRST_WITH_FOREIGN = 22;
    private static final Map<DataPath.Functions, DataPath> BOUND = new ConcurrentHashMap<>();

    private DataPaths() {}

    static DataPath of(DataPath.Functions functions) {
        return BOUND.computeIfAbsent(functions, DataPaths::bind);
    }

    private static DataPath bind(DataPath.Functions functions) {
        try {
            DataPath foreign =
                    Runtime.version().feature() >= FIRST_WITH_FOREIGN && !Boolean.getBoolean(JnaVerbs.JNA_ONLY)
                            ? bindForeign(functions)
                            : null;
            if (foreign != null) {
                return foreign;
            }
            Class<?> copy = MethodHandles.lookup()
                    .defineHiddenClass(bytesOf(DirectDataPath.class), true)
                    .lookupClass();
            Native.register(
                    copy, NativeLibrary.getProcess(Map.of(Library.OPTION_SYMBOL_PROVIDER, new Symbols(functions))));
            return instanceOf(copy);
        } catch (IOException | ReflectiveOperationException e) {
            throw new IllegalStateException("Cannot bind the calls of an RDMA driver", e);
        }
    }

    /** Returns null if the JVM refuses, as when native access was enabled for JNA's module and not for ours. */
    private static @Nullable DataPath bindForeign(DataPath.Functions functions) throws IOException {
        try {
            return instanceOf(MethodHandles.lookup()
                    .defineHiddenClassWithClassData(bytesOf(ForeignDataPath.class), Downcalls.of(functions), true)
                    .lookupClass());
        } catch (ReflectiveOperationException e) {
            LoggerFactory.getLogger(DataPaths.class)
                    .info(
                            "RDMA calls go through JNA, since java.lang.foreign is not usable: {}",
                            Objects.requireNonNullElse(e.getCause(), e).toString());
            return null;
        }
    }

    private static byte[] bytesOf(Class<?> template) throws IOException {
        String file = template.getSimpleName() + ".class";
        try (InputStream in = Objects.requireNonNull(template.getResourceAsStream(file), file)) {
            return in.readAllBytes();
        }
    }

    private static DataPath instanceOf(Class<?> copy) throws ReflectiveOperationException {
        return copy.asSubclass(DataPath.class).getDeclaredConstructor().newInstance();
    }

    /** A record, because JNA caches libraries under the text of their options, which must differ for each driver. */
    private record Symbols(DataPath.Functions functions) implements SymbolProvider {
        @Override
        public long getSymbolAddress(long library, String name, SymbolProvider parent) {
            return switch (name) {
                case "ibv_post_send" -> functions.postSend();
                case "ibv_post_recv" -> functions.postReceive();
                case "ibv_post_srq_recv" -> functions.postSharedReceive();
                case "ibv_poll_cq" -> functions.poll();
                case "ibv_req_notify_cq" -> functions.arm();
                case "ibv_get_cq_event" -> functions.takeEvent();
                case "ibv_ack_cq_events" -> functions.acknowledgeEvents();
                default -> throw new UnsatisfiedLinkError(name + " is not a call of the data path");
            };
        }
    }
}
