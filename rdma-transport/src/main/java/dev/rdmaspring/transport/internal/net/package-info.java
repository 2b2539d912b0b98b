/** The host's IP addresses and subnets, which every provider needs. Not public API. */
@NullMarked
package dev.rdmaspring.transport.internal.net;

import org.jspecify.annotations.NullMarked;
