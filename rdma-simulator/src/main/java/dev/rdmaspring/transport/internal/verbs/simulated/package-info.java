/**
 * The verbs in memory, as strict as hardware and with faults on demand. One lock, the network's, guards everything.
 * There are no threads: whatever is delayed happens when somebody next polls or waits. Not public API.
 */
@NullMarked
package dev.rdmaspring.transport.internal.verbs.simulated;

import org.jspecify.annotations.NullMarked;
