package dev.rdmaspring.transport.internal.carrier;

import dev.rdmaspring.transport.EndpointStatus;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.RdmaPeer;
import dev.rdmaspring.transport.internal.dispatch.Lane;
import dev.rdmaspring.transport.internal.send.MessageSink;
import java.net.InetSocketAddress;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The protocol under an endpoint, which takes its messages to peers and theirs to its lanes. Loop only unless noted. */
public interface Carrier extends MessageSink {

    /** Binds and begins to dial; throws {@link RdmaException} if it cannot bind. */
    void start();

    /** Offers a lane to peers. */
    void add(Lane lane);

    /** Takes the peers' publications to a subscription. A carrier that has no topics is never given one. */
    default void subscribe(Subscription subscription) {}

    default void unsubscribe(Subscription subscription) {}

    /** See {@link RdmaEndpoint#subscribers}. Any thread. */
    default int subscribers(String topic) {
        return 0;
    }

    /** See {@link RdmaEndpoint#toOwners}, whose arguments have been checked. Any thread. */
    default Map<String, RdmaCall> toOwners(RdmaCall call, int keyHash, int count) {
        throw new IllegalStateException(
                "Only an endpoint with sessions knows its peers. Use qp-type rc, with message framing.");
    }

    /** Sends what has gathered in this pass, and returns the amount of work. */
    default int flush() {
        return 0;
    }

    /** Whether another flush would do more. */
    default boolean hasWork() {
        return false;
    }

    /** Stops intake. */
    void beginDrain();

    /** The endpoint takes no more messages from the application. */
    default void beginStop() {}

    /** Whether the senders of all that arrived know the outcomes. */
    boolean hasAnswered();

    /** Whether closing now would lose nothing that is worth waiting for. */
    boolean isDrained();

    /** Ends every message and connection. */
    void close();

    /** Runs the task on the loop once the close is complete, which is later if other loops have a part in it. */
    default void afterClose(Runnable task) {
        task.run();
    }

    /** Whether one of those other loops has stopped turning. Any thread. */
    default boolean isStuck() {
        return false;
    }

    /** Any thread. */
    @Nullable
    InetSocketAddress localAddress();

    /** Any thread. */
    List<RdmaPeer> peers();

    /** See {@link RdmaEndpoint#toAll}. Any thread. */
    default Map<String, RdmaCall> toAll(RdmaCall call) {
        Map<String, RdmaCall> calls = new LinkedHashMap<>();
        peers().forEach(peer -> calls.put(peer.instanceId(), call.toPeer(peer)));
        return calls;
    }

    /** See {@link EndpointStatus#conflicts()}. Any thread. */
    default List<String> conflicts() {
        return List.of();
    }

    /** Any thread. */
    List<EndpointStatus.Connection> connections();

    /** Whether it is listening or has a peer. Any thread. */
    boolean isUp();

    /** The queue pairs that belong to no connection. Any thread. */
    default List<EndpointStatus.QueuePair> queuePairs() {
        return List.of();
    }

    /** Any thread. */
    default List<EndpointStatus.Group> groups() {
        return List.of();
    }
}
