package dev.rdmaspring.transport.internal.verbs.simulated;

/** One direction of a port's cable. As adapters interleave them, a SEND waits only for other SENDs, and delays bulk transfers. */
final class SimWire {
    // Fractions matter: at 400 Gbit/s a small packet takes about a nanosecond.
    private double sendsEnd;
    private double allEnd;

    /** Occupies the wire for that long, and returns when the last byte has passed. */
    long occupy(long now, double nanos, boolean bulk) {
        allEnd = Math.max(allEnd, (double) now) + nanos;
        if (!bulk) {
            sendsEnd = Math.max(sendsEnd, (double) now) + nanos;
        }
        return (long) Math.ceil(bulk ? allEnd : sendsEnd);
    }
}
