/** What sending and dispatch share: descriptors, their queues, payloads and counters. Not public API. */
@NullMarked
package dev.rdmaspring.transport.internal.message;

import org.jspecify.annotations.NullMarked;
