package dev.rdmaspring.benchmarks;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ByteChannel;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** An end of a {@link Pair} that moves arrays of 1 MiB over a bare, blocking TCP socket. The server reads each into a new array. It takes {@link Tls#OPTION}. */
public final class SocketStreamEnd {
    private static final int MIB = 1 << 20;

    private SocketStreamEnd() {}

    public static void main(String[] args) throws IOException {
        InetSocketAddress address = new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(args[1]));
        Tls tls = Tls.of(args);
        if (args[0].equals("server")) {
            Tally tally = new Tally();
            ServerSocketChannel listener = ServerSocketChannel.open().bind(address);
            Thread server = new Thread(() -> serve(listener, tls, tally));
            server.setDaemon(true);
            server.start();
            Commands.serve(
                    Map.of("port", (double) listener.socket().getLocalPort()), Map.of("tally", unused -> tally.take()));
            return;
        }
        try (ByteChannel socket = secure(SocketChannel.open(address), tls, true)) {
            Commands.serve(Map.of(), Map.of("arrays", seconds -> stream(socket, seconds)));
        }
    }

    private static ByteChannel secure(SocketChannel socket, @Nullable Tls tls, boolean client) throws IOException {
        return tls == null ? socket : SslChannel.open(socket, tls, client);
    }

    /** An array that starts with -1 ends a stream, and is answered with a byte. */
    private static void serve(ServerSocketChannel listener, @Nullable Tls tls, Tally tally) {
        try (ByteChannel socket = secure(listener.accept(), tls, false)) {
            while (true) {
                ByteBuffer payload = Numbered.view(new byte[MIB]);
                while (payload.hasRemaining()) {
                    if (socket.read(payload) < 0) {
                        return;
                    }
                }
                if (payload.getLong(0) == -1) {
                    socket.write(ByteBuffer.allocate(1));
                } else {
                    tally.check(payload.flip());
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The rate is in MiB a second. */
    private static Map<String, Double> stream(ByteChannel socket, long seconds) {
        ByteBuffer payload = Numbered.view(new byte[MIB]);
        long start = System.nanoTime();
        long sent = 0;
        try {
            while (System.nanoTime() - start < TimeUnit.SECONDS.toNanos(seconds)) {
                Numbered.fillPages(payload.clear(), sent++);
                socket.write(payload);
            }
            socket.write(payload.clear().putLong(0, -1));
            socket.read(ByteBuffer.allocate(1));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return Map.of("messages", (double) sent, "rate", sent * 1e9 / (System.nanoTime() - start));
    }
}
