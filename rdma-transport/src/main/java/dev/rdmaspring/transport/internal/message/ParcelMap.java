package dev.rdmaspring.transport.internal.message;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Finds parcels by sequence number. The numbers are nearly consecutive, so they need little hashing. Loop only. */
@SuppressWarnings("unchecked")
public final class ParcelMap<T extends Parcel> {
    private @Nullable Parcel[] buckets = new Parcel[16];
    private int size;

    public void put(T parcel) {
        if (size == buckets.length) {
            List<T> all = values();
            buckets = new Parcel[2 * size];
            all.forEach(this::link);
        }
        link(parcel);
        size++;
    }

    private void link(Parcel parcel) {
        int index = indexOf(parcel.sequence);
        parcel.nextInBucket = buckets[index];
        buckets[index] = parcel;
    }

    public @Nullable T get(long sequence) {
        Parcel parcel = buckets[indexOf(sequence)];
        while (parcel != null && parcel.sequence != sequence) {
            parcel = parcel.nextInBucket;
        }
        return (T) parcel;
    }

    public @Nullable T remove(long sequence) {
        int index = indexOf(sequence);
        Parcel previous = null;
        for (Parcel parcel = buckets[index]; parcel != null; previous = parcel, parcel = parcel.nextInBucket) {
            if (parcel.sequence == sequence) {
                if (previous == null) {
                    buckets[index] = parcel.nextInBucket;
                } else {
                    previous.nextInBucket = parcel.nextInBucket;
                }
                parcel.nextInBucket = null;
                size--;
                return (T) parcel;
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
        for (Parcel first : buckets) {
            for (Parcel parcel = first; parcel != null; parcel = parcel.nextInBucket) {
                all.add((T) parcel);
            }
        }
        all.sort(Comparator.comparingLong(parcel -> parcel.sequence));
        return all;
    }

    private int indexOf(long sequence) {
        return (int) (sequence ^ sequence >>> 7) & (buckets.length - 1);
    }
}
