/** What one loop has on its devices: polling, listeners, queues and locked memory. Not public API. */
@NullMarked
package dev.rdmaspring.transport.internal.link.rdma.device;

import org.jspecify.annotations.NullMarked;
