package dev.rdmaspring.transport.internal.wire;

import java.nio.charset.StandardCharsets;

/** Hashes that every peer and every release must compute alike, since they decide where a key goes. */
public final class Hashes {
    private Hashes() {}

    /** How much a peer wants a key: the SplitMix64 finaliser of the two hashes side by side. The highest wins. */
    public static long score(int keyHash, int instanceHash) {
        long mixed = (long) keyHash << 32 | Integer.toUnsignedLong(instanceHash);
        mixed = (mixed ^ (mixed >>> 30)) * 0xbf58476d1ce4e5b9L;
        mixed = (mixed ^ (mixed >>> 27)) * 0x94d049bb133111ebL;
        return mixed ^ (mixed >>> 31);
    }

    /** 32-bit FNV-1a of the text in UTF-8. */
    public static int of(String text) {
        int hash = 0x811c9dc5;
        for (byte b : text.getBytes(StandardCharsets.UTF_8)) {
            hash = (hash ^ (b & 0xff)) * 0x01000193;
        }
        return hash;
    }
}
