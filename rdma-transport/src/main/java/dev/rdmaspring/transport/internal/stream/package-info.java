/** Streams: their two ends, and the ways in which applications read and write them. Not public API. */
@NullMarked
package dev.rdmaspring.transport.internal.stream;

import org.jspecify.annotations.NullMarked;
