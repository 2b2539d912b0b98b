package dev.rdmaspring.benchmarks;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.rdmaspring.messaging.RdmaTemplate;
import dev.rdmaspring.transport.Dispatch;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaCallback;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaReply;
import dev.rdmaspring.transport.RdmaSendException;
import dev.rdmaspring.transport.internal.verbs.simulated.SimulatedNetwork;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongConsumer;
import org.springframework.context.ConfigurableApplicationContext;

/**
 * What our own code adds to a round trip, both ends together. One thread turns two loops over the in-memory provider,
 * and the same exchange on that provider's bare verbs is taken away.
 */
public final class SoftwareCost {
    private static final int CLOCK_READS = 1024;

    private final SimulatedNetwork network = new SimulatedNetwork(1, () -> 0);
    private final byte[] bytes = new byte[Numbered.SIZE];
    private final ByteBuffer payload = Numbered.view(bytes);
    private final Tally tally = new Tally();
    private long now = System.nanoTime();
    private long ended;
    private final SteppedEngines engines = new SteppedEngines(network, () -> now, Runnable::run);

    private SoftwareCost() {}

    public static void main(String[] args) throws IOException {
        SoftwareCost bare = new SoftwareCost();
        SoftwareCost engine = new SoftwareCost();
        SoftwareCost spring = new SoftwareCost();
        LongConsumer onVerbs = new BareVerbs(bare.network, bare.payload, bare.tally);
        RdmaEndpoint client = engine.engines.connect(engine.tally, Dispatch.INLINE);
        RdmaCall echo = RdmaCall.request("echo");
        RdmaCall sink = RdmaCall.send("sink");
        RdmaCallback callback = engine.new Counter();
        LongConsumer onEngine = number -> {
            client.send(echo, engine.payload, callback, number);
            engine.turnUntil(number + 1);
        };
        LongConsumer inStream = number -> {
            client.send(sink, engine.payload, callback, number);
            if (number % CLOCK_READS == CLOCK_READS - 1) {
                engine.turnUntil(number + 1);
            }
        };
        try (var server = spring.start("192.0.2.2", "listen=192.0.2.2:7471", SpringEnd.Listener.class);
                var caller = spring.start("192.0.2.1", "connect=192.0.2.2:7471")) {
            RdmaTemplate template = caller.getBean(RdmaTemplate.class);
            LongConsumer onSpring = number -> {
                CompletableFuture<byte[]> reply = template.request("benchmark", "inline", spring.bytes, byte[].class);
                for (int pass = 0; !reply.isDone(); pass++) {
                    spring.turn(pass);
                }
                if (!Numbered.matches(Numbered.view(reply.join()), number)) {
                    throw new IllegalStateException("A reply differs from its request.");
                }
            };
            Commands.serve(Map.of(), Map.of("cost", seconds -> {
                double base = bare.time(onVerbs, seconds);
                long calls = engine.network.dataPathCalls();
                double ofEngine = engine.time(onEngine, seconds);
                double callsAlone = (engine.network.dataPathCalls() - calls) / (2.0 * engine.ended);
                calls = engine.network.dataPathCalls();
                double inStreamMicros = engine.time(inStream, seconds);
                double callsInStream = (double) (engine.network.dataPathCalls() - calls) / engine.ended;
                return Map.of(
                        "bare",
                        base,
                        "stream",
                        inStreamMicros,
                        "engine",
                        ofEngine - base,
                        "spring",
                        spring.time(onSpring, seconds) - base,
                        "callsAlone",
                        callsAlone,
                        "callsInStream",
                        callsInStream);
            }));
            // Nobody turns the loops any more, so an orderly stop would wait in vain.
            Runtime.getRuntime().halt(0);
        }
    }

    /** The mean microseconds of one exchange. */
    private double time(LongConsumer exchange, long seconds) {
        ended = 0;
        long start = System.nanoTime();
        long count = 0;
        for (; count % CLOCK_READS != 0 || System.nanoTime() - start < SECONDS.toNanos(seconds) / 4; count++) {
            Numbered.fill(payload, count);
            exchange.accept(count);
        }
        double micros = (System.nanoTime() - start) / 1e3 / count;
        tally.expect(count);
        return micros;
    }

    private void turnUntil(long count) {
        for (int pass = 0; ended < count; pass++) {
            turn(pass);
        }
    }

    /** The client's loop and the server's in turn. Like a real loop, each reads the clock once for a pass. */
    private void turn(int pass) {
        now = System.nanoTime();
        engines.loops.get(1 - pass % 2).runOnce();
    }

    private ConfigurableApplicationContext start(String address, String key, Class<?>... beans) {
        return Applications.with("rdma.endpoints.benchmark." + key)
                .sources(beans)
                .registerShutdownHook(false)
                .initializers(context -> {
                    context.getBeanFactory().registerSingleton("transport", engines.transport(address));
                    context.getBeanFactory().registerSingleton("tally", tally);
                })
                .run();
    }

    private final class Counter implements RdmaCallback {
        @Override
        public void onSuccess(long token, RdmaReply reply) {
            if (reply.hasValue() && !Numbered.matches(reply.payload(), token)) {
                throw new IllegalStateException("A reply differs from its request.");
            }
            ended++;
        }

        @Override
        public void onFailure(long token, RdmaSendException failure) {
            throw failure;
        }
    }
}
