package dev.rdmaspring.transport;

/**
 * A handler that reads its callers' items, through {@link RdmaDelivery#acceptStream()}. A call that brings items is refused before it
 * reaches any other handler, which would take it for an ordinary message.
 */
@FunctionalInterface
public interface RdmaStreamHandler extends RdmaHandler {}
