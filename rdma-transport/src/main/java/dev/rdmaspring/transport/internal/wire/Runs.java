package dev.rdmaspring.transport.internal.wire;

import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/** The ids of runs. The endpoints of one application share the first half, so that a peer does not take them for rivals. */
public final class Runs {
    private static final int APPLICATION_DIGITS = Hello.ID_SIZE;

    private Runs() {}

    /** A new id, for the same application as the other run if one is given. */
    public static String create(RandomGenerator random, @Nullable String other) {
        String run = Hello.newId(random);
        return other == null ? run : applicationOf(other) + run.substring(APPLICATION_DIGITS);
    }

    public static String applicationOf(String run) {
        return run.substring(0, APPLICATION_DIGITS);
    }
}
