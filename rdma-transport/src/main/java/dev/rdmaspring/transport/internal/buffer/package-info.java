/** The pool of off-heap memory under messages, and the handles to it. */
@NullMarked
package dev.rdmaspring.transport.internal.buffer;

import org.jspecify.annotations.NullMarked;
