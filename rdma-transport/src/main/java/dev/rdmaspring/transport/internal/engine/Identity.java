package dev.rdmaspring.transport.internal.engine;

import dev.rdmaspring.transport.internal.wire.Runs;
import java.util.HexFormat;
import java.util.function.IntFunction;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/** The names under which the endpoints of one transport introduce themselves. Thread-safe. */
final class Identity {
    private static final int SUFFIX_DIGITS = 12;

    private final @Nullable String configured;
    private final String hostName;
    private final RandomGenerator random;
    private @Nullable String lastRun;

    Identity(@Nullable String configured, String hostName, RandomGenerator random) {
        this.hostName = hostName;
        this.configured = configured;
        this.random = random;
    }

    /** Gives one endpoint's instance id from its listening port, which is 0 if there is none. */
    IntFunction<String> newInstanceId() {
        String given = configured;
        if (given != null) {
            return port -> given;
        }
        // Nothing on a host tells two applications that only dial apart, not even a process id in a container.
        String suffix = HexFormat.of().toHexDigits(random.nextLong(), SUFFIX_DIGITS);
        return port -> hostName + (port == 0 ? "/" + suffix : ":" + port);
    }

    /** The id of a new run of an endpoint. */
    synchronized String newRun() {
        String run = Runs.create(random, lastRun);
        lastRun = run;
        return run;
    }
}
