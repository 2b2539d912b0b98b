package dev.rdmaspring.transport.fuzz;

import dev.rdmaspring.transport.LaneSettings;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaStream;
import dev.rdmaspring.transport.RdmaSubscription;
import dev.rdmaspring.transport.TopicPattern;
import dev.rdmaspring.transport.TopicSettings;
import dev.rdmaspring.transport.WhenSlow;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Flow;

/** The streams and topics of a subject's application. */
final class SubjectChannels {
    private static final List<String> TOPICS = List.of("a.wait", "a.latest", "a.drop", "kept");

    private final Subject subject;
    private RdmaSubscription subscription;
    private final List<RdmaStream> streams = new ArrayList<>();

    SubjectChannels(Subject subject) {
        this.subject = subject;
    }

    static List<TopicSettings> settings() {
        return List.of(
                new TopicSettings(TopicPattern.of("a.latest"), WhenSlow.LATEST, false),
                new TopicSettings(TopicPattern.of("a.drop"), WhenSlow.DROP, false),
                new TopicSettings(TopicPattern.of("kept"), WhenSlow.WAIT, true));
    }

    void subscribe() {
        subscription = subject.endpoint.subscribe(LaneSettings.builder("topics")
                .route(
                        "a.*",
                        message -> subject.guard(() -> {
                            Subject.requireWithinLimits(message);
                            Findings.requirePrintable(message.route());
                            return subject.reached.add("publication");
                        }))
                .build());
        subject.lanes.add(subscription.lane());
    }

    /** Reads and writes, as far as the kind allows. */
    void use(RdmaStream stream, boolean writes) {
        streams.add(stream);
        stream.onEnd(failure -> subject.guard(() -> {
            if (failure != null) {
                Findings.requirePrintable(failure.getMessage() + failure.errorCode());
            }
            return subject.reached.add(failure == null ? "stream completed" : "stream failed");
        }));
        Flow.Publisher<Integer> sizes = stream.publisher(item -> {
            subject.guard(() -> {
                Subject.requireWithinLimits(item);
                return subject.reached.add("item");
            });
            return item.size();
        });
        if (writes) {
            stream.writeAll(sizes, (Integer size, RdmaStream out) -> out.write(new byte[size], Map.of()));
        } else {
            CompletableFuture<?> unused = new Sink().readAll(sizes).thenRun(stream::complete);
        }
    }

    void act(Input in) {
        switch (in.below(4)) {
            case 0 -> {
                RdmaCall.Kind kind = in.pick(List.of(RdmaCall.Kind.DOWNLOAD, RdmaCall.Kind.DUPLEX));
                use(
                        subject.endpoint.openStream(
                                RdmaCall.request("a").as(kind).toPeer("peer1").withoutBlocking(),
                                ByteBuffer.allocate(0)),
                        kind.sendsStream());
            }
            case 1 -> {
                if (!streams.isEmpty()) {
                    streams.remove(in.below(streams.size())).close();
                }
            }
            default ->
                subject.send(RdmaCall.publish(in.pick(TOPICS)).withoutBlocking(), in.size(Subject.MAX_SIZE), 3000);
        }
    }

    void close() {
        streams.forEach(RdmaStream::close);
        if (subscription != null) {
            subscription.close();
        }
    }

    private static final class Sink extends CompletableFuture<Void> implements Flow.Subscriber<Integer> {
        CompletableFuture<Void> readAll(Flow.Publisher<Integer> items) {
            items.subscribe(this);
            return this;
        }

        @Override
        public void onSubscribe(Flow.Subscription subscription) {
            subscription.request(Long.MAX_VALUE);
        }

        @Override
        public void onNext(Integer size) {}

        @Override
        public void onError(Throwable failure) {
            complete(null);
        }

        @Override
        public void onComplete() {
            complete(null);
        }
    }
}
