package dev.rdmaspring.transport.internal.tls;

import dev.rdmaspring.transport.SslSettings;
import dev.rdmaspring.transport.internal.link.Link;
import dev.rdmaspring.transport.internal.link.LinkHandler;
import dev.rdmaspring.transport.internal.loop.Loop;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayDeque;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Function;

/** The TLS links of one endpoint on one loop. They share their buffers, which are arrays because the JDK's ciphers are fastest on those. */
public final class TlsLinks {
    /** Each packet is one record, whose content may have a little under 16 KiB. */
    static final int MAX_PACKET = 16_320;

    /** The JDK reads records of up to twice the size that the standard allows. */
    static final int MAX_RECORD = 34 << 10;

    static final int READ_SIZE = 64 << 10;

    private static final int MAX_RUNNERS = Math.max(2, Runtime.getRuntime().availableProcessors() / 2);

    final Loop loop;
    final SslSettings settings;
    final ByteBuffer packetOut = ByteBuffer.allocate(MAX_PACKET).order(ByteOrder.LITTLE_ENDIAN);
    final ByteBuffer recordOut = ByteBuffer.allocate(MAX_RECORD);
    final ByteBuffer recordsIn = ByteBuffer.allocate(MAX_RECORD + READ_SIZE);
    final ByteBuffer packetIn = ByteBuffer.allocate(MAX_RECORD).order(ByteOrder.LITTLE_ENDIAN);

    private final Executor workers;

    /** At most one for each link that is not closed. */
    private final Queue<Runnable> steps = new ArrayDeque<>();

    private int runners;

    public TlsLinks(SslSettings settings, Loop loop, Executor workers) {
        this.settings = settings;
        this.loop = loop;
        this.workers = workers;
    }

    /** Wraps the link that the function dials with the handler that it is given. */
    public TlsLink dial(String host, int affinity, LinkHandler handler, Function<LinkHandler, Link> dialler) {
        String name = Objects.requireNonNullElse(settings.serverName(), host);
        TlsLink link = new TlsLink(this, new Handshake(settings, name, affinity), handler, plain -> {});
        link.wrap(dialler.apply(link));
        return link;
    }

    /**
     * Wraps a link that is not open yet. The result must be its handler.
     *
     * @param refuseInClear tells a peer that has no TLS why it is turned away
     */
    public TlsLink accept(Link plain, LinkHandler handler, Consumer<Link> refuseInClear) {
        TlsLink link = new TlsLink(this, new Handshake(settings, null, 0), handler, refuseInClear);
        link.wrap(plain);
        return link;
    }

    /** Runs a step of a handshake on a worker. A crowd of peers that connect at once gets only a few threads. */
    void offLoop(Runnable step) {
        steps.add(step);
        runNext();
    }

    void withdraw(Runnable step) {
        steps.remove(step);
    }

    private void runNext() {
        Runnable step = runners < MAX_RUNNERS ? steps.poll() : null;
        if (step != null) {
            workers.execute(() -> {
                try {
                    step.run();
                } finally {
                    loop.execute(() -> {
                        runners--;
                        runNext();
                    });
                }
            });
            runners++;
        }
    }
}
