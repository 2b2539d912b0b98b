package dev.rdmaspring.transport;

/** Receives the messages of a route. */
@FunctionalInterface
public interface RdmaHandler {

    /**
     * Handles one message. Returning finishes it with no value, unless it was answered or deferred. An exception fails
     * it with reason {@code LISTENER}, as {@link RdmaResponder#fail(Reason, String, Throwable)} does.
     *
     * @param delivery borrowed until this method returns, and for this thread only
     */
    void onMessage(RdmaDelivery delivery) throws Exception;
}
