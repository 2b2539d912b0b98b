package dev.rdmaspring.benchmarks;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.Map;
import java.util.function.Consumer;

/**
 * An end of a {@link Pair} with 1,000 bare TCP sockets and a few messages in flight on each. One thread spins on a
 * selector. The server answers each message with a byte, and both ends put all that they have for a socket in one write.
 */
public final class SocketCrowdEnd {
    private static final int CONNECTIONS = 1000;
    private static final int WINDOW_BYTES = Workload.TRICKLE_WINDOW * Numbered.SIZE;

    private final Selector selector = Selector.open();
    private final ByteBuffer out = newBuffer();
    private final Tally tally = new Tally();
    private long sent;
    private long ended;
    private boolean sending;

    private SocketCrowdEnd() throws IOException {}

    public static void main(String[] args) throws IOException {
        InetSocketAddress address = new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(args[1]));
        SocketCrowdEnd end = new SocketCrowdEnd();
        if (args[0].equals("server")) {
            ServerSocketChannel listener = ServerSocketChannel.open().bind(address, CONNECTIONS);
            Thread server = new Thread(() -> end.serve(listener));
            server.setDaemon(true);
            server.start();
            Commands.serve(
                    Map.of("port", (double) listener.socket().getLocalPort()),
                    Map.of("tally", unused -> end.tally.take()));
        } else {
            for (int i = 0; i < CONNECTIONS; i++) {
                end.register(SocketChannel.open(address));
            }
            Commands.serve(Map.of(), Map.of("trickle", end::trickle));
        }
    }

    private static ByteBuffer newBuffer() {
        return ByteBuffer.allocateDirect(WINDOW_BYTES).order(ByteOrder.LITTLE_ENDIAN);
    }

    private void register(SocketChannel socket) throws IOException {
        socket.setOption(StandardSocketOptions.TCP_NODELAY, true)
                .configureBlocking(false)
                .register(selector, SelectionKey.OP_READ, newBuffer());
    }

    private void serve(ServerSocketChannel listener) {
        try {
            for (int i = 0; i < CONNECTIONS; i++) {
                register(listener.accept());
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        while (!selector.keys().isEmpty()) {
            poll(this::answer);
        }
    }

    private void answer(SelectionKey key) {
        ByteBuffer in = read(key);
        int length = in.limit();
        int count = length / Numbered.SIZE;
        for (int i = 0; i < count; i++) {
            tally.checkInAnyOrder(in.limit((i + 1) * Numbered.SIZE).position(i * Numbered.SIZE));
        }
        in.limit(length).position(count * Numbered.SIZE).compact();
        write(key, out.clear().limit(count));
    }

    private Map<String, Double> trickle(long seconds) {
        sent = 0;
        ended = 0;
        long start = System.nanoTime();
        selector.keys().forEach(key -> send(key, Workload.TRICKLE_WINDOW));
        while (ended < sent) {
            sending = System.nanoTime() - start < SECONDS.toNanos(seconds);
            poll(this::replace);
        }
        return Map.of("messages", (double) ended, "rate", ended * 1e9 / (System.nanoTime() - start));
    }

    private void replace(SelectionKey key) {
        ByteBuffer in = read(key);
        int count = in.remaining();
        in.clear();
        ended += count;
        if (sending) {
            send(key, count);
        }
    }

    private void send(SelectionKey key, int count) {
        out.clear();
        for (int i = 0; i < count; i++) {
            Numbered.fill(out.position(i * Numbered.SIZE), sent++);
        }
        write(key, out.position(0).limit(count * Numbered.SIZE));
    }

    private void poll(Consumer<SelectionKey> readable) {
        try {
            selector.selectNow(readable);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The socket's own buffer, with what has arrived. */
    private static ByteBuffer read(SelectionKey key) {
        ByteBuffer in = (ByteBuffer) key.attachment();
        try {
            if (((SocketChannel) key.channel()).read(in) < 0) {
                key.cancel();
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return in.flip();
    }

    /** A socket always has room for one window. */
    private static void write(SelectionKey key, ByteBuffer bytes) {
        try {
            while (bytes.hasRemaining()) {
                ((SocketChannel) key.channel()).write(bytes);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
