package dev.rdmaspring.messaging;

import dev.rdmaspring.transport.RdmaSendException;
import org.jspecify.annotations.Nullable;

/**
 * What one of several peers made of a message.
 *
 * @param instanceId the peer, or the address of a listed server that has never answered
 * @param value its reply; null if it gave no value or failed
 * @param failure why it failed; null if it succeeded
 */
public record PeerResult<T>(
        String instanceId, @Nullable T value, @Nullable RdmaSendException failure) {}
