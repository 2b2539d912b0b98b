/** TLS 1.3 around a link of any provider, with the JDK's {@code SSLEngine}. Not public API. */
@NullMarked
package dev.rdmaspring.transport.internal.tls;

import org.jspecify.annotations.NullMarked;
