package dev.rdmaspring.transport.internal.verbs;

/**
 * A memory window of type 2B. While it is bound, its key lets the peer of one queue pair read one range. That peer can invalidate it,
 * and it may then be bound again.
 */
public interface MemoryWindow extends AutoCloseable {

    /** How many keys one window can have. They differ in their lowest byte. */
    int KEYS = 256;

    /** The same window's next key, as {@code ibv_inc_rkey} gives it. */
    static int nextKey(int key) {
        return (key & -KEYS) | ((key + 1) & (KEYS - 1));
    }

    /** The key that it was last bound with, or else allocated with. */
    int key();

    /** Deallocates it, which ends all access through it before this returns. No staged request may name it. */
    @Override
    void close();
}
