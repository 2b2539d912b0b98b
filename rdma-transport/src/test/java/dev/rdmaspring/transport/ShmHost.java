package dev.rdmaspring.transport;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.rdmaspring.transport.internal.engine.Engine;
import dev.rdmaspring.transport.internal.engine.Platform;
import dev.rdmaspring.transport.internal.link.Fabric;
import dev.rdmaspring.transport.internal.link.Link;
import dev.rdmaspring.transport.internal.link.LinkHandler;
import dev.rdmaspring.transport.internal.link.LinkProvider;
import dev.rdmaspring.transport.internal.link.shm.ShmDirectory;
import dev.rdmaspring.transport.internal.loop.Loop;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Makes transports whose shared memory lies in a folder of the test's own, and reaches the first links that they dial. */
final class ShmHost extends Medium {
    static final Path PROC = Path.of("/proc");

    /** Runs on the dialler's loop before each packet of a first link, so also while a segment's file has its name. */
    volatile Runnable beforePacket = () -> {};

    Path folder;

    private final Map<Link, Runnable> cuts = new ConcurrentHashMap<>();

    private interface Tap {
        Object after(String method, Object[] arguments, Object result);
    }

    @Override
    public void beforeEach(ExtensionContext context) throws IOException {
        assumeTrue(OS.LINUX.isCurrentOs(), "Shared memory needs Linux");
        folder = Files.createTempDirectory(Path.of("/dev/shm"), "test");
    }

    @Override
    public void afterEach(ExtensionContext context) throws IOException {
        if (folder != null) {
            try (Stream<Path> all = Files.walk(folder)) {
                all.sorted(Comparator.reverseOrder()).map(Path::toFile).forEach(File::delete);
            }
        }
    }

    @Override
    Provider provider() {
        return Provider.SHM;
    }

    @Override
    RdmaTransport create(TransportSettings settings, boolean listening) {
        return create(settings, listening, new ShmDirectory(folder, PROC));
    }

    RdmaTransport create(TransportSettings settings, boolean listening, ShmDirectory directory) {
        Platform real = Platform.of(settings).withSharedMemory(directory);
        return new Engine(
                settings,
                listening
                        ? real
                        : real.withFabrics(kind -> tapped(real.fabrics().apply(kind))));
    }

    /** Breaks the first link of each connection that is in shared memory. */
    @Override
    boolean cutLinks() {
        cuts.values().forEach(Runnable::run);
        return true;
    }

    List<Path> files() {
        return Stream.of(folder.toFile().listFiles(File::isFile))
                .map(File::toPath)
                .toList();
    }

    long mappings() {
        try (Stream<String> lines = Files.lines(PROC.resolve("self/maps"))) {
            return lines.filter(line -> line.contains(folder.toString())).count();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    void assertNothingLeft() {
        assertThat(files()).isEmpty();
        MessagingRig.until(() -> mappings() == 0);
    }

    private Fabric tapped(Fabric fabric) {
        return proxy(
                Fabric.class,
                fabric,
                (method, arguments, result) ->
                        result instanceof LinkProvider links ? tapped(links, (Loop) arguments[0]) : result);
    }

    private LinkProvider tapped(LinkProvider links, Loop loop) {
        return proxy(
                LinkProvider.class,
                links,
                (method, arguments, result) -> result instanceof Link link ? tapped(link, loop) : result);
    }

    private Link tapped(Link link, Loop loop) {
        return proxy(Link.class, link, (method, arguments, result) -> {
            switch (method) {
                case "claim" -> beforePacket.run();
                case "handOver" -> cuts.put(link, () -> loop.execute(() -> cut(link, (LinkHandler) arguments[0])));
                case "close" -> cuts.remove(link);
                default -> {}
            }
            return result;
        });
    }

    private void cut(Link link, LinkHandler handler) {
        if (cuts.remove(link) != null) {
            link.close();
            handler.onClosed(new RdmaFailure(
                    RdmaFailure.Stage.TRANSFER, RdmaFailure.Cause.PEER_CLOSED, "The link was cut.", "None."));
        }
    }

    private static <T> T proxy(Class<T> type, T target, Tap tap) {
        return type.cast(Proxy.newProxyInstance(
                type.getClassLoader(), new Class<?>[] {type}, (self, method, arguments) -> {
                    try {
                        return tap.after(method.getName(), arguments, method.invoke(target, arguments));
                    } catch (InvocationTargetException e) {
                        throw e.getCause();
                    }
                }));
    }
}
