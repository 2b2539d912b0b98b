package dev.rdmaspring.transport.internal.wire;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.LinkedHashMap;
import java.util.Map;

/** The body of a handshake frame: fields of a tag byte, a 16-bit length and a value. Unknown tags are skipped. */
public final class Fields {
    private static final int PREFIX = 3;

    private final Map<Integer, byte[]> values = new LinkedHashMap<>();

    public static Fields read(Frame frame) {
        Fields fields = new Fields();
        int end = frame.body + frame.length;
        for (int at = frame.body; at < end; ) {
            Violation.unless(end - at >= PREFIX, "a handshake field is cut short");
            int length = frame.buffer.getShort(at + 1) & 0xffff;
            Violation.unless(length <= end - at - PREFIX, "a handshake field is longer than its frame");
            byte[] value = new byte[length];
            frame.buffer.get(at + PREFIX, value);
            Violation.unless(
                    fields.values.put(frame.buffer.get(at) & 0xff, value) == null, "a handshake field is repeated");
            at += PREFIX + length;
        }
        return fields;
    }

    public Fields put(int tag, byte[] value) {
        values.put(tag, value);
        return this;
    }

    public Fields putLong(int tag, long value) {
        return put(
                tag,
                ByteBuffer.allocate(Long.BYTES)
                        .order(ByteOrder.LITTLE_ENDIAN)
                        .putLong(value)
                        .array());
    }

    /** The value, or no bytes if it is absent. */
    public byte[] optional(int tag) {
        return values.getOrDefault(tag, new byte[0]);
    }

    public byte[] require(int tag, int minLength, int maxLength) {
        byte[] value = optional(tag);
        Violation.unless(
                value.length >= minLength && value.length <= maxLength,
                "handshake field " + tag + " is missing or has a bad length");
        return value;
    }

    public long requireLong(int tag) {
        return ByteBuffer.wrap(require(tag, Long.BYTES, Long.BYTES))
                .order(ByteOrder.LITTLE_ENDIAN)
                .getLong();
    }

    public byte[] toBytes() {
        int size = values.values().stream()
                .mapToInt(value -> PREFIX + value.length)
                .sum();
        ByteBuffer out = ByteBuffer.allocate(size);
        out.order(ByteOrder.LITTLE_ENDIAN);
        values.forEach((tag, value) ->
                out.put(tag.byteValue()).putShort((short) value.length).put(value));
        return out.array();
    }
}
