/** What an endpoint asks of the protocol under it. Not public API. */
@NullMarked
package dev.rdmaspring.transport.internal.carrier;

import org.jspecify.annotations.NullMarked;
