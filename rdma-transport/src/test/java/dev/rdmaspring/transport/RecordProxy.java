package dev.rdmaspring.transport;

import java.io.DataInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;

/** Relays TLS records on loopback, and spoils one of the client's in each of the first few connections. */
final class RecordProxy implements AutoCloseable {
    enum Fault {
        ALTERED,
        REPLAYED,
        LEFT_OUT,
        CUT
    }

    private static final int HEADER_SIZE = 5;

    final AtomicInteger faultsLeft = new AtomicInteger(3);

    private final ServerSocket port = new ServerSocket();
    private final ExecutorService threads = Executors.newCachedThreadPool();

    RecordProxy(InetSocketAddress target, Fault fault) throws IOException {
        port.bind(LoopbackRig.ANY_PORT);
        threads.execute(() -> {
            while (!port.isClosed()) {
                try (Socket client = port.accept();
                        Socket server = new Socket(target.getAddress(), target.getPort())) {
                    client.setTcpNoDelay(true);
                    server.setTcpNoDelay(true);
                    threads.execute(() -> copy(server, client));
                    relay(new DataInputStream(client.getInputStream()), server.getOutputStream(), fault);
                } catch (IOException e) {
                    // An end or the port has closed.
                }
            }
        });
    }

    private void relay(DataInputStream from, OutputStream to, Fault fault) throws IOException {
        for (int number = 0; ; number++) {
            byte[] record = new byte[HEADER_SIZE];
            from.readFully(record);
            record = Arrays.copyOf(record, HEADER_SIZE + ByteBuffer.wrap(record).getChar(3));
            from.readFully(record, HEADER_SIZE, record.length - HEADER_SIZE);
            if (number != 20 || faultsLeft.getAndDecrement() <= 0) {
                to.write(record);
                continue;
            }
            switch (fault) {
                case ALTERED -> {
                    record[record.length / 2] ^= 1;
                    to.write(record);
                }
                case REPLAYED -> {
                    to.write(record);
                    to.write(record);
                }
                case CUT -> to.write(record, 0, record.length - 3);
                case LEFT_OUT -> {}
            }
        }
    }

    private static void copy(Socket from, Socket to) {
        try (to) {
            from.getInputStream().transferTo(to.getOutputStream());
        } catch (IOException e) {
            // The other direction has ended the connection.
        }
    }

    InetSocketAddress address() {
        return (InetSocketAddress) port.getLocalSocketAddress();
    }

    @Override
    public void close() throws IOException {
        port.close();
        threads.shutdown();
    }
}
