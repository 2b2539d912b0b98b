package dev.rdmaspring.transport.internal.net;

import java.net.InetAddress;
import java.util.List;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One loop's copy of the host's addresses. However many packets ask, it is read again at most once a second. */
public final class HostSubnets {
    private static final long FRESH_NANOS = 1_000_000_000;

    private final LongSupplier clock;
    private final Supplier<List<HostAddress>> source;
    private @Nullable List<HostAddress> known;
    private long readAt;

    /** Reads nothing until it is asked. */
    public HostSubnets(LongSupplier clock, Supplier<List<HostAddress>> source) {
        this.clock = clock;
        this.source = source;
    }

    /** Whether the address is the host's own. */
    public boolean isOwn(InetAddress address) {
        return current().stream().anyMatch(own -> own.address().equals(address));
    }

    /** Whether the address is on one of the host's subnets. */
    public boolean contains(InetAddress address) {
        return current().stream().anyMatch(own -> own.subnet().contains(address));
    }

    /** Has the next question read them again. */
    public void expire() {
        known = null;
    }

    private List<HostAddress> current() {
        long now = clock.getAsLong();
        if (known == null || now - readAt >= FRESH_NANOS) {
            known = source.get();
            readAt = now;
        }
        return known;
    }
}
