package dev.rdmaspring.transport.internal.session;

import dev.rdmaspring.transport.internal.message.Counters;
import dev.rdmaspring.transport.internal.wire.Frame;
import dev.rdmaspring.transport.internal.wire.Violation;
import java.nio.ByteBuffer;

/** Takes the messages of a {@code uc} session, and counts those that never came. */
final class LossyReader {
    private final Receiver receiver;
    private final Counters counters;
    private final Frame frame = new Frame();
    private long expected;

    LossyReader(Receiver receiver, Counters counters) {
        this.receiver = receiver;
        this.counters = counters;
    }

    /** The number of the next message. */
    long expected() {
        return expected;
    }

    void onPacket(ByteBuffer packet, int offset, int end) {
        long skipped = (packet.getLong(offset) & Long.MAX_VALUE) - expected;
        Violation.unless(skipped >= 0 && skipped <= Integer.MAX_VALUE, "a message's number is out of order");
        skip(skipped);
        for (int at = offset + Frame.ACK_SIZE; at < end; ) {
            at = frame.read(packet, at, end);
            Violation.unless(
                    frame.type == Frame.MESSAGE && frame.length - frame.nameLength == frame.size,
                    "a packet that may be lost holds something other than whole messages");
            receiver.onMessage(frame, expected++);
        }
    }

    /** A tally that was resent may come after later messages, and then says nothing new about their numbers. */
    void onTally(Frame tally) {
        int ahead = (tally.size - (int) expected) << 1 >> 1;
        skip(Math.max(0, ahead));
        receiver.inboundLane(tally.index).window.onTally(tally.reference);
    }

    private void skip(long count) {
        expected += count;
        counters.onLost(count);
    }
}
