/** Links through memory that two processes of one host share. Not public API. */
@NullMarked
package dev.rdmaspring.transport.internal.link.shm;

import org.jspecify.annotations.NullMarked;
