/** What runs an engine on the simulated verbs and on virtual time. Not public API. */
@NullMarked
package dev.rdmaspring.transport.internal.simulator;

import org.jspecify.annotations.NullMarked;
