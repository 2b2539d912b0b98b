package dev.rdmaspring.transport.internal.session;

import dev.rdmaspring.transport.RdmaPeer;
import dev.rdmaspring.transport.internal.dispatch.Inbound;
import dev.rdmaspring.transport.internal.dispatch.Lane;
import dev.rdmaspring.transport.internal.dispatch.PeerQueue;
import dev.rdmaspring.transport.internal.message.DescriptorQueue;

/** One peer's way into one of our lanes. */
final class InboundLane extends PeerQueue {
    final int id;
    final ReceiveWindow window;

    /** The messages that are not whole yet, and those that must not overtake them, in order. */
    final DescriptorQueue<Inbound> arriving = new DescriptorQueue<>();

    /** Whether the latest message was refused, so that its chunks are dropped. */
    boolean skipping;

    private final Receiver receiver;

    InboundLane(Receiver receiver, Lane lane, int id, CreditPool pool, ReceiveWindow.Account account) {
        super(lane, receiver.dispatcher);
        this.receiver = receiver;
        this.id = id;
        window = new ReceiveWindow(id, pool, account, receiver.answers, this::costBehindKeys);
    }

    @Override
    protected RdmaPeer peer() {
        return receiver.session.peer;
    }

    @Override
    protected int replyLimit() {
        return receiver.session.maxMessageSize;
    }

    @Override
    protected boolean isHeldBack() {
        return receiver.heldBack;
    }

    @Override
    protected void onQueuedBehindKey() {
        if (window.isWaiting()) {
            receiver.reviewCredit();
        }
    }

    @Override
    protected void onFinished(Inbound message) {
        receiver.onFinished(this, message);
    }
}
