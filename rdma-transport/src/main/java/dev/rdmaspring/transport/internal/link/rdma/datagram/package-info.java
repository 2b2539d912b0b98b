/** Datagrams on UD queue pairs. Not public API. */
@NullMarked
package dev.rdmaspring.transport.internal.link.rdma.datagram;

import org.jspecify.annotations.NullMarked;
