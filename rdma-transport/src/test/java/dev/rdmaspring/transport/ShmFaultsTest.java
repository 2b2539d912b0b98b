package dev.rdmaspring.transport;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.transport.faults.ChildJvm;
import dev.rdmaspring.transport.faults.Lab;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A peer that dies, freezes or damages the memory that it shares. */
class ShmFaultsTest extends ShmRig {
    private static final int SIZE = 700_000;

    private final CompletableFuture<FileChannel> segment = new CompletableFuture<>();
    private final AtomicInteger arrived = new AtomicInteger();
    private final List<Integer> torn = new CopyOnWriteArrayList<>();

    /** A peer that writes messages, larger than a ring, until it is ended. Each holds its number in every byte. */
    public static void main(String[] arguments) {
        ShmHost host = new ShmHost();
        host.folder = Path.of(arguments[0]);
        RdmaEndpoint endpoint = host.create(TransportSettings.builder().build(), false)
                .endpoint(EndpointSettings.builder("writer")
                        .connect(List.of(new InetSocketAddress(
                                InetAddress.getLoopbackAddress(), Integer.parseInt(arguments[1]))))
                        .build());
        endpoint.start();
        ArrayDeque<CompletableFuture<?>> inFlight = new ArrayDeque<>();
        for (int number = 0; ; number++) {
            inFlight.add(endpoint.send(RdmaCall.send("take"), filled(number), reply -> null));
            if (inFlight.size() == 8) {
                inFlight.remove().join();
            }
        }
    }

    private static byte[] filled(int number) {
        byte[] payload = new byte[SIZE];
        Arrays.fill(payload, (byte) number);
        return payload;
    }

    private ChildJvm startWriter() throws IOException {
        serverSettings.peerTimeout(Duration.ofSeconds(1));
        listen("take", delivery -> {
            if (!Arrays.equals(delivery.payloadBytes(), filled(arrived.getAndIncrement()))) {
                torn.add(arrived.get());
            }
        });
        startServer(0);
        return new ChildJvm(
                List.of(),
                ShmFaultsTest.class,
                host.folder.toString(),
                "" + server.localAddress().getPort());
    }

    private void awaitMessagesInSharedMemory() {
        int before = arrived.get();
        until(() -> arrived.get() > before + 50 && server.counters().connections(Provider.SHM) == 1);
    }

    @Test
    void aWriterThatIsFrozenResumesAndOneThatIsKilledLeavesNothing() throws IOException {
        try (ChildJvm writer = startWriter()) {
            awaitMessagesInSharedMemory();
            try (Lab.Fault unused = writer.frozen()) {
                until(() -> server.counters().connections(Provider.SHM) == 0);
                assertThat(server.status().lastFailure().setting()).isEqualTo("peer-timeout");
            }
            awaitMessagesInSharedMemory();
        }
        until(() -> server.counters().connections(Provider.SHM) == 0);
        host.assertNothingLeft();
        assertThat(torn).isEmpty();
    }

    /** Opens the next segment while it still has a name. */
    private void startWithSegment() {
        host.beforePacket = () -> host.files().forEach(file -> {
            try {
                assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(file)))
                        .isEqualTo("rw-------");
                segment.complete(FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        });
        listenWithEcho();
        start();
        assertThat(request("echo", "before").join()).isEqualTo("before");
    }

    private void assertGoesOnWithoutSharedMemory() {
        until(() -> Stream.of(client, server).allMatch(end -> connectionOf(end).whyNotShared() != null));
        assertStays("damaged", client, server);
        host.assertNothingLeft();
    }

    @Test
    void rubbishClosesTheLinkAndTheSessionGoesOn() throws IOException {
        startWithSegment();
        try (FileChannel file = segment.join()) {
            byte[] rubbish = new byte[(int) file.size()];
            new Random(1).nextBytes(rubbish);
            // The nonce is spared, so that the rings must give it away. Packets may cover the rubbish before it is
            // read.
            while (connectionOf(client).whyNotShared() == null) {
                file.write(ByteBuffer.wrap(rubbish, 0, rubbish.length - 4096), 0);
                assertThat(request("echo", "after").join()).isEqualTo("after");
            }
        }
        assertGoesOnWithoutSharedMemory();
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 4096, 300_000})
    void aFileThatIsShortenedClosesTheLinkAndTheSessionGoesOn(int length) throws IOException {
        startWithSegment();
        try (FileChannel file = segment.join()) {
            file.truncate(length);
        }
        assertThat(request("echo", "after").join()).isEqualTo("after");
        assertGoesOnWithoutSharedMemory();
    }

    @ParameterizedTest
    @ValueSource(ints = {64, SIZE})
    void aFileThatIsShortenedInMidPacketEndsEveryCallAndIsNamed(int size) throws IOException {
        listen("take", delivery -> arrived.incrementAndGet());
        startWithSegment();
        CompletableFuture<Void> sending = inThread(() -> {
            while (client.recentFailures().isEmpty() && server.recentFailures().isEmpty()) {
                Stream.generate(() -> client.send(RdmaCall.send("take"), new byte[size], reply -> null)
                                .handle((result, failure) -> 0))
                        .limit(8)
                        .toList()
                        .forEach(CompletableFuture::join);
            }
        });
        until(() -> arrived.get() > 50);
        try (FileChannel file = segment.join()) {
            file.truncate(0);
        }

        assertThat(sending).succeedsWithin(Duration.ofSeconds(20));
        until(() ->
                request("echo", "").handle((result, failure) -> failure == null).join());
        assertThat(Stream.of(client, server)
                        .flatMap(end -> end.recentFailures().stream())
                        .map(RecentFailure::failure))
                .anyMatch(failure -> failure.description().contains("shortened"))
                .noneMatch(failure -> failure.cause() == RdmaFailure.Cause.INTERNAL);
    }

    @Test
    void theSegmentIsLaidOutAsTheWireFormatSays() throws IOException {
        startWithSegment();
        try (FileChannel file = segment.join()) {
            assertThat(file.size()).isEqualTo(1_187_840);
            ByteBuffer bytes = ByteBuffer.allocate((int) file.size()).order(ByteOrder.LITTLE_ENDIAN);
            file.read(bytes, 0);
            for (int ring : new int[] {4096, 593_920}) {
                int second = ring + (8 + bytes.getInt(ring) + 63) / 64 * 64;
                assertThat(List.of(bytes.getInt(ring + 4), bytes.getInt(second + 4)))
                        .containsExactly(1, 2);
            }
        }
    }
}
