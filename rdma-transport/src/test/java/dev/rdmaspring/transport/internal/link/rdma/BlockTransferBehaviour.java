package dev.rdmaspring.transport.internal.link.rdma;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.transport.internal.buffer.Block;
import dev.rdmaspring.transport.internal.buffer.BufferPool;
import dev.rdmaspring.transport.internal.link.Link;
import dev.rdmaspring.transport.internal.link.LinkEnd;
import dev.rdmaspring.transport.internal.link.LinkRig;
import dev.rdmaspring.transport.internal.link.LinkRig.Pair;
import dev.rdmaspring.transport.internal.link.Window;
import dev.rdmaspring.transport.internal.verbs.VerbsFixture;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** {@link Link#attach}, {@link Link#expose} and {@link Link#read}, on every implementation of the verbs. No test may leak. */
public abstract class BlockTransferBehaviour {
    protected VerbsFixture fixture;
    protected LinkRig rig;
    protected BufferPool pool;

    private final List<Block> taken = new ArrayList<>();

    protected abstract VerbsFixture createFixture();

    @BeforeEach
    final void openRig() {
        fixture = createFixture();
        rig = RdmaLinkBehaviour.rigOn(fixture);
        pool = new BufferPool(fixture::now);
    }

    @AfterEach
    final void closeRig() {
        rig.close();
        releaseBlocks();
        assertThat(pool.usedBytes()).as("bytes that links still hold").isZero();
        assertThat(fixture.liveObjects()).isEmpty();
    }

    @Test
    void smallPacketIsGatheredWithoutPinningOrHoldingItsBlock() {
        Pair pair = rig.connect();
        long pinned = clientPinned();
        Block block = filled(100);

        byte[] sent = sendGathered(pair.client(), block, 3, 20, 0, 10, 2);

        assertThat(block.isShared()).isFalse();
        block.memory.put(0, new byte[100]);
        rig.runUntil(() -> !pair.server().received.isEmpty());
        assertThat(pair.server().received).containsExactly(sent);
        assertThat(clientPinned()).isEqualTo(pinned);
    }

    @Test
    void largePacketHoldsItsBlockUntilItCompletesEvenOnAnIdleLink() {
        Pair pair = rig.connect();
        Block block = filled(16_000);

        byte[] sent = sendGathered(pair.client(), block, 0, 10, 5, 9000, 7, 3000, 1);

        assertThat(block.isShared()).isTrue();
        rig.runUntil(() -> !block.isShared() && !pair.server().received.isEmpty());
        assertThat(pair.server().received).containsExactly(sent);
    }

    @Test
    void gatheredPacketsOfEverySizeArriveWholeAndInOrder() {
        Pair pair = rig.connect();
        Block block = filled(16_000);
        Random random = new Random(1);
        List<byte[]> sent = new ArrayList<>();

        for (int i = 0; i < 200; i++) {
            rig.runUntil(() -> pair.client().link.claim() != null);
            int most = 4000 >> (i % 8);
            sent.add(sendGathered(
                    pair.client(),
                    block,
                    random.nextInt(3),
                    1 + random.nextInt(most),
                    random.nextInt(most),
                    1 + random.nextInt(most),
                    random.nextInt(3)));
        }

        rig.runUntil(() -> pair.server().received.size() == sent.size() && !block.isShared());
        LinkRig.assertSame(pair.server().received, sent);
    }

    @Test
    void attachingIsRefusedOnceTheEntriesAreUsedUpAndANewClaimDropsTheRanges() {
        Pair pair = rig.connect();
        Link link = pair.client().link;
        Block block = filled(1000);
        int start = link.claim().position();

        List<Boolean> answers = IntStream.range(0, 5)
                .mapToObj(i -> link.attach(start + 400 * i, block, 0, 300))
                .toList();
        pair.client().send(new byte[] {5});

        assertThat(answers).containsExactly(true, true, true, false, false);
        assertThat(block.isShared()).isFalse();
        rig.runUntil(() -> !pair.server().received.isEmpty());
        assertThat(pair.server().received).containsExactly(new byte[] {5});
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 65_536, (6 << 20) + 17})
    void readCopiesTheRangeAndReleasesTheWindowAheadOfLaterPackets(int length) {
        Pair pair = rig.connect();
        Block source = filled(length + 9);
        Block target = block(length + 3);
        pair.server().onRead = token -> pair.server().send(new byte[1]);

        Window window = announce(pair, source, 9, length);
        pair.client().onPacket = packet -> assertThat(pair.client().released).containsExactly(window);
        assertThat(source.isShared()).isTrue();
        assertThat(pair.server().link.read(target, 3, length, window.address(), window.key(), 42))
                .isTrue();

        rig.runUntil(() -> !pair.client().received.isEmpty());
        assertThat(pair.server().reads).containsExactly(42L);
        assertThat(target.memory.slice(3, length).mismatch(source.memory.slice(9, length)))
                .isNegative();
        assertThat(source.isShared() || target.isShared()).isFalse();
        window.revoke();
        rig.exchange(pair, 3, 100);
    }

    @ParameterizedTest
    @ValueSource(ints = {4, 32})
    void farMoreTransfersThanSlotsOrCreditsGoBothWaysAtOnce(int buffers) {
        rig.clientSettings.bufferCount(buffers);
        rig.serverSettings.bufferCount(buffers);
        Pair pair = rig.connect();
        int count = 150;
        Block source = filled(count * 100);
        Map<LinkEnd, Block> targets = Map.of(pair.client(), block(count * 100), pair.server(), block(count * 100));

        // Twice, so that the windows are bound again.
        for (int round = 1; round <= 2; round++) {
            for (LinkEnd end : List.of(pair.client(), pair.server())) {
                Block target = targets.get(end);
                target.memory.put(0, new byte[count * 100]);
                end.onPacket = packet -> {
                    ByteBuffer in = ByteBuffer.wrap(packet);
                    assertThat(end.link.read(target, in.getInt(), 100, in.getLong(), in.getInt(), 0))
                            .isTrue();
                };
                for (int at = 0; at < count * 100; at += 100) {
                    Window window = end.link.expose(source, at, 100);
                    end.unsent.add(ByteBuffer.allocate(16)
                            .putInt(at)
                            .putLong(window.address())
                            .putInt(window.key())
                            .array());
                }
                end.onWritable();
            }
            int expected = round * count;
            rig.runUntil(() -> pair.client().released.size() == expected
                    && pair.server().released.size() == expected);
            targets.values()
                    .forEach(target -> assertThat(target.memory.slice(0, count * 100))
                            .isEqualTo(source.memory.slice(0, count * 100)));
        }
    }

    @ParameterizedTest
    @CsvSource({"-1, 100", "1, 100", "0, 101"})
    void keyReachesNothingOutsideItsRange(int shift, int length) {
        Pair pair = rig.connect();
        Window window = announce(pair, filled(1000), 200, 100);

        assertReadIsRefused(pair.server(), window.address() + shift, window.key(), length);
    }

    @Test
    void keyWorksThroughNoOtherLink() {
        Pair pair = rig.connect();
        Pair other = rig.connect();
        Window window = announce(pair, filled(100), 0, 100);

        assertReadIsRefused(other.server(), window.address(), window.key(), 100);

        transfer(pair, window, block(100), 100);
    }

    @Test
    void keyEndsWithItsReleaseThoughItsWindowIsBoundAgain() {
        Pair pair = rig.connect();
        Block source = filled(100);
        Window first = announce(pair, source, 0, 100);
        transfer(pair, first, block(100), 100);

        announce(pair, source, 0, 100);

        assertReadIsRefused(pair.server(), first.address(), first.key(), 100);
    }

    @Test
    void revokedKeyReachesNothingThoughTheSameRangeIsExposedAgain() {
        Pair pair = rig.connect();
        Block source = filled(100);
        Window window = announce(pair, source, 0, 100);

        window.revoke();

        assertThat(source.isShared()).isFalse();
        announce(pair, source, 0, 100);
        assertReadIsRefused(pair.server(), window.address(), window.key(), 100);
        assertThat(pair.server().failure.description()).contains("withdrawn");
        rig.failureOf(pair.client());
        assertThat(pair.client().released).isEmpty();
    }

    @Test
    void closingRevokesEveryWindowAtOnce() {
        Pair pair = rig.connect();
        Block source = filled(100);
        Window window = announce(pair, source, 0, 100);
        pair.client().send(new byte[1]);

        pair.client().close();

        assertThat(rig.clientLinks.isLingering()).isTrue();
        assertThat(source.isShared()).isFalse();
        assertReadIsRefused(pair.server(), window.address(), window.key(), 100);
    }

    @Test
    void readerThatClosesInMidTransferKeepsItsBlockUntilItsQueuePairIsGone() {
        Pair pair = rig.connect();
        Block source = filled(6 << 20);
        Block target = block(6 << 20);
        Window window = announce(pair, source, 0, 6 << 20);
        pair.server().link.read(target, 0, 6 << 20, window.address(), window.key(), 0);

        pair.server().close();

        assertThat(target.isShared()).isTrue();
        rig.failureOf(pair.client());
        assertThat(source.isShared()).isFalse();
        assertThat(pair.client().released).isEmpty();
        rig.runUntil(() -> !target.isShared());
    }

    protected final long clientPinned() {
        return rig.clientFabric.deviceStatus(fixture.client().device()).pinnedBytes();
    }

    /** A block of zeros, which the test holds until it ends. */
    protected final Block block(int size) {
        Block block = pool.take(size);
        taken.add(block);
        return block;
    }

    protected final Block filled(int size) {
        Block block = block(size);
        byte[] noise = new byte[Math.min(size, 65_521)];
        new Random(size).nextBytes(noise);
        for (int at = 0; at < size; at += noise.length) {
            block.memory.put(at, noise, 0, Math.min(noise.length, size - at));
        }
        return block;
    }

    protected final void releaseBlocks() {
        taken.forEach(Block::release);
        taken.clear();
    }

    /** Exposes a range at the client, and waits until the server could know of it. */
    protected final Window announce(Pair pair, Block source, int offset, int length) {
        Window window = pair.client().link.expose(source, offset, length);
        assertThat(window).isNotNull();
        int expected = pair.server().received.size() + 1;
        pair.client().send(new byte[1]);
        rig.runUntil(() -> pair.server().received.size() == expected);
        return window;
    }

    protected final void transfer(Pair pair, Window window, Block target, int length) {
        assertThat(pair.server().link.read(target, 0, length, window.address(), window.key(), 0))
                .isTrue();
        rig.runUntil(() -> pair.client().released.contains(window));
    }

    /** Sends a packet of parts with these lengths, written and attached in turn, and returns its bytes. */
    protected static byte[] sendGathered(LinkEnd end, Block block, int... lengths) {
        ByteBuffer packet = end.link.claim();
        ByteBuffer expected = ByteBuffer.allocate(IntStream.of(lengths).sum());
        for (int i = 0; i < lengths.length; i++) {
            if (i % 2 == 0) {
                packet.put(block.memory.slice(i, lengths[i]));
            } else {
                assertThat(end.link.attach(packet.position(), block, i, lengths[i]))
                        .isTrue();
                packet.position(packet.position() + lengths[i]);
            }
            expected.put(block.memory.slice(i, lengths[i]));
        }
        end.link.commit();
        end.link.flush();
        return expected.array();
    }

    private void assertReadIsRefused(LinkEnd reader, long address, int key, int length) {
        Block target = block(length);
        target.memory.put(0, new byte[length]);
        int readsBefore = reader.reads.size();

        assertThat(reader.link.read(target, 0, length, address, key, 0)).isTrue();

        rig.failureOf(reader);
        assertThat(reader.reads).hasSize(readsBefore);
        assertThat(target.memory.slice(0, length)).isEqualTo(ByteBuffer.allocate(length));
    }
}
