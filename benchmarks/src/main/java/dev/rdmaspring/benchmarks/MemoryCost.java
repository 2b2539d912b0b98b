package dev.rdmaspring.benchmarks;

import dev.rdmaspring.transport.Dispatch;
import dev.rdmaspring.transport.Polling;
import dev.rdmaspring.transport.RdmaBuffer;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaReply;
import dev.rdmaspring.transport.RdmaTransport;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** The bytes that our code copies and the heap that it takes, with both ends in one process and default settings. */
public final class MemoryCost implements AutoCloseable {
    private static final int KIB = 1 << 10;
    private static final int MIB = 1 << 20;
    private static final List<Integer> BUFFER_SIZES = List.of(64 * KIB, MIB, 8 * MIB);
    private static final List<Integer> ARRAY_SIZES =
            List.of(Numbered.SIZE, KIB, 4 * KIB, 16 * KIB, 63 * KIB, 64 * KIB, MIB, 8 * MIB);
    private static final int HEAP_MESSAGES = 16;

    private static final RdmaCall BUFFER = RdmaCall.send("buffer");
    private static final RdmaCall ARRAY = RdmaCall.send("bytes");
    private static final Map<String, String> HEADERS = Map.of("tenant", "benchmark");

    private final Tally tally = new Tally();
    private final RdmaTransport listening;
    private final RdmaTransport dialling;
    private final RdmaEndpoint server;
    private final RdmaEndpoint client;

    MemoryCost(Site site) {
        listening = site.transport(Polling.ADAPTIVE);
        dialling = site.transport(Polling.ADAPTIVE);
        server = listening.endpoint(site.listening().build());
        int port = Site.serve(server, tally, Dispatch.WORKER);
        client = dialling.endpoint(
                site.dialling("client", Integer.toString(port)).build());
        client.start();
        sendArray(ARRAY, Numbered.SIZE, 0).join();
        tally.expect(1);
    }

    /** Arguments: "lab" for verbs, "simulated", or nothing for sockets. */
    public static void main(String[] args) throws IOException {
        try (MemoryCost cost = new MemoryCost(List.of(args).contains("simulated") ? Site.SIMULATED : Site.of(args))) {
            Commands.serve(Map.of(), Map.of("copies", unused -> cost.copies(), "heap", unused -> cost.heap()));
        }
    }

    /** Copies for each payload byte: for each kind of payload at each size, and under the kind's name alone the most of them. */
    Map<String, Double> copies() {
        Map<String, Double> figures = new HashMap<>();
        for (RdmaCall call : List.of(BUFFER, BUFFER.withHeaders(HEADERS))) {
            addCopies(figures, "buffer", BUFFER_SIZES, (size, number) -> sendBuffer(call, size, number));
        }
        addCopies(figures, "array", ARRAY_SIZES, (size, number) -> sendArray(ARRAY, size, number));
        RdmaCall headed = ARRAY.withHeaders(HEADERS);
        addCopies(figures, "headed", ARRAY_SIZES, (size, number) -> sendArray(headed, size, number));
        return figures;
    }

    private void addCopies(Map<String, Double> figures, String kind, List<Integer> sizes, Sender sender) {
        for (int size : sizes) {
            // A burst, so that messages which wait for credit are among them.
            int count = Math.max(2, Math.min(256, 2 * MIB / size));
            long before = bytesCopied();
            List<CompletableFuture<?>> burst = new ArrayList<>();
            LongStream.range(0, count).forEach(number -> burst.add(sender.send(size, number)));
            burst.forEach(CompletableFuture::join);
            tally.expect(count);
            double copies = (double) (bytesCopied() - before) / count / size;
            figures.merge(kind + "." + size, copies, Math::max);
            figures.merge(kind, copies, Math::max);
        }
    }

    private long bytesCopied() {
        return Stream.of(client.counters(), server.counters())
                .mapToLong(counters -> counters.bytesCopiedOut() + counters.bytesCopiedIn())
                .sum();
    }

    /** The KiB of heap that both ends allocate for a message of 8 MiB, from taking its buffer to its outcome. */
    Map<String, Double> heap() {
        long bytes = new Allocation().during(() -> {
            for (int number = 0; number < HEAP_MESSAGES; number++) {
                sendBuffer(BUFFER, 8 * MIB, number).join();
            }
        });
        tally.expect(HEAP_MESSAGES);
        return Map.of("heapKiB", (double) bytes / HEAP_MESSAGES / KIB);
    }

    private CompletableFuture<?> sendBuffer(RdmaCall call, int size, long number) {
        try (RdmaBuffer buffer = client.allocate(size)) {
            Numbered.fillPages(buffer.memory(), number);
            return client.send(call, buffer, RdmaReply::hasValue);
        }
    }

    private CompletableFuture<?> sendArray(RdmaCall call, int size, long number) {
        byte[] bytes = new byte[size];
        Numbered.fillAny(Numbered.view(bytes), number);
        return client.send(call, bytes, RdmaReply::hasValue);
    }

    @Override
    public void close() {
        dialling.close();
        listening.close();
    }

    private interface Sender {
        CompletableFuture<?> send(int size, long number);
    }
}
