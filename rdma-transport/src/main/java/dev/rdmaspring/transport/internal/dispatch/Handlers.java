package dev.rdmaspring.transport.internal.dispatch;

import dev.rdmaspring.transport.RdmaBatchHandler;
import dev.rdmaspring.transport.RdmaDelivery;
import dev.rdmaspring.transport.Reason;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Calls the application's code for a message. Whatever that code does, these methods return, with the message finished or
 * deferred and the thread's interrupt flag clear.
 */
final class Handlers {
    private Handlers() {}

    static void run(Inbound message) {
        try {
            message.target().handler().onMessage(message);
        } catch (Throwable e) {
            onThrown(message, e);
        }
        onReturned(message);
    }

    /** Lets the lane add to a batch that has its first message, and leaves out those that are abandoned. */
    static void runBatch(RdmaBatchHandler handler, List<Inbound> batch, long now) {
        try {
            batch.get(0).target().lane().fill(batch, handler.limit());
            List<RdmaDelivery> live = new ArrayList<>(batch.size());
            for (Inbound message : batch) {
                if (!live.isEmpty() && message.isAbandoned(now)) {
                    message.result = Inbound.Result.DROPPED;
                } else {
                    live.add(message);
                }
            }
            handler.onBatch(Collections.unmodifiableList(live));
        } catch (Throwable e) {
            for (int i = 0; i < batch.size(); i++) {
                onThrown(batch.get(i), e);
            }
        }
        for (int i = 0; i < batch.size(); i++) {
            onReturned(batch.get(i));
        }
    }

    static void runTask(Inbound message) {
        runDeferred(message, Objects.requireNonNull(message.deferral).takeTask());
    }

    static void runCancellation(Inbound message) {
        runDeferred(message, Objects.requireNonNull(message.deferral).takeCancellation());
    }

    private static void runDeferred(Inbound message, @Nullable Runnable code) {
        try {
            if (code != null) {
                code.run();
            }
        } catch (Throwable e) {
            onThrown(message, e);
        }
        onReturned(message);
    }

    private static void onThrown(Inbound message, Throwable thrown) {
        Deferral deferral = message.deferral;
        message.retained |= deferral != null && deferral.isInOrder();
        try {
            message.fail(Reason.LISTENER, "The listener threw", thrown);
        } catch (OutOfMemoryError e) {
            // With no memory even for a failure, the sender's deadline has to end the call.
            if (deferral != null) {
                deferral.drop();
            } else if (message.result == null) {
                message.result = Inbound.Result.DROPPED;
            }
        }
    }

    private static void onReturned(Inbound message) {
        Thread.interrupted();
        if (message.deferral == null) {
            message.setDone();
        }
    }
}
