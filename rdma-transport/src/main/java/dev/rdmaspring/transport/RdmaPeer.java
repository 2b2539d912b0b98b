package dev.rdmaspring.transport;

import java.net.InetSocketAddress;

/** One run of a remote endpoint. It outlives any one connection. Thread-safe. */
public interface RdmaPeer {

    /** The peer's own name for itself. It lasts across restarts if the peer listens on a fixed port or sets it. */
    String instanceId();

    /** The remote address of the current or latest connection. */
    InetSocketAddress address();

    /** Whether a connection is up now. A sender of datagrams has none. */
    boolean isConnected();

    /** What a raw peer sent while connecting, padded with zeros by the fabric. Empty for any other peer. */
    default byte[] privateData() {
        return new byte[0];
    }
}
