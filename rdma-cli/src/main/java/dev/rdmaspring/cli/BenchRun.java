package dev.rdmaspring.cli;

import dev.rdmaspring.transport.Polling;
import java.net.InetSocketAddress;
import java.time.Instant;
import java.util.List;

/**
 * A whole run, and what it ran on.
 *
 * @param client this end, in a few sentences
 * @param server the other end, in its own words
 */
record BenchRun(
        boolean ok,
        Instant time,
        InetSocketAddress address,
        Carrier carrier,
        boolean tls,
        String client,
        String server,
        Polling polling,
        long durationMillis,
        int window,
        List<Measurement> measurements) {}
