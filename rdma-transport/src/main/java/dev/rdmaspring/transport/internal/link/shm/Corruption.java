package dev.rdmaspring.transport.internal.link.shm;

/** The memory holds what no sound peer writes. */
final class Corruption extends RuntimeException {
    private static final long serialVersionUID = 1;

    Corruption(String what) {
        super(what, null, false, false);
    }
}
