package dev.rdmaspring.benchmarks;

import java.util.Iterator;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import reactor.core.publisher.Flux;

/** The two ends of a stream of numbered items, which lasts for the seconds that its request names. */
final class Items {
    private static final int ITEMS_PER_CLOCK_READ = 256;

    private final long start = System.nanoTime();
    private long count;

    static byte[] request(long seconds) {
        return new byte[] {(byte) seconds};
    }

    /** The server's items, which its tally counts. */
    static Iterator<byte[]> serve(byte[] request, Tally tally) {
        long end = System.nanoTime() + TimeUnit.SECONDS.toNanos(request[0]);
        return new Iterator<>() {
            private long number;

            @Override
            public boolean hasNext() {
                return number % ITEMS_PER_CLOCK_READ != 0 || System.nanoTime() - end < 0;
            }

            @Override
            public byte[] next() {
                byte[] item = new byte[Numbered.SIZE];
                Numbered.fill(Numbered.view(item), number++);
                tally.countSent();
                return item;
            }
        };
    }

    /** Generated one by one, since a {@code Flux} of an iterator may ask it twice whether it has more. */
    static Flux<byte[]> flux(byte[] request, Tally tally) {
        Iterator<byte[]> items = serve(request, tally);
        return Flux.generate(sink -> {
            if (items.hasNext()) {
                sink.next(items.next());
            } else {
                sink.complete();
            }
        });
    }

    void check(byte[] item) {
        if (!Numbered.matches(Numbered.view(item), count++)) {
            throw new IllegalStateException("Item " + (count - 1) + " is damaged or out of order.");
        }
    }

    Map<String, Double> figures() {
        return Map.of("messages", (double) count, "rate", count * 1e9 / (System.nanoTime() - start));
    }

    static Map<String, Double> read(Flux<byte[]> stream) {
        Items items = new Items();
        stream.doOnNext(items::check).blockLast();
        return items.figures();
    }
}
