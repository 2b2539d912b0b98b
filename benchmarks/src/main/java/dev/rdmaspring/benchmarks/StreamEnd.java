package dev.rdmaspring.benchmarks;

import dev.rdmaspring.messaging.RdmaListener;
import dev.rdmaspring.messaging.RdmaTemplate;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Semaphore;
import java.util.function.LongFunction;
import org.springframework.boot.builder.SpringApplicationBuilder;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;

/** An end of a {@link Pair} that uses the starter's streams, with default settings. */
public final class StreamEnd {
    static final int IDLE_STREAMS = 10_000;

    static class Listener {
        private final Tally tally;

        Listener(Tally tally) {
            this.tally = tally;
        }

        @RdmaListener(endpoint = "benchmark", route = "items")
        Flux<byte[]> items(byte[] request) {
            return Items.flux(request, tally);
        }

        @RdmaListener(endpoint = "benchmark", route = "idle")
        Flux<byte[]> idle() {
            return Flux.just(new byte[Numbered.SIZE]).concatWith(Flux.never());
        }

        @RdmaListener(endpoint = "benchmark", route = "file")
        void file(InputStream content) throws IOException {
            NumberedFile.check(content, Long.MAX_VALUE, tally);
        }
    }

    private StreamEnd() {}

    public static void main(String[] args) throws IOException {
        Site site = Site.of(args);
        Role role = Role.of(args);
        SpringApplicationBuilder application = Applications.with("rdma.provider=" + site.provider());
        if (role.listens()) {
            application
                    .properties("rdma.endpoints.benchmark.listen=" + site.server() + ":0")
                    .sources(Tally.class, Listener.class);
        } else {
            application.properties(
                    "rdma.endpoints.peer.local-address=" + site.client(),
                    "rdma.endpoints.peer.connect=" + site.server() + ":" + role.callPort());
        }
        try (var context = application.run()) {
            Applications.serve(
                    context,
                    role,
                    () -> context.getEnvironment().getRequiredProperty("local.rdma.benchmark.port", Integer.class),
                    () -> calls(context.getBean(RdmaTemplate.class), args));
        }
    }

    private static Map<String, LongFunction<Map<String, Double>>> calls(RdmaTemplate rdma, String[] args) {
        List<Disposable> open = new ArrayList<>();
        return Map.of(
                "items",
                        seconds -> Items.read(rdma.to("peer", "items")
                                .reactive()
                                .requestStream(Items.request(seconds), byte[].class)),
                "file",
                        unused -> NumberedFile.time(
                                NumberedFile.in(args),
                                mebibytes -> rdma.send("peer", "file", NumberedFile.in(args))
                                        .join()),
                "open",
                        count -> keepOpen(
                                rdma.to("peer", "idle").reactive().requestStream(new byte[0], byte[].class),
                                (int) count,
                                open));
    }

    /** Leaves so many streams open, each after its first item. */
    private static Map<String, Double> keepOpen(Flux<byte[]> stream, int count, List<Disposable> open) {
        open.forEach(Disposable::dispose);
        open.clear();
        Semaphore heard = new Semaphore(0);
        for (int i = 0; i < count; i++) {
            open.add(stream.subscribe(item -> heard.release(), closed -> {}));
            heard.acquireUninterruptibly();
        }
        return Map.of();
    }
}
