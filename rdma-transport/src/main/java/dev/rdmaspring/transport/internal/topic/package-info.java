/** Topics over sessions: a publisher's subscribers and what waits for them, and a subscriber's feeds. Not public API. */
@NullMarked
package dev.rdmaspring.transport.internal.topic;

import org.jspecify.annotations.NullMarked;
