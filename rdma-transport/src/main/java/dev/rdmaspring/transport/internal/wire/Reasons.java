package dev.rdmaspring.transport.internal.wire;

import dev.rdmaspring.transport.Reason;

/** The numbers by which a FAILED frame gives its reason. */
public final class Reasons {
    private static final int LISTENER = 1;
    private static final int CONVERSION = 2;
    private static final int TOO_LARGE = 3;
    private static final int DENIED = 4;

    private Reasons() {}

    public static int codeOf(Reason reason) {
        return switch (reason) {
            case CONVERSION -> CONVERSION;
            case TOO_LARGE -> TOO_LARGE;
            case DENIED -> DENIED;
            default -> LISTENER;
        };
    }

    /** A number from a later version reads as the listener's failure. */
    public static Reason of(int code) {
        return switch (code) {
            case CONVERSION -> Reason.CONVERSION;
            case TOO_LARGE -> Reason.TOO_LARGE;
            case DENIED -> Reason.DENIED;
            default -> Reason.LISTENER;
        };
    }
}
