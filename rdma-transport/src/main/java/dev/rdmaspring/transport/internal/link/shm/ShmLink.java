package dev.rdmaspring.transport.internal.link.shm;

import static java.util.Objects.requireNonNull;

import dev.rdmaspring.transport.EndpointStatus;
import dev.rdmaspring.transport.Provider;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RdmaFailure.Cause;
import dev.rdmaspring.transport.RdmaFailure.Stage;
import dev.rdmaspring.transport.internal.link.Link;
import dev.rdmaspring.transport.internal.link.LinkHandler;
import dev.rdmaspring.transport.internal.link.Text;
import dev.rdmaspring.transport.internal.loop.Loop;
import java.lang.invoke.VarHandle;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A link of two rings in shared memory. The link that its handshake used stays open: a packet on it wakes a peer that sleeps, and its
 * end tells that the peer has gone.
 */
final class ShmLink implements Link {
    /** The messages of this many bytes are still in the cache when their listener runs. */
    private static final int BYTES_PER_PASS = 32 << 10;

    private final Loop loop;
    private final ByteBuffer memory;
    private final RingWriter writer;
    private final RingReader reader;
    private final int ownFlag;
    private final int peersFlag;
    private final long nonceSum;
    private final Link first;
    private final Consumer<ShmLink> onClosed;

    /** Null once it is closed. */
    private @Nullable LinkHandler handler;

    /** Once it is set, the memory is not touched again. */
    private @Nullable RdmaFailure fault;

    private boolean busy;
    private boolean blocked;
    private boolean committed;
    private boolean wakeUpOwed;

    ShmLink(
            Loop loop,
            ByteBuffer memory,
            int end,
            ByteBuffer nonce,
            Link first,
            LinkHandler handler,
            Consumer<ShmLink> onClosed) {
        this.loop = loop;
        this.memory = memory;
        this.first = first;
        this.handler = handler;
        this.onClosed = onClosed;
        writer = new RingWriter(memory, end);
        reader = new RingReader(memory, 1 - end);
        ownFlag = Layout.flag(end);
        peersFlag = Layout.flag(1 - end);
        nonceSum = sumOf(nonce.getLong(0), nonce.getLong(Long.BYTES));
    }

    private static long sumOf(long low, long high) {
        return 31 * low + high;
    }

    private boolean isUsable() {
        return handler != null && fault == null;
    }

    /** Delivers what has arrived, and returns the amount of work. */
    int poll(boolean woken) {
        int work = 0;
        try {
            if (woken && isUsable()) {
                Layout.WORDS.setOpaque(memory, ownFlag, Layout.AWAKE);
            }
            // Looking beyond a lone packet would put a cache miss before its answer.
            work = deliver(busy ? BYTES_PER_PASS : 1);
            busy = work > 0;
            if (blocked && isUsable() && writer.hasRoom()) {
                blocked = false;
                work++;
                requireNonNull(handler).onWritable();
            }
            if (isUsable()) {
                checkMapped();
            }
        } catch (Corruption | InternalError e) {
            note(e);
        }
        if (fault != null && handler != null) {
            end(fault);
            work++;
        }
        return work;
    }

    /** Returns the number of packets, of which the last may go beyond those bytes. */
    private int deliver(int bytes) {
        int count = 0;
        for (int left = bytes; left > 0 && isUsable(); count++) {
            int length = reader.nextLength();
            if (length == 0) {
                break;
            }
            checkMapped();
            int offset = reader.offset();
            reader.skip(length);
            left -= Layout.span(length);
            requireNonNull(handler).onPacket(memory, offset, length);
            if (isUsable() && reader.publishIfDue()) {
                wakePeerIf(Layout.WAKE_FOR_ROOM_TOO);
            }
        }
        return count;
    }

    /**
     * Touching a page that was cut off the file does not throw at once: the JVM skips the instruction, and throws an {@link InternalError}
     * later. So each use of the memory ends with this, before the thread goes on to other connections.
     */
    private void checkMapped() {
        long low = (long) Layout.WORDS.getAcquire(memory, Layout.NONCE);
        long high = (long) Layout.WORDS.getAcquire(memory, Layout.NONCE + Long.BYTES);
        if (sumOf(low, high) != nonceSum) {
            throw new Corruption("its file was shortened or overwritten");
        }
    }

