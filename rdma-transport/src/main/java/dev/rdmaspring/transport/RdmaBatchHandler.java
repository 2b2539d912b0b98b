package dev.rdmaspring.transport;

import java.util.List;

/** Receives the messages of a route several at a time. A batch is what is already waiting; none is delayed for it. */
public interface RdmaBatchHandler extends RdmaHandler {
    /** The most messages in one batch. */
    int limit();
    /** Handles messages, in the order that the lane would have started them. Returning or throwing finishes each that was not answered or deferred. */
    void onBatch(List<RdmaDelivery> deliveries) throws Exception;

    @Override
    default void onMessage(RdmaDelivery delivery) throws Exception {
        onBatch(List.of(delivery));
    }
}
