package dev.rdmaspring.transport.internal.wire;

/** A peer's bytes break the wire format. That ends its session and nothing else. */
public final class Violation extends RuntimeException {
    private static final long serialVersionUID = 1;

    public Violation(String what) {
        super(what, null, false, false);
    }

    public static void unless(boolean sound, String what) {
        if (!sound) {
            throw new Violation(what);
        }
    }
}
