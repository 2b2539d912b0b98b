package dev.rdmaspring.transport;

/** What carries an endpoint's messages. */
public enum Provider {
    /** Verbs when the host has an RDMA device, otherwise sockets. Peers on the same host use {@link #SHM}. */
    AUTO,
    /** The host's RDMA devices, through libibverbs and librdmacm. */
    VERBS,
    /** Ordinary sockets, on any operating system. */
    SOCKET,
    /** An RDMA fabric in this JVM's memory, for tests. */
    SIMULATED,

    /** Memory that two processes of one host share. It cannot be asked for: under {@code AUTO} a connection moves to it where it can. */
    SHM
}
