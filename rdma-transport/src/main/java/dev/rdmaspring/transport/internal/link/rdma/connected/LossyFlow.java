package dev.rdmaspring.transport.internal.link.rdma.connected;

import dev.rdmaspring.transport.internal.link.rdma.device.QueuePairResources;
import dev.rdmaspring.transport.internal.loop.Loop;
import dev.rdmaspring.transport.internal.loop.Timer;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * The flow of an unreliable link. Credits are a running limit on packet numbers, so a lost packet takes none away, and
 * a sender that runs out asks again. Packets that must arrive are kept, and resent from the oldest until they have.
 */
final class LossyFlow extends Flow {
    static final int HEADER = 16;

    private static final int LIMIT = 4;
    private static final int SEQUENCE = 8;
    private static final int ACK = 10;
    private static final int KIND = 12;

    private static final byte LOSSY = 0;
    private static final byte RELIABLE = 1;
    private static final byte BARE = 2;
    private static final byte PROBE = 3;

    private static final int WINDOW = 16;
    private static final long ACK_DELAY_NANOS = 2_000_000;
    private static final long FIRST_RETRY_NANOS = 10_000_000;
    private static final long LONGEST_RETRY_NANOS = 160_000_000;

    private final Loop loop;
    private final Runnable onDue;
    private final Timer retry = Timer.of(this::onRetry);
    private final Timer ackDelay = Timer.of(this::onAckDelayOver);
    private final byte[][] copies = new byte[WINDOW][0];
    private final int[] lengths = new int[WINDOW];

    // Packet numbers. They wrap, so only their differences count.
    private int next;
    private int limit;
    private int seen;
    private int advertised;

    // The same for reliable packets, of which the low 16 bits travel.
    private int kept;
    private int resent;
    private int acknowledged;
    private int expected;

    private int peerBuffers;
    private long retryNanos = FIRST_RETRY_NANOS;
    private boolean claimedLossy;
    private boolean starved;
    private boolean ackOwed;
    private boolean answerDue;
    private boolean probeDue;

    LossyFlow(QueuePairResources queues, Loop loop, Runnable onDue) {
        super(queues);
        this.loop = loop;
        this.onDue = onDue;
    }

    @Override
    void start(int buffers) {
        peerBuffers = buffers;
        limit = buffers;
        advertised = receives.posted();
    }

    @Override
    int credits() {
        return Math.max(0, limit - next);
    }

    /** Resending goes first, or a stream of messages could keep it from ever getting a credit. */
    @Override
    boolean hasRoom() {
        return resent == kept && maySend();
    }

    private boolean maySend() {
        return credits() > 0 && sends.hasRoomForData();
    }

    @Override
    @Nullable
    ByteBuffer claim(boolean lossy) {
        if (hasRoom() && (lossy || kept - acknowledged < WINDOW)) {
            claimedLossy = lossy;
            return sends.claim(HEADER);
        }
        starved = credits() == 0;
        watch();
        return null;
    }

    @Override
    void commit() {
        int length = sends.claimedLength(HEADER + 1);
        if (claimedLossy) {
            stage(LOSSY, 0, length);
            return;
        }
        int slot = kept & (WINDOW - 1);
        lengths[slot] = length - HEADER;
        if (copies[slot].length < lengths[slot]) {
            copies[slot] = new byte[2 * Integer.highestOneBit(length)];
        }
        sends.memory().get(sends.start() + HEADER, copies[slot], 0, lengths[slot]);
        stage(RELIABLE, kept++, length);
        resent = kept;
        watch();
    }

    @Override
    int read(ByteBuffer memory, int offset, int length) {
        if (length < HEADER) {
            return BAD;
        }
        int number = memory.getInt(offset);
        if (number - seen < 0) {
            return NOTHING;
        }
        seen = number + 1;
        int newLimit = memory.getInt(offset + LIMIT);
        int taken = (char) (memory.getChar(offset + ACK) - acknowledged);
        if (newLimit - next > peerBuffers || taken > kept - acknowledged) {
            return BAD;
        }
        onProgress(newLimit, taken);
        int kind = memory.get(offset + KIND);
        answerDue |= kind == PROBE;
        boolean wanted = kind == LOSSY || (kind == RELIABLE && isNext(memory.getChar(offset + SEQUENCE)));
        return wanted && length > HEADER ? HEADER : NOTHING;
    }

    private void onProgress(int newLimit, int taken) {
        limit = newLimit;
        acknowledged += taken;
        resent = resent - acknowledged < 0 ? acknowledged : resent;
        if (taken > 0 || (starved && credits() > 0)) {
            starved &= credits() == 0;
            retryNanos = FIRST_RETRY_NANOS;
            loop.cancel(retry);
            watch();
        }
    }

    private boolean isNext(char sequence) {
        ackOwed = true;
        if (!ackDelay.isScheduled()) {
            loop.schedule(ackDelay, loop.now() + ACK_DELAY_NANOS);
        }
        if (sequence != (char) expected) {
            return false;
        }
        // Otherwise a stream of replies would wait out the delay at the end of each window.
        answerDue |= ++expected % (WINDOW / 2) == 0;
        return true;
    }

    @Override
    boolean isDue() {
        return answerDue
                || probeDue
                || resent != kept
                || seen + receives.posted() - advertised >= receives.count() >> 1;
    }

    @Override
    void stageDue() {
        for (; resent != kept && maySend(); resent++) {
            int slot = resent & (WINDOW - 1);
            sends.memory().put(sends.start() + HEADER, copies[slot], 0, lengths[slot]);
            stage(RELIABLE, resent, HEADER + lengths[slot]);
        }
        // These need no credit: one that finds no buffer is only lost, and is asked for again.
        if ((answerDue || probeDue || seen + receives.posted() - advertised >= receives.count() >> 1)
                && sends.hasRoomForHeaders(1)) {
            stage(probeDue ? PROBE : BARE, 0, HEADER);
            probeDue = false;
        }
    }

    private void stage(int kind, int sequence, int length) {
        advertised = seen + receives.posted();
        ackOwed = false;
        answerDue = false;
        int at = sends.start();
        sends.memory()
                .putInt(at, next++)
                .putInt(at + LIMIT, advertised)
                .putChar(at + SEQUENCE, (char) sequence)
                .putChar(at + ACK, (char) expected)
                .putInt(at + KIND, kind);
        sends.stage(length, kind >= BARE);
    }

    private void watch() {
        if ((starved || kept != acknowledged) && !retry.isScheduled()) {
            loop.schedule(retry, loop.now() + retryNanos);
        }
    }

    private void onRetry() {
        resent = acknowledged;
        probeDue = credits() == 0;
        retryNanos = Math.min(LONGEST_RETRY_NANOS, 2 * retryNanos);
        watch();
        onDue.run();
    }

    private void onAckDelayOver() {
        if (ackOwed) {
            answerDue = true;
            onDue.run();
        }
    }

    @Override
    void beginClose() {
        starved = false;
    }

    @Override
    boolean isSettled() {
        return kept == acknowledged;
    }

    @Override
    void close() {
        loop.cancel(retry);
        loop.cancel(ackDelay);
    }
}
