/** The way of a message from its sender to its outcome: the log, the budget, deadlines and futures. Not public API. */
@NullMarked
package dev.rdmaspring.transport.internal.send;

import org.jspecify.annotations.NullMarked;
