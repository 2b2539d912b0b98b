/** Links on RC and UC queue pairs. Not public API. */
@NullMarked
package dev.rdmaspring.transport.internal.link.rdma.connected;

import org.jspecify.annotations.NullMarked;
