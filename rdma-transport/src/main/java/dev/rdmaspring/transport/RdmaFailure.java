package dev.rdmaspring.transport;

import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A failure of a device, endpoint or connection, as data.
 *
 * @param stage what was being attempted
 * @param cause what went wrong
 * @param description the facts in one or two sentences, with the raw error where there is one
 * @param remedy the likely cause, where the facts leave it open, and what to do about it
 * @param device the device involved, if known
 * @param setting the key to change, if any, relative to its endpoint or device, such as {@code buffer-count}
 * @param evidence what was observed on this host, a sentence each; guesses belong in the remedy
 */
public record RdmaFailure(
        Stage stage,
        Cause cause,
        String description,
        String remedy,
        @Nullable String device,
        @Nullable String setting,
        List<String> evidence) {

    /** Copies the evidence. */
    public RdmaFailure {
        evidence = List.copyOf(evidence);
    }

    /** A failure with no evidence beyond its description. */
    public RdmaFailure(
            Stage stage,
            Cause cause,
            String description,
            String remedy,
            @Nullable String device,
            @Nullable String setting) {
        this(stage, cause, description, remedy, device, setting, List.of());
    }

    /** A failure that involves no particular device or setting. */
    public RdmaFailure(Stage stage, Cause cause, String description, String remedy) {
        this(stage, cause, description, remedy, null, null);
    }

    /** The same failure, on the named device. */
    public RdmaFailure onDevice(@Nullable String name) {
        return new RdmaFailure(stage, cause, description, remedy, name, setting, evidence);
    }

    /** The same failure, pointing at a setting. */
    public RdmaFailure about(String key) {
        return new RdmaFailure(stage, cause, description, remedy, device, key, evidence);
    }

    /** The same failure, with more evidence. */
    public RdmaFailure withEvidence(List<String> more) {
        return new RdmaFailure(
                stage,
                cause,
                description,
                remedy,
                device,
                setting,
                Stream.concat(evidence.stream(), more.stream()).toList());
    }

    /** All that is known, with no guess in it: the description, the cause, stage and device, and the evidence. */
    public String facts() {
        String where = device == null ? "" : " on " + device;
        String seen = evidence.isEmpty() ? "" : " Evidence: " + String.join(" ", evidence);
        return "%s [%s at %s%s]%s".formatted(description, cause, stage, where, seen);
    }

    @Override
    public String toString() {
        return facts() + (evidence.isEmpty() ? " " : " Advice: ") + remedy;
    }

    /** The steps in the life of an endpoint and its connections. */
    public enum Stage {
        /** Checking the settings. */
        CONFIGURE,
        /** Loading libibverbs and librdmacm. */
        LOAD_LIBRARY,
        /** Finding and opening an adapter. */
        OPEN_DEVICE,
        /** Taking a local address and port. */
        BIND,
        /** Finding the peer's address, and the local device that leads to it. */
        RESOLVE_ADDRESS,
        /** Finding the path through the fabric. */
        RESOLVE_ROUTE,
        /** Making a queue pair and its completion queue. */
        CREATE_QUEUE_PAIR,
        /** Pinning buffers or a region. */
        REGISTER_MEMORY,
        /** Waiting for the peer to accept, or joining a group. */
        CONNECT,
        /** Agreeing on version and limits, and proving the secret. */
        HANDSHAKE,
        /** Carrying messages. */
        TRANSFER,
        /** Ending on purpose. */
        CLOSE
    }

    /** The kinds of fault. */
    public enum Cause {
        /** A value is out of range, or does not fit the others or the device. */
        BAD_SETTING,
        /** The RDMA libraries are absent or too old. */
        LIBRARY_MISSING,
        /** The host has no adapter, or not the one that is asked for. */
        NO_DEVICE,
        /** An adapter is present, and this process cannot use it. */
        DEVICE_UNUSABLE,
        /** The adapter went away while in use. */
        DEVICE_REMOVED,
        /** The adapter's port is not active. */
        PORT_DOWN,
        /** Something else has the port number. */
        PORT_IN_USE,
        /** An address does not resolve, or does not suit this host or device. */
        BAD_ADDRESS,
        /** The kernel refused this process, or the peer's adapter an access to memory. */
        PERMISSION_DENIED,
        /** The limit on locked memory is too low. */
        LOCKED_MEMORY,
        /** This end or the peer has run out of memory, queues or descriptors. */
        OUT_OF_RESOURCES,
        /** No path leads to the peer or group. */
        UNREACHABLE,
        /** The host answered, and nothing listens on that port in that port space. */
        NO_LISTENER,
        /** One end did not admit the other. */
        REFUSED,
        /** The two ends differ in something that they must share, such as type, framing or version. */
        INCOMPATIBLE,
        /** Only one end has TLS. */
        TLS_MISMATCH,
        /** A certificate has expired, or is not valid yet. */
        CERTIFICATE_EXPIRED,
        /** One end does not trust the other's certificate. */
        CERTIFICATE_UNTRUSTED,
        /** The server's certificate is for another name. */
        CERTIFICATE_WRONG_NAME,
        /** The server needs a client certificate, and the client has none. */
        CERTIFICATE_MISSING,
        /** The TLS handshake failed for another reason, or a record was altered. */
        TLS_ERROR,
        /** A peer claimed the session or the instance id of another identity. */
        WRONG_IDENTITY,
        /** An answer did not come in time. */
        TIMEOUT,
        /** One end closed the connection. */
        PEER_CLOSED,
        /** A new run answers at the address of the old one. */
        PEER_RESTARTED,
        /** A queue pair failed, or could not be set up. */
        QUEUE_PAIR_ERROR,
        /** A completion queue failed or overran. */
        COMPLETION_QUEUE_ERROR,
        /** The peer sent what the wire format does not allow. */
        PROTOCOL_VIOLATION,
        /** An event loop is stuck, or this library has a bug. */
        INTERNAL
    }
}
