package dev.rdmaspring.transport.internal.verbs.simulated;

import java.util.ArrayDeque;

/** The connection manager's messages from one id, which arrive in order and are resent as the kernel would. */
final class SimOutbox {
    private static final long RESEND_NANOS = 4_300_000_000L;
    private static final int RESENDS = 15;

    private final SimulatedNetwork network;
    private final SimulatedDevice from;
    private final SimulatedDevice to;
    private final Runnable onSilence;
    private final ArrayDeque<Runnable> messages = new ArrayDeque<>();
    private final SimulatedNetwork.Task task = new SimulatedNetwork.Task(this::deliver);
    private int resendsLeft = RESENDS;

    SimOutbox(SimulatedDevice from, SimulatedDevice to, Runnable onSilence) {
        this.network = from.host.network;
        this.from = from;
        this.to = to;
        this.onSilence = onSilence;
    }

    /** Sends a message, which is what happens when it arrives. */
    void send(Runnable message) {
        messages.add(message);
        if (messages.size() == 1) {
            network.schedule(task, network.arrival(network.now()));
        }
    }

    /** A destroyed id's messages get one more chance. */
    void stopResending() {
        resendsLeft = 0;
    }

    private void deliver() {
        if (messages.isEmpty()) {
            return;
        }
        if (from.reaches(to, 0)) {
            Runnable message = messages.remove();
            if (!messages.isEmpty()) {
                network.schedule(task, network.arrival(network.now()));
            }
            message.run();
        } else if (resendsLeft-- > 0) {
            network.schedule(task, network.now() + RESEND_NANOS);
        } else {
            messages.clear();
            onSilence.run();
        }
    }
}