    private void note(Throwable sign) {
        Throwable cause = sign;
        try {
            // Such an array is made by a call into the JVM, which throws the error if one is pending.
            int[][][] unused = new int[peersFlag][0][0];
        } catch (InternalError pending) {
            cause = pending;
        }
        fault = new RdmaFailure(
                Stage.TRANSFER,
                Cause.PROTOCOL_VIOLATION,
                "The memory shared with %s is damaged: %s."
                        .formatted(
                                Text.address(remoteAddress()),
                                cause instanceof Corruption ? cause.getMessage() : "its file was shortened"),
                "Look for a fault in the peer, or a program that changes the files that it has mapped.");
        loop.wake();
    }

    @Override
    public @Nullable RdmaFailure damage() {
        try {
            if (isUsable()) {
                checkMapped();
            }
        } catch (Corruption | InternalError e) {
            note(e);
        }
        return fault;
    }

    /** Asks the peer to wake the loop, and returns false if there is work already. */
    boolean prepareToSleep() {
        try {
            if (isUsable()) {
                Layout.WORDS.setOpaque(memory, ownFlag, blocked ? Layout.WAKE_FOR_ROOM_TOO : Layout.WAKE_FOR_PACKETS);
                VarHandle.fullFence();
                boolean idle = reader.nextLength() == 0 && !(blocked && writer.hasRoom());
                checkMapped();
                return idle;
            }
        } catch (Corruption | InternalError e) {
            note(e);
        }
        return false;
    }

    /** Each end writes, and then reads what the other writes, so at least one of them sees the other. */
    private void wakePeerIf(long least) {
        VarHandle.fullFence();
        if ((long) Layout.WORDS.getOpaque(memory, peersFlag) >= least) {
            Layout.WORDS.setOpaque(memory, peersFlag, Layout.AWAKE);
            checkMapped();
            sendWakeUp();
        }
    }

    private void sendWakeUp() {
        ByteBuffer packet = first.claim();
        wakeUpOwed = packet == null;
        if (packet != null) {
            packet.put((byte) 0);
            first.commit();
            first.flush();
        }
    }

    @Override
    public @Nullable ByteBuffer claim() {
        try {
            if (isUsable()) {
                boolean hasRoom = writer.hasRoom();
                checkMapped();
                if (hasRoom) {
                    return writer.claim();
                }
                blocked = true;
                // A loop that sleeps now has not asked to be woken for room.
                loop.wake();
            }
        } catch (Corruption | InternalError e) {
            note(e);
        }
        return null;
    }

    @Override
    public void commit() {
        try {
            if (isUsable()) {
                writer.commit();
                committed = true;
            }
        } catch (InternalError e) {
            note(e);
        }
    }

    @Override
    public void flush() {
        try {
            if (committed && isUsable()) {
                committed = false;
                wakePeerIf(Layout.WAKE_FOR_PACKETS);
                checkMapped();
            }
        } catch (Corruption | InternalError e) {
            note(e);
        }
    }

    /** What was committed stays in the peer's mapping. */
    @Override
    public void close() {
        if (handler != null) {
            handler = null;
            first.close();
            onClosed.accept(this);
        }
    }

    private void end(RdmaFailure failure) {
        LinkHandler told = handler;
        close();
        if (told != null) {
            told.onClosed(failure);
        }
    }

    LinkHandler firstLinksHandler() {
        return new LinkHandler() {
            @Override
            public void onOpen() {}

            @Override
            public void onPacket(ByteBuffer buffer, int offset, int length) {
                // It has woken the loop, which is all that it is for.
            }

            @Override
            public void onWritable() {
                if (wakeUpOwed) {
                    sendWakeUp();
                }
            }

            @Override
            public void onClosed(RdmaFailure failure) {
                try {
                    deliver(Layout.RING);
                    if (isUsable()) {
                        checkMapped();
                    }
                } catch (Corruption | InternalError e) {
                    note(e);
                }
                end(fault != null ? fault : failure);
            }
        };
    }

    @Override
    public InetSocketAddress localAddress() {
        return first.localAddress();
    }

    @Override
    public InetSocketAddress remoteAddress() {
        return first.remoteAddress();
    }

    @Override
    public Provider provider() {
        return Provider.SHM;
    }

    @Override
    public EndpointStatus.@Nullable QueuePair queuePair() {
        return null;
    }
}
