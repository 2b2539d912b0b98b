package dev.rdmaspring.transport;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Flow;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.reactivestreams.tck.TestEnvironment;
import org.reactivestreams.tck.flow.FlowPublisherVerification;
import org.reactivestreams.tck.flow.FlowSubscriberBlackboxVerification;
import org.testng.ITestResult;
import org.testng.TestListenerAdapter;
import org.testng.TestNG;

/** Runs the Reactive Streams TCK, which is written for TestNG, against streams on sockets. */
class ReactiveStreamsTckTest extends LoopbackRig {
    private static final BlockingQueue<RdmaStream> ACCEPTED = new LinkedBlockingQueue<>();
    private static RdmaEndpoint caller;

    private static TestEnvironment environment() {
        return new TestEnvironment(10_000, 30, 10);
    }

    private static RdmaStream open(String route, long count) {
        return caller.openStream(
                RdmaCall.request(route).as(RdmaCall.Kind.DOWNLOAD), ByteBuffer.wrap(bytes("" + count)));
    }

    public static class Publishers extends FlowPublisherVerification<String> {
        public Publishers() {
            super(environment(), 200);
        }

        @Override
        public Flow.Publisher<String> createFlowPublisher(long count) {
            return subscriber ->
                    open("count", count).publisher(MessagingRig::text).subscribe(subscriber);
        }

        @Override
        public Flow.Publisher<String> createFailedFlowPublisher() {
            return open("absent", 0).publisher(MessagingRig::text);
        }
    }

    public static class Subscribers extends FlowSubscriberBlackboxVerification<String> {
        public Subscribers() {
            super(environment());
        }

        @Override
        public Flow.Subscriber<String> createFlowSubscriber() {
            Stream<String> reading = open("hold", 0).items(MessagingRig::text);
            CompletableFuture<Flow.Subscriber<? super String>> made = new CompletableFuture<>();
            until(() -> !ACCEPTED.isEmpty());
            ACCEPTED.remove()
                    .writeAll(
                            (Flow.Publisher<String>) made::complete,
                            (String item, RdmaStream out) -> out.write(bytes(item), Map.of()));
            OPEN.add(reading);
            @SuppressWarnings("unchecked")
            Flow.Subscriber<String> subscriber = (Flow.Subscriber<String>) made.join();
            return subscriber;
        }

        @Override
        public String createElement(int number) {
            return "" + number;
        }
    }

    /** Keeps the collector from closing them. */
    private static final Queue<Stream<String>> OPEN = new ConcurrentLinkedQueue<>();

    @ParameterizedTest
    @CsvSource({"Publishers, 30", "Subscribers, 11"})
    void everyRuleThatItCanTestHolds(String suite, int passes) throws ClassNotFoundException {
        listen(
                "count",
                delivery -> delivery.acceptStream()
                        .writeAll(
                                LongStream.range(0, Long.parseLong(text(delivery)))
                                        .boxed(),
                                (Long item, RdmaStream out) -> out.write(bytes("" + item), Map.of())));
        listen("hold", delivery -> ACCEPTED.add(delivery.acceptStream()));
        start();
        caller = client;
        TestListenerAdapter results = new TestListenerAdapter();
        TestNG runner = new TestNG(false);
        runner.setVerbose(0);
        runner.addListener(results);
        runner.setTestClasses(new Class<?>[] {Class.forName(getClass().getName() + "$" + suite)});

        runner.run();

        OPEN.clear();
        assertThat(results.getFailedTests())
                .map(result -> result.getName() + ": " + result.getThrowable())
                .isEmpty();
        assertThat(results.getSkippedTests()).map(ITestResult::getName).allMatch(name -> name.startsWith("untested_"));
        assertThat(results.getPassedTests()).hasSizeGreaterThanOrEqualTo(passes);
    }
}
