package dev.rdmaspring.messaging;

/** The outcome of a message that did not fail itself, but whose batch's transaction was rolled back. */
final class RolledBackException extends RdmaListenerException {
    private static final long serialVersionUID = 1;

    RolledBackException() {
        super("ROLLED_BACK", "The transaction of its batch was rolled back, so its work was undone. Send it again.");
    }
}
