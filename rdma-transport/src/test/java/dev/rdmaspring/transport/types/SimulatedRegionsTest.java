package dev.rdmaspring.transport.types;

import static dev.rdmaspring.transport.types.Ground.at;
import static dev.rdmaspring.transport.types.Ground.failureOf;
import static dev.rdmaspring.transport.types.Ground.until;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.rdmaspring.transport.Framing;
import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.RdmaBuffer;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaSendException;
import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.RemoteRegion;
import dev.rdmaspring.transport.internal.buffer.BufferPool;
import dev.rdmaspring.transport.internal.verbs.Errno;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class SimulatedRegionsTest extends RegionsBehaviour {
    private final Ground.Simulated fabric;

    SimulatedRegionsTest() {
        super(new Ground.Simulated());
        fabric = (Ground.Simulated) ground;
    }

    @Test
    void handleOutlivesABrokenLinkAndRepeatsNothing() {
        RemoteRegion board = lookUp("board");
        board.fetchAndAdd(0, 1).join();
        fabric.farDevice.blackhole(true);
        long posted = fabric.network.sends();
        CompletableFuture<Long> lost = board.fetchAndAdd(0, 100);
        until(() -> fabric.network.sends() > posted);

        fabric.nearDevice.failQueuePairs();
        failureOf(lost, Outcome.UNKNOWN, Reason.PEER_LOST);
        fabric.farDevice.blackhole(false);

        assertThat(board.fetchAndAdd(0, 1).join()).isEqualTo(1);
    }

    @Test
    void regionsQueuePairTakesNoConnectionWithoutItsToken() {
        lookUp("board").read(0, 1).join();
        // With an invitation pending, only the token decides.
        fabric.nearHost.failNext("rdma_connect", Errno.EINVAL);
        failureOf(lookUp("board").read(0, 1), Outcome.NOT_SENT, Reason.NO_PEER);

        // Simulated ports are handed out in turn, so one of these is the region's.
        List<RdmaEndpoint> strangers = IntStream.rangeClosed(1, 4)
                .mapToObj(i -> at(ground.far, owner.localAddress().getPort() + i))
                .map(port -> ground.start(
                        ground.dialling(QpType.RC, port).framing(Framing.RAW).privateData(new byte[16]), null))
                .toList();

        until(() -> strangers.stream()
                .anyMatch(stranger ->
                        String.valueOf(stranger.status().lastFailure()).contains("status 28")));
        assertThat(strangers).allMatch(stranger -> stranger.peers().isEmpty());
    }

    @Test
    void closedBufferIsHeldUntilItsTransferHasEnded() {
        RemoteRegion board = lookUp("board");
        board.read(0, 1).join();
        BufferPool pool = new BufferPool(System::nanoTime);
        fabric.farDevice.blackhole(true);
        CompletableFuture<Void> read;
        try (RdmaBuffer buffer = bufferOf(pool, 4096)) {
            read = board.read(0, buffer, 0, 4096);
        }
        assertThat(pool.usedBytes()).isEqualTo(4096);

        board.close();

        assertThatThrownBy(read::join).hasCauseInstanceOf(RdmaSendException.class);
        assertThat(pool.usedBytes()).isZero();
    }

    @Test
    void slabIsRegisteredOnceAndUntilThePoolDropsIt() {
        RemoteRegion board = lookUp("board");
        board.read(0, 1).join();
        int before = fabric.network.liveObjects().get("memory region");
        AtomicLong clock = new AtomicLong();
        BufferPool pool = new BufferPool(clock::get);

        try (RdmaBuffer first = bufferOf(pool, 64);
                RdmaBuffer second = bufferOf(pool, 64)) {
            board.read(0, first, 0, 64).join();
            board.write(0, second, 0, 64).join();
        }
        assertThat(fabric.network.liveObjects().get("memory region")).isEqualTo(before + 1);

        while (pool.pooledBytes() > 0 && clock.addAndGet(1_000_000_000) < 60_000_000_000L) {
            pool.trim();
        }
        await().atMost(Duration.ofSeconds(5))
                .until(() -> fabric.network.liveObjects().get("memory region") == before);
    }

    @Test
    void ownerThatCannotPinSaysWhy() {
        RemoteRegion board = lookUp("board");
        fabric.farHost.lockedMemoryLimit(1 << 20);

        assertThat(failureOf(board.read(0, 1), Outcome.NOT_SENT, Reason.NO_PEER))
                .hasMessageContaining("Cannot lock 1024 KiB for a region");
        assertThat(owner.status().lastFailure().setting()).isEqualTo("regions.board.size");
    }

    @Test
    void copiesThatWaitAreBoundedByMaxPending() {
        RemoteRegion board = withRoomForTwoCopies().regions().lookUp("board").join();
        fabric.farDevice.blackhole(true);

        List<CompletableFuture<Void>> writes = Stream.generate(() -> board.write(0, new byte[1 << 20]))
                .limit(3)
                .toList();

        failureOf(writes.get(2), Outcome.NOT_SENT, Reason.BACK_PRESSURE);
        assertThat(writes.get(0)).isNotDone();
    }

    @Test
    void peerThatIsNoLongerAdmittedLosesItsQueuePair() {
        RdmaEndpoint impatient = ground.start(
                ground.listening(QpType.RC)
                        .regions(List.of(BOARD))
                        .peerTimeout(Duration.ofMillis(200))
                        .resumeWindow(Duration.ZERO),
                null);
        RdmaEndpoint guest = ground.start(ground.dialling(QpType.RC, impatient.localAddress()), null);
        guest.regions().lookUp("board").join().read(0, 1).join();
        user.close();
        until(() -> fabric.network.liveObjects().get("queue pair") == 4);

        fabric.nearDevice.blackhole(true);

        until(() -> impatient.peers().isEmpty());
        // The guest has heard nothing, so both of its own are left.
        until(() -> fabric.network.liveObjects().get("queue pair") == 2);
    }
}
