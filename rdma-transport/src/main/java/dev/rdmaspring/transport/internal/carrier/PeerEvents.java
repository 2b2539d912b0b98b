package dev.rdmaspring.transport.internal.carrier;

import dev.rdmaspring.transport.PeerEvent;
import dev.rdmaspring.transport.RdmaPeer;
import dev.rdmaspring.transport.internal.loop.SerialQueue;
import dev.rdmaspring.transport.internal.message.Faults;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.function.Consumer;

/** Tells an endpoint's observers of changes in its peers, in order and off the loop. */
public final class PeerEvents {
    private static final int MAX_WAITING = 16_384;

    private final String endpoint;
    private final Faults faults;
    private final List<Consumer<PeerEvent>> observers = new CopyOnWriteArrayList<>();
    private final SerialQueue<PeerEvent> waiting;
    private Consumer<RdmaPeer> onLost = peer -> {};
    private Executor lostTeller = Runnable::run;

    /** For the endpoint of this name. */
    public PeerEvents(String endpoint, Executor workers, Faults faults) {
        this.endpoint = endpoint;
        this.faults = faults;
        waiting = new SerialQueue<>(workers, MAX_WAITING, this::deliver);
    }

    /** Any thread. */
    public void observe(Consumer<PeerEvent> observer) {
        observers.add(observer);
    }

    /** Names who must hear of a lost peer at once, on the loop. */
    public void onLost(Consumer<RdmaPeer> observer) {
        onLost = observer;
    }

    /** Has that observer called through the executor, for an endpoint whose peers are on several loops. */
    public void tellLostThrough(Executor executor) {
        lostTeller = executor;
    }

    /** On the peer's loop. */
    public void publish(RdmaPeer peer, PeerEvent.Type type) {
        if (type == PeerEvent.Type.LOST) {
            lostTeller.execute(() -> onLost.accept(peer));
        }
        if (!observers.isEmpty() && !waiting.add(new PeerEvent(endpoint, peer, type))) {
            faults.warn(PeerEvent.class, "An observer of peers is too slow, and misses events.", null);
        }
    }

    private void deliver(PeerEvent event) {
        for (Consumer<PeerEvent> observer : observers) {
            try {
                Thread.interrupted();
                observer.accept(event);
            } catch (Throwable e) {
                faults.warn(PeerEvent.class, "An observer of peers threw.", e);
            }
        }
    }
}
