package dev.rdmaspring.transport.fuzz;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/** The session's wire format, written from its page and sharing no code with the engine. */
public final class Wire {
    static final int HEADER = 24;
    static final int MESSAGE_COST = 256;

    static final int HELLO = 1;
    static final int JOIN = 2;
    static final int WELCOME = 3;
    static final int CLOSE = 4;
    static final int PING = 5;
    static final int OFFER = 6;
    static final int DECLINE = 7;
    static final int MESSAGE = 16;
    static final int MESSAGE_MORE = 17;
    static final int REPLY = 18;
    static final int REPLY_MORE = 19;
    static final int DONE = 20;
    static final int FAILED = 21;
    static final int CANCEL = 22;
    static final int ROUTE = 23;
    static final int READY = 24;
    static final int GRANT = 25;
    static final int WANT = 26;
    static final int RETURN = 27;
    static final int UNRUN = 28;
    static final int DRAIN = 29;
    static final int TALLY = 30;
    static final int CHANNEL_CONTROL = 31;
    static final int CHANNEL_DATA = 32;
    static final int CHANNEL_MORE = 33;
    static final int STREAM_FLAGS = 12;
    static final int REPLIES = 0x8000;
    static final int LARGE = 65_536;

    private Wire() {}

    @SuppressWarnings("ArrayRecordComponent")
    record Frame(int type, int flags, int index, int size, int headers, int name, long reference, byte[] body) {
        Frame(int type, int index, int size, long reference) {
            this(type, 0, index, size, 0, 0, reference, new byte[0]);
        }

        Frame with(byte[] newBody) {
            return new Frame(type, flags, index, size, headers, name, reference, newBody);
        }

        static Frame read(ByteBuffer in) {
            int type = in.get();
            int flags = in.get();
            int index = in.getChar();
            byte[] body = new byte[in.getInt()];
            Frame frame = new Frame(type, flags, index, in.getInt(), in.getChar(), in.getChar(), in.getLong(), body);
            in.get(body);
            return frame;
        }

        byte[] bytes() {
            return wrap(new byte[HEADER + body.length])
                    .put((byte) type)
                    .put((byte) flags)
                    .putShort((short) index)
                    .putInt(body.length)
                    .putInt(size)
                    .putShort((short) headers)
                    .putShort((short) name)
                    .putLong(reference)
                    .put(body)
                    .array();
        }
    }

    static byte[] field(int tag, byte[] value) {
        return concat(new byte[] {(byte) tag}, sized(value));
    }

    /** The value of a field that a sound body is known to have. */
    static byte[] valueOf(int tag, byte[] body) {
        ByteBuffer in = wrap(body);
        while (true) {
            int found = in.get();
            byte[] value = new byte[in.getChar()];
            in.get(value);
            if (found == tag) {
                return value;
            }
        }
    }

    static byte[] header(byte[] name, byte[] value) {
        return concat(new byte[] {(byte) name.length, (byte) value.length, (byte) (value.length >> 8)}, name, value);
    }

    static byte[] proof(String secret, char role, byte[] diallerHello, byte[] listenerHello, byte[] sessionId) {
        try {
            javax.crypto.Mac mac = javax.crypto.Mac.getInstance("HmacSHA256");
            mac.init(new javax.crypto.spec.SecretKeySpec(text(secret), "HmacSHA256"));
            mac.update((byte) role);
            return mac.doFinal(concat(sized(diallerHello), sized(listenerHello), sized(sessionId)));
        } catch (java.security.GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }

    private static byte[] sized(byte[] value) {
        return concat(Arrays.copyOf(number(value.length), 2), value);
    }

    static byte[] text(String text) {
        return text.getBytes(StandardCharsets.UTF_8);
    }

    public static byte[] number(long value) {
        return wrap(new byte[Long.BYTES]).putLong(value).array();
    }

    public static byte[] concat(byte[]... parts) {
        java.io.ByteArrayOutputStream all = new java.io.ByteArrayOutputStream();
        for (byte[] part : parts) {
            all.writeBytes(part);
        }
        return all.toByteArray();
    }

    public static ByteBuffer wrap(byte[] bytes) {
        return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    }
}
