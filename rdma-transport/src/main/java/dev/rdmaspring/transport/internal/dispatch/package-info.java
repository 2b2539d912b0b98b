/** The way of a message from its arrival to a listener, and of the result back to the loop. Not public API. */
@NullMarked
package dev.rdmaspring.transport.internal.dispatch;

import org.jspecify.annotations.NullMarked;
