/** Addresses, dialling, admission, the handshake, and the choice of a peer for each message. Not public API. */
@NullMarked
package dev.rdmaspring.transport.internal.peer;

import org.jspecify.annotations.NullMarked;
