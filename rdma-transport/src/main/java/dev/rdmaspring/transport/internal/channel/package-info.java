/** What streams and subscriptions share: their place in a session, and their credit. Not public API. */
@NullMarked
package dev.rdmaspring.transport.internal.channel;

import org.jspecify.annotations.NullMarked;
