package dev.rdmaspring.transport.internal.verbs.jna;

/**
 * A template, never used under its own name. JNA binds a native method to one address, and each driver has its own, so
 * {@link DataPaths} loads a copy of this class for each driver.
 */
final class DirectDataPath implements DataPath {

    private static native int ibv_post_send(long queuePair, long requests, long firstFailed);

    private static native int ibv_post_recv(long queuePair, long requests, long firstFailed);

    private static native int ibv_post_srq_recv(long sharedQueue, long requests, long firstFailed);

    private static native int ibv_poll_cq(long completionQueue, int capacity, long completions);

    private static native int ibv_req_notify_cq(long completionQueue, int solicitedOnly);

    private static native int ibv_get_cq_event(long channel, long queueOut, long userContextOut);

    private static native void ibv_ack_cq_events(long completionQueue, int count);

    @Override
    public int postSend(long queuePair, long requests, long firstFailed) {
        return ibv_post_send(queuePair, requests, firstFailed);
    }

    @Override
    public int postReceive(long queuePair, long requests, long firstFailed) {
        return ibv_post_recv(queuePair, requests, firstFailed);
    }

    @Override
    public int postSharedReceive(long sharedQueue, long requests, long firstFailed) {
        return ibv_post_srq_recv(sharedQueue, requests, firstFailed);
    }

    @Override
    public int poll(long completionQueue, int capacity, long completions) {
        return ibv_poll_cq(completionQueue, capacity, completions);
    }

    @Override
    public int arm(long completionQueue) {
        return ibv_req_notify_cq(completionQueue, 0);
    }

    @Override
    public int takeEvent(long channel, long queueOut, long userContextOut) {
        return ibv_get_cq_event(channel, queueOut, userContextOut);
    }

    @Override
    public void acknowledgeEvents(long completionQueue, int count) {
        ibv_ack_cq_events(completionQueue, count);
    }
}
