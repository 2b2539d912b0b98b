package dev.rdmaspring.transport.internal.dispatch;

import dev.rdmaspring.transport.internal.message.Descriptor;
import dev.rdmaspring.transport.internal.message.DescriptorQueue;
import dev.rdmaspring.transport.internal.wire.Headers;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * The keys that one peer's unfinished messages hold in one lane, each with the messages that wait for it. Keys are told
 * apart by their text, since two may share a hash. Entries are reused, so steady traffic allocates nothing. The lane's
 * lock guards it.
 */
final class BusyKeys {
    private static final @Nullable Key[] EMPTY = {};
    private static final int MAX_SPARES = 256;
    private static final int USUAL_TEXT = 64;

    private final AtomicLong waitingCost = new AtomicLong();
    private @Nullable Key[] buckets = EMPTY;
    private int size;
    private @Nullable Key spare;
    private int spares;

    /** A key in use. It has several holders only if they are in one batch. */
    static final class Key {
        final DescriptorQueue<Inbound> waiting = new DescriptorQueue<>();
        private byte[] text = Headers.NONE;
        private int length;
        private int hash;
        private int holders;
        private @Nullable Key next;
    }

    /** Any thread. */
    long waitingCost() {
        return waitingCost.get();
    }

    /** The message's key if some message holds it. */
    @Nullable
    Key find(Inbound message) {
        if (size == 0 || !message.keyed) {
            return null;
        }
        for (Key key = buckets[message.keyHash & (buckets.length - 1)]; key != null; key = key.next) {
            if (key.hash == message.keyHash) {
                long text = KeyHeader.locate(message);
                int start = KeyHeader.offset(text);
                if (Arrays.equals(
                        key.text, 0, key.length, message.headerBytes, start, start + KeyHeader.length(text))) {
                    return key;
                }
            }
        }
        return null;
    }

    /** Makes a keyed message a holder of its key. If that throws, nothing has changed. */
    void hold(Inbound message) {
        Key key = find(message);
        if (key == null) {
            key = add(message);
        }
        key.holders++;
        message.key = key;
    }

    private Key add(Inbound message) {
        if (size == buckets.length) {
            grow();
        }
        Key key = spare != null ? spare : new Key();
        long text = KeyHeader.locate(message);
        key.length = KeyHeader.length(text);
        if (key.length > key.text.length) {
            key.text = new byte[Math.max(USUAL_TEXT, key.length)];
        }
        System.arraycopy(message.headerBytes, KeyHeader.offset(text), key.text, 0, key.length);
        key.hash = message.keyHash;
        if (spare != null) {
            spare = key.next;
            spares--;
        }
        link(key);
        size++;
        return key;
    }

    private void grow() {
        @Nullable Key[] old = buckets;
        buckets = new Key[Math.max(8, 2 * size)];
        for (Key first : old) {
            for (Key key = first; key != null; ) {
                Key following = key.next;
                link(key);
                key = following;
            }
        }
    }

    private void link(Key key) {
        int index = key.hash & (buckets.length - 1);
        key.next = buckets[index];
        buckets[index] = key;
    }

    /** Gives up a message's key. Returns the waiting message that holds it now, if there is one. */
    @Nullable
    Inbound release(Key key) {
        if (--key.holders > 0) {
            return null;
        }
        Inbound next = key.waiting.first();
        if (next == null) {
            remove(key);
        } else {
            admit(next);
        }
        return next;
    }

    private void remove(Key key) {
        int index = key.hash & (buckets.length - 1);
        Key before = null;
        for (Key each = buckets[index]; each != key; each = before.next) {
            before = Objects.requireNonNull(each);
        }
        if (before == null) {
            buckets[index] = key.next;
        } else {
            before.next = key.next;
        }
        size--;
        if (spares < MAX_SPARES && key.text.length <= USUAL_TEXT) {
            key.next = spare;
            spare = key;
            spares++;
        }
    }

    void await(Key key, Inbound message) {
        message.awaitedKey = key;
        key.waiting.addLast(message);
        waitingCost.addAndGet(message.length + Descriptor.OVERHEAD);
    }

    /** Makes a waiting message a holder of the key that it waited for. */
    void admit(Inbound message) {
        Key key = Objects.requireNonNull(message.awaitedKey);
        withdraw(message);
        key.holders++;
        message.key = key;
    }

    /** Ends a message's wait. */
    void withdraw(Inbound message) {
        message.dequeue();
        message.awaitedKey = null;
        waitingCost.addAndGet(-message.length - Descriptor.OVERHEAD);
    }

    void withdrawAll(List<Inbound> taken) {
        for (Key first : buckets) {
            for (Key key = first; key != null; key = key.next) {
                for (Inbound message = key.waiting.first(); message != null; message = key.waiting.first()) {
                    taken.add(message);
                    withdraw(message);
                }
            }
        }
    }
}
