package dev.rdmaspring.benchmarks;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/** An end of a {@link Pair} that sends a file with {@code transferTo} over a bare TCP socket. */
public final class SocketFileEnd {
    private SocketFileEnd() {}

    public static void main(String[] args) throws IOException {
        InetSocketAddress address = new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(args[1]));
        Path file = NumberedFile.in(args);
        if (args[0].equals("server")) {
            Tally tally = new Tally();
            ServerSocketChannel listener = ServerSocketChannel.open().bind(address);
            Thread server = new Thread(() -> serve(listener, file, tally));
            server.setDaemon(true);
            server.start();
            Commands.serve(
                    Map.of("port", (double) listener.socket().getLocalPort()), Map.of("tally", unused -> tally.take()));
            return;
        }
        try (SocketChannel socket = SocketChannel.open(address)) {
            Commands.serve(
                    Map.of(), Map.of("file", unused -> NumberedFile.time(file, mebibytes -> send(file, socket))));
        }
    }

    /** A byte announces the file, and another answers it. */
    private static void serve(ServerSocketChannel listener, Path file, Tally tally) {
        try (SocketChannel socket = listener.accept()) {
            InputStream in = Channels.newInputStream(socket);
            while (in.read() >= 0) {
                NumberedFile.check(in, Files.size(file) >> 20, tally);
                socket.write(ByteBuffer.allocate(1));
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static void send(Path file, SocketChannel socket) {
        try (FileChannel content = FileChannel.open(file)) {
            socket.write(ByteBuffer.allocate(1));
            for (long sent = 0; sent < content.size(); ) {
                sent += content.transferTo(sent, content.size() - sent, socket);
            }
            socket.read(ByteBuffer.allocate(1));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
