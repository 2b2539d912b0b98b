package dev.rdmaspring.transport.internal.session;

import dev.rdmaspring.transport.internal.dispatch.Inbound;
import dev.rdmaspring.transport.internal.wire.Frame;
import dev.rdmaspring.transport.internal.wire.Headers;
import dev.rdmaspring.transport.internal.wire.Violation;

/** Puts a message or reply together from its frames, checking each length first. */
final class Chunks {
    private Chunks() {}

    /** Checks the sizes in a first frame, before any memory is spent on it. */
    static void checkSizes(Frame frame, int maxMessageSize) {
        Violation.unless(
                frame.headersLength <= Math.min(Headers.MAX_BYTES, frame.size),
                "a message's headers are over the limit");
        Violation.unless(frame.size - frame.headersLength <= maxMessageSize, "a message is over max-message-size");
        Violation.unless(frame.nameLength <= Math.min(Frame.MAX_NAME, frame.length), "a route's name is too long");
    }

    /** Takes a first frame, after so many bytes of name. A whole content is borrowed from the packet. */
    static void begin(Inbound descriptor, Frame frame, int skip) {
        if (frame.length - skip == frame.size) {
            descriptor.borrow(frame.buffer, frame.body + skip, frame.size, frame.headersLength);
            checkHeaders(descriptor);
        } else {
            descriptor.allocate(frame.size, frame.headersLength);
            append(descriptor, frame, skip);
        }
    }

    /** Adds a frame's bytes. */
    static void append(Inbound descriptor, Frame frame, int skip) {
        int count = frame.length - skip;
        Violation.unless(
                count <= descriptor.length - descriptor.filled && !descriptor.reading,
                "a message is longer than it said");
        descriptor.append(frame.buffer, frame.body + skip, count);
        if (descriptor.isWhole()) {
            checkHeaders(descriptor);
        }
    }

    static void checkHeaders(Inbound descriptor) {
        Violation.unless(descriptor.hasValidHeaders(), "a message's headers are malformed or too many");
    }
}
