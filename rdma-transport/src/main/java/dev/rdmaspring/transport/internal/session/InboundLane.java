package dev.rdmaspring.transport.internal.session;

import dev.rdmaspring.transport.internal.dispatch.Dispatcher;
import dev.rdmaspring.transport.internal.dispatch.Inbound;
import dev.rdmaspring.transport.internal.dispatch.Lane;
import dev.rdmaspring.transport.internal.dispatch.PeerQueue;
import dev.rdmaspring.transport.internal.message.DescriptorQueue;

/** One peer's way into one of our lanes. */
abstract class InboundLane extends PeerQueue {
    final int id;
    final ReceiveWindow window;

    /** The messages that are not whole yet, and those that must not overtake them, in order. */
    final DescriptorQueue<Inbound> arriving = new DescriptorQueue<>();

    /** Whether the latest message was refused, so that its chunks are dropped. */
    boolean skipping;

    InboundLane(
            Lane lane, Dispatcher dispatcher, int id, CreditPool pool, ReceiveWindow.Account account, Answers answers) {
        super(lane, dispatcher);
        this.id = id;
        window = new ReceiveWindow(id, pool, account, answers, this::costBehindKeys);
    }
}
