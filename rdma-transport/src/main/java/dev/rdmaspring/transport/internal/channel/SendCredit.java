package dev.rdmaspring.transport.internal.channel;

import dev.rdmaspring.transport.internal.wire.ChannelFrame;
import dev.rdmaspring.transport.internal.wire.Frame;
import dev.rdmaspring.transport.internal.wire.Violation;

/** The bytes that one end of a channel may send. Both ends count from the start of the channel. Loop only. */
public final class SendCredit {
    static final int CREDIT_SIZE = Long.BYTES + Integer.BYTES;

    private final Channel channel;
    private long granted;
    private long spent;

    /** The total that the peer was last asked for. */
    private long wanted;

    private int keptWhenIdle;
    private boolean usedLately;

    public SendCredit(Channel channel) {
        this.channel = channel;
    }

    /** Takes a {@code CREDIT}, and returns how many items the peer has asked for in all. */
    public long onCredit(Frame frame) {
        Violation.unless(
                frame.length == CREDIT_SIZE && granted - spent + frame.size <= Integer.MAX_VALUE,
                "a channel's credit is malformed, or overflows");
        granted += frame.size;
        keptWhenIdle = Math.max(0, frame.buffer.getInt(frame.body + Long.BYTES));
        usedLately = true;
        if (granted - spent > keptWhenIdle) {
            channel.session().inCredit.add(this);
        }
        return frame.buffer.getLong(frame.body);
    }

    /** Spends the credit for data. If it returns false, the channel is scheduled when that may have changed. */
    public boolean trySpend(long cost) {
        usedLately = true;
        if (spent + cost > granted) {
            if (wanted != spent + cost) {
                wanted = spent + cost;
                channel.sendControl(
                        ChannelFrame.WANT,
                        0,
                        Channel.body(Long.BYTES).putLong(wanted).array());
            }
            return false;
        }
        if (channel.session().isCongested()) {
            channel.session().awaitingRoom.add(channel);
            return false;
        }
        spent += cost;
        return true;
    }

    /** The total up to which a writer may get ahead of the loop, by no more than so many bytes. */
    public long writableUpTo(long ahead) {
        return channel.session().isCongested() ? spent : Math.min(granted, spent + ahead);
    }

    /** Returns whether it has no credit to spare any more. */
    boolean returnIfIdle() {
        long spare = granted - spent - keptWhenIdle;
        if (usedLately && spare > 0) {
            usedLately = false;
            return false;
        }
        if (spare > 0 && wanted <= granted) {
            granted -= spare;
            wanted = 0;
            channel.sendControl(ChannelFrame.RETURN, (int) spare);
            channel.schedule();
        }
        return true;
    }

    public void close() {
        channel.session().inCredit.remove(this);
    }
}
