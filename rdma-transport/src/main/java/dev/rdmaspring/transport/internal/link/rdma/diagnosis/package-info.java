/** Turns error numbers, events and timeouts into failures with a cause and a remedy. Not public API. */
@NullMarked
package dev.rdmaspring.transport.internal.link.rdma.diagnosis;

import org.jspecify.annotations.NullMarked;
