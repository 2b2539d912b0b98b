package dev.rdmaspring.benchmarks;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Payloads whose every word follows from their number, so that a lost, repeated or damaged one shows. */
final class Numbered {
    static final int SIZE = 64;

    private static final int PAGE = 4096;
    private static final long MIXER = 0x9E3779B97F4A7C15L;

    private Numbered() {}

    static ByteBuffer view(byte[] bytes) {
        return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    }

    /** Writes from the position on, and leaves that where it is. */
    static void fill(ByteBuffer payload, long number) {
        int start = payload.position();
        for (int at = 0; at < SIZE; at += Long.BYTES) {
            payload.putLong(start + at, number + at * MIXER);
        }
    }

    /** Numbers a payload of any size from {@link #SIZE} up. */
    static void fillAny(ByteBuffer payload, long number) {
        if (payload.remaining() == SIZE) {
            fill(payload, number);
        } else {
            fillPages(payload, number);
        }
    }

    /** Whether it is whole, whatever its number. */
    static boolean isSound(ByteBuffer payload) {
        return payload.remaining() == SIZE && matches(payload, payload.getLong(payload.position()));
    }

    /** A large payload is numbered at the start of every page, which is also every packet. */
    static void fillPages(ByteBuffer payload, long number) {
        for (int at = 0; at < payload.limit(); at += PAGE) {
            payload.putLong(at, number + at * MIXER);
        }
    }

    static boolean pagesMatch(ByteBuffer payload, long number) {
        for (int at = 0; at < payload.remaining(); at += PAGE) {
            if (payload.getLong(payload.position() + at) != number + at * MIXER) {
                return false;
            }
        }
        return payload.remaining() > SIZE;
    }

    static boolean matches(ByteBuffer payload, long number) {
        if (payload.remaining() != SIZE) {
            return false;
        }
        int start = payload.position();
        for (int at = 0; at < SIZE; at += Long.BYTES) {
            if (payload.getLong(start + at) != number + at * MIXER) {
                return false;
            }
        }
        return true;
    }
}
