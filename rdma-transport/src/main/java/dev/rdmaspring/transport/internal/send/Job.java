package dev.rdmaspring.transport.internal.send;

/** Work that borrows a message's budget, deadline and future, and goes somewhere other than the carrier. Loop only. */
public interface Job {
    /** Takes the message that stands for it, as {@link Carrier#carry} does. */
    void start(Outbound message);

    /** It was started, and has ended one way or another. */
    void onEnded(boolean succeeded);

    /** The memory that it holds, to be charged to the budget. */
    int weight();
}
