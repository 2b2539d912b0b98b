package dev.rdmaspring.transport;

import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Everything about a message but its payload. Immutable: keep one, and sending with it allocates nothing. */
public final class RdmaCall {
    /** The header whose value keeps messages in order in a concurrent lane, and picks the peer under key hashing. */
    public static final String KEY_HEADER = "rdma_key";

    /** The header that holds a raw message's immediate data, as an unsigned number. */
    public static final String IMMEDIATE_HEADER = "rdma_immediate";

    /**
     * The header that a receiver adds to a datagram that came through a group: the group, as {@code address:port}. A
     * {@code ud} endpoint drops one that the sender set.
     */
    public static final String GROUP_HEADER = "rdma_group";

    private final String route;
    private final boolean wantsReply;
    private final Map<String, String> headers;
    private final @Nullable Duration timeout;
    private final @Nullable String peer;
    private final @Nullable RdmaPeer recipient;
    private final @Nullable InetSocketAddress address;
    private final boolean mayBlock;

    private RdmaCall(
            String route,
            boolean wantsReply,
            Map<String, String> headers,
            @Nullable Duration timeout,
            @Nullable String peer,
            @Nullable RdmaPeer recipient,
            @Nullable InetSocketAddress address,
            boolean mayBlock) {
        this.address = address;
        this.route = Objects.requireNonNull(route, "route");
        this.wantsReply = wantsReply;
        this.headers = headers;
        this.timeout = timeout;
        this.peer = peer;
        this.recipient = recipient;
        this.mayBlock = mayBlock;
    }

    /** A message that ends when its listener has finished, and whose value is not sent back. */
    public static RdmaCall send(String route) {
        return new RdmaCall(route, false, Map.of(), null, null, null, null, true);
    }

    /** A message that ends with its listener's value. */
    public static RdmaCall request(String route) {
        return new RdmaCall(route, true, Map.of(), null, null, null, null, true);
    }

    /** The same call with these headers in place of its own. */
    public RdmaCall withHeaders(Map<String, String> headers) {
        return new RdmaCall(route, wantsReply, Map.copyOf(headers), timeout, peer, recipient, address, mayBlock);
    }

    /** The same call with its own deadline in place of the endpoint's {@code request-timeout}. */
    public RdmaCall withTimeout(Duration timeout) {
        return new RdmaCall(route, wantsReply, headers, timeout, peer, recipient, address, mayBlock);
    }

    /** The same call, for only the peer with this instance id. */
    public RdmaCall toPeer(String instanceId) {
        return new RdmaCall(route, wantsReply, headers, timeout, instanceId, null, null, mayBlock);
    }

    /** The same call, for only this peer, or for its next run if it restarts under the same instance id. */
    public RdmaCall toPeer(RdmaPeer chosen) {
        return new RdmaCall(route, wantsReply, headers, timeout, chosen.instanceId(), chosen, null, mayBlock);
    }

    /**
     * The same call, as a datagram for this port or group. Only a {@code ud} endpoint takes it.
     *
     * @throws IllegalArgumentException if the address is unresolved or has no port
     */
    public RdmaCall to(InetSocketAddress destination) {
        if (destination.isUnresolved() || destination.getPort() == 0) {
            throw new IllegalArgumentException(
                    "Cannot send to %s. Give it a port, and a host that resolves.".formatted(destination));
        }
        return new RdmaCall(route, wantsReply, headers, timeout, null, null, destination, mayBlock);
    }

    /** The same call, failing at once with {@code BACK_PRESSURE} when there is no room. */
    public RdmaCall withoutBlocking() {
        return new RdmaCall(route, wantsReply, headers, timeout, peer, recipient, address, false);
    }

    /** The route of the listener. */
    public String route() {
        return route;
    }

    /** Whether the listener's value is sent back. */
    public boolean wantsReply() {
        return wantsReply;
    }

    /** The headers. */
    public Map<String, String> headers() {
        return headers;
    }

    /** The call's own deadline, or null for the endpoint's. */
    public @Nullable Duration timeout() {
        return timeout;
    }

    /** The instance id of the chosen peer, or null for any. */
    public @Nullable String peer() {
        return peer;
    }

    /** The chosen peer, or null if none was chosen or it was chosen by its instance id. */
    public @Nullable RdmaPeer recipient() {
        return recipient;
    }

    /** The destination of a datagram, or null for a peer of the endpoint. */
    public @Nullable InetSocketAddress address() {
        return address;
    }

    /** Whether sending may wait for room. */
    public boolean mayBlock() {
        return mayBlock;
    }
}
