/** The frames of a session and their fields: bytes in, bytes out, and no state. */
@NullMarked
package dev.rdmaspring.transport.internal.wire;

import org.jspecify.annotations.NullMarked;
