package dev.rdmaspring.transport.internal.message;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Finds descriptors by sequence number. The numbers are nearly consecutive, so they need little hashing. Loop only. */
@SuppressWarnings("unchecked")
public final class DescriptorMap<T extends Descriptor> {
    private @Nullable Descriptor[] buckets = new Descriptor[16];
    private int size;

    public void put(T descriptor) {
        if (size == buckets.length) {
            List<T> all = values();
            buckets = new Descriptor[2 * size];
            all.forEach(this::link);
        }
        link(descriptor);
        size++;
    }

    private void link(Descriptor descriptor) {
        int index = indexOf(descriptor.sequence);
        descriptor.nextInBucket = buckets[index];
        buckets[index] = descriptor;
    }

    public @Nullable T get(long sequence) {
        Descriptor descriptor = buckets[indexOf(sequence)];
        while (descriptor != null && descriptor.sequence != sequence) {
            descriptor = descriptor.nextInBucket;
        }
        return (T) descriptor;
    }

    public @Nullable T remove(long sequence) {
        int index = indexOf(sequence);
        Descriptor previous = null;
        for (Descriptor descriptor = buckets[index];
                descriptor != null;
                previous = descriptor, descriptor = descriptor.nextInBucket) {
            if (descriptor.sequence == sequence) {
                if (previous == null) {
                    buckets[index] = descriptor.nextInBucket;
                } else {
                    previous.nextInBucket = descriptor.nextInBucket;
                }
                descriptor.nextInBucket = null;
                size--;
                return (T) descriptor;
            }
        }
        return null;
    }

    public boolean isEmpty() {
        return size == 0;
    }

    /** A copy, oldest first. */
    public List<T> values() {
        List<T> all = new ArrayList<>(size);
        for (Descriptor first : buckets) {
            for (Descriptor descriptor = first; descriptor != null; descriptor = descriptor.nextInBucket) {
                all.add((T) descriptor);
            }
        }
        all.sort(Comparator.comparingLong(descriptor -> descriptor.sequence));
        return all;
    }

    private int indexOf(long sequence) {
        return (int) (sequence ^ sequence >>> 7) & (buckets.length - 1);
    }
}
