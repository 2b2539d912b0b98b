package dev.rdmaspring.transport;

import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A named place to send and receive messages, which listens or connects. Thread-safe. */
public interface RdmaEndpoint extends AutoCloseable {

    /** The name from its settings. */
    String name();

    /** What it was made from. */
    EndpointSettings settings();

    /**
     * Adds a lane. Add lanes before {@link #start()}, or a peer may find their routes missing.
     *
     * @throws IllegalArgumentException if another lane has one of its routes, or the endpoint is raw and it names one
     */
    RdmaLane lane(LaneSettings settings);

    /**
     * Binds and begins to dial. Does not wait for a peer. Messages sent before the first start wait for it within their
     * deadline. After {@link #stop()} it begins a new run, on the same port if that is still free.
     *
     * @throws RdmaException if the address cannot be bound, or the provider cannot carry this type and framing
     * @throws IllegalStateException if it is closed
     */
    void start();

    /** The address that it listens on, with the real port; null if it is not listening. */
    @Nullable
    InetSocketAddress localAddress();

    /** Its peers, connected or waiting to resume; on {@code ud}, those that have sent lately. */
    List<RdmaPeer> peers();

    /**
     * The call once for each peer, and once for each listed server that is absent, whose call fails unless the next try to
     * reach it succeeds. Each is filed under the instance id, or under the address while that is unknown. Peers that share an id
     * are filed under {@code id@address}.
     */
    Map<String, RdmaCall> toAll(RdmaCall call);

    /**
     * As {@link #toAll}, for the first so many owners of the call's {@link RdmaCall#KEY_HEADER}, in order and whether they are up or not. The
     * first is the one that a plain send of that key reaches.
     *
     * @throws IllegalStateException unless the endpoint has sessions, and its balance is {@code KEY_HASH}
     * @throws IllegalArgumentException if the call has no key, or the count is below 1
     */
    Map<String, RdmaCall> toOwners(RdmaCall call, int count);

    /**
     * Sends the buffer's remaining bytes without allocating. They are copied before this returns, and the buffer's
     * position does not move. Waits up to {@code max-block} for room, except on an event loop.
     *
     * @param callback told the result exactly once: on the event loop, or on this thread if refused at once
     * @param token handed to the callback
     */
    void send(RdmaCall call, ByteBuffer payload, RdmaCallback callback, long token);

    /**
     * Sends a message and returns its result, or an {@link RdmaSendException}. Code chained on the future may block.
     * Cancelling the future withdraws the message unless a listener has started on it.
     *
     * @param decoder builds the result, never on the event loop; if it throws, the reason is {@code CONVERSION}
     */
    <T extends @Nullable Object> CompletableFuture<T> send(
            RdmaCall call, byte[] payload, Function<? super RdmaReply, ? extends T> decoder);

    /** As {@link #send(RdmaCall, byte[], Function)}, for the buffer's remaining bytes. */
    <T extends @Nullable Object> CompletableFuture<T> send(
            RdmaCall call, ByteBuffer payload, Function<? super RdmaReply, ? extends T> decoder);

    /**
     * Pooled memory for a payload that is not copied. The caller closes it.
     *
     * @throws IllegalArgumentException if the size is negative or over {@code max-message-size}
     * @throws RdmaException if direct memory is short
     */
    RdmaBuffer allocate(int size);

    /**
     * Sends a buffer, which from 64 KiB on is not copied. Leave its bytes alone until the callback is told; the handle may be closed at once.
     *
     * @throws IllegalStateException if the buffer is closed
     */
    void send(RdmaCall call, RdmaBuffer payload, RdmaCallback callback, long token);

    /**
     * As {@link #send(RdmaCall, RdmaBuffer, RdmaCallback, long)}, with a future. Once it has ended, even by its deadline or by a cancel, no
     * adapter reads the buffer for it.
     */
    <T extends @Nullable Object> CompletableFuture<T> send(
            RdmaCall call, RdmaBuffer payload, Function<? super RdmaReply, ? extends T> decoder);

    /**
     * Begins to open a stream, with a copy of the buffer's remaining bytes as the first message. It waits for room as {@code send} does, and not
     * for the peer: reading and writing report any failure. The reply of a listener that accepts no stream is read as the only item.
     *
     * @throws IllegalArgumentException if the call's {@link RdmaCall#kind()} is no stream
     */
    RdmaStream openStream(RdmaCall call, ByteBuffer payload);

    /**
     * Subscribes to the topics of every peer, now and after any restart. On {@code ud} it takes those that arrive through its groups.
     *
     * @param lane has one route, whose name is the {@link TopicPattern}
     * @throws IllegalArgumentException if it has not, or the endpoint has 1,024 subscriptions, or is {@code uc} or raw
     */
    RdmaSubscription subscribe(LaneSettings lane);

    /** How many subscriptions of peers match the topic now. On {@code ud} nobody knows, and it is 0. */
    int subscribers(String topic);

    /** Adds an observer of its subscriptions' gaps, which is called in order and may block. */
    void observeGaps(Consumer<TopicGap> observer);

    /** A new writer, for a thread that makes its payloads in place. */
    RdmaWriter writer();

    /** Adds an observer of its peers, which is called in order and may block. Senders of datagrams raise no events. */
    void observePeers(Consumer<PeerEvent> observer);

    /**
     * Joins a multicast group. Joins are counted, and each needs its own {@link #leave}.
     *
     * @return completes once the group's datagrams arrive; if that fails, the endpoint still keeps trying
     * @throws RdmaException if the endpoint is not {@code ud}, or the group can never be joined
     */
    CompletableFuture<Void> join(InetSocketAddress group);

    /**
     * Undoes one join, also one from the settings.
     *
     * @throws IllegalStateException if the group is not joined
     */
    void leave(InetSocketAddress group);

    /** Its remote memory. Only an {@code rc} endpoint can have any. */
    RdmaRegions regions();

    /** Its state, at most a moment old. Never waits for the event loop. */
    EndpointStatus status();

    /** Its running totals. Cheap enough to call for each meter of a scrape. */
    EndpointCounters counters();

    /** The last 16 different failures of its connections and addresses, newest first. */
    List<RecentFailure> recentFailures();

    /**
     * Stops intake for this run: peers take back what no listener has started. Sending still works.
     *
     * @return completes when running listeners have finished and their replies have arrived, or else after the timeout
     */
    CompletableFuture<Void> stopIntake(Duration timeout);

    /**
     * As {@link #stopIntake}. Once the running listeners have finished, it refuses new messages with the reason
     * {@code CLOSED} and lets those that it has accepted end.
     *
     * @return completes when they have, or else after the timeout
     */
    CompletableFuture<Void> drain(Duration timeout);

    /**
     * Ends the run at once: frees the port, drops the peers and fails the messages that have not ended. It refuses new
     * ones until {@link #start()}. Lanes, regions, multicast groups, observers and counters remain. Safe in any state. On an
     * event loop it returns before the stop is complete.
     */
    void stop();

    /**
     * Closes at once, and fails the messages that have not ended. Safe in any state, and twice. On an event loop it
     * returns before the close is complete.
     */
    @Override
    void close();
}
