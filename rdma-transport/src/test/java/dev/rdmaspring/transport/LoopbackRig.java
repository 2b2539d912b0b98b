package dev.rdmaspring.transport;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.concurrent.CompletableFuture;

/** A rig on sockets. */
abstract class LoopbackRig extends MessagingRig {
    static final InetSocketAddress ANY_PORT = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);

    /** A further transport, which is closed after the test. */
    RdmaTransport transport(Provider provider) {
        RdmaTransport transport = RdmaTransport.create(
                TransportSettings.builder().provider(provider).build());
        transports.add(transport);
        return transport;
    }

    static CompletableFuture<Void> inThread(Runnable task) {
        return CompletableFuture.runAsync(task, runnable -> new Thread(runnable).start());
    }
}
