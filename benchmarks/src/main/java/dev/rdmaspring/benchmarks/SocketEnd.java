package dev.rdmaspring.benchmarks;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.Map;

/** An end of a {@link Pair} that spins on a bare TCP socket: the least that a round trip can cost. */
public final class SocketEnd {
    private SocketEnd() {}

    public static void main(String[] args) throws IOException {
        InetSocketAddress address = new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(args[1]));
        ByteBuffer buffer = ByteBuffer.allocateDirect(Numbered.SIZE).order(ByteOrder.LITTLE_ENDIAN);
        if (args[0].equals("server")) {
            Tally tally = new Tally();
            ServerSocketChannel listener = ServerSocketChannel.open().bind(address);
            Thread echo = new Thread(() -> {
                try (SocketChannel socket = spinning(listener.accept())) {
                    while (read(socket, buffer)) {
                        tally.check(buffer);
                        socket.write(buffer);
                    }
                } catch (IOException e) {
                    throw new UncheckedIOException(e);
                }
            });
            echo.setDaemon(true);
            echo.start();
            Commands.serve(
                    Map.of("port", (double) listener.socket().getLocalPort()), Map.of("tally", unused -> tally.take()));
            return;
        }
        byte[] reply = new byte[Numbered.SIZE];
        try (SocketChannel socket = spinning(SocketChannel.open(address))) {
            Commands.serve(Map.of(), Map.of("roundTrip", new RoundTrips(request -> {
                try {
                    socket.write(buffer.clear().put(request).flip());
                    read(socket, buffer);
                    buffer.get(reply);
                    return reply;
                } catch (IOException e) {
                    throw new UncheckedIOException(e);
                }
            })::backToBack));
        }
    }

    private static SocketChannel spinning(SocketChannel socket) throws IOException {
        socket.setOption(StandardSocketOptions.TCP_NODELAY, true).configureBlocking(false);
        return socket;
    }

    private static boolean read(SocketChannel socket, ByteBuffer buffer) throws IOException {
        for (buffer.clear(); buffer.hasRemaining(); ) {
            if (socket.read(buffer) < 0) {
                return false;
            }
        }
        buffer.flip();
        return true;
    }
}
