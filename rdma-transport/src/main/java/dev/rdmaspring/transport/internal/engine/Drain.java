package dev.rdmaspring.transport.internal.engine;

import dev.rdmaspring.transport.internal.carrier.Carrier;
import dev.rdmaspring.transport.internal.dispatch.Lane;
import dev.rdmaspring.transport.internal.loop.Loop;
import dev.rdmaspring.transport.internal.loop.Timer;
import dev.rdmaspring.transport.internal.send.Publisher;
import java.util.List;
import java.util.function.BooleanSupplier;

/**
 * One wait for a run whose intake has stopped to finish its work. It ends at the deadline at the latest. Loop only.
 *
 * @param runGoesOn false once the run has been stopped or closed
 */
record Drain(Loop loop, Carrier carrier, List<Lane> lanes, BooleanSupplier runGoesOn, long deadline) {
    private static final long POLL_NANOS = 2_000_000;

    /** Waits until the running listeners have finished and their senders know. */
    void awaitListeners(Runnable then) {
        await(carrier::hasAnswered, then);
    }

    /** As {@link #awaitListeners}, and then for the endpoint's own messages. */
    void awaitAll(Publisher publisher, Runnable then) {
        awaitListeners(() -> {
            if (runGoesOn.getAsBoolean()) {
                // No listener needs to send any more, and a thread that kept on would never let the wait end.
                publisher.refuseWith("The endpoint is stopping.");
                carrier.beginStop();
            }
            await(carrier::isDrained, then);
        });
    }

    private void await(BooleanSupplier done, Runnable then) {
        // The carrier forgets a listener whose sender has gone.
        boolean idle = lanes.stream().allMatch(lane -> lane.running() == 0);
        if (!runGoesOn.getAsBoolean() || (idle && done.getAsBoolean()) || loop.now() - deadline >= 0) {
            then.run();
        } else {
            loop.schedule(Timer.of(() -> await(done, then)), loop.now() + POLL_NANOS);
        }
    }
}
