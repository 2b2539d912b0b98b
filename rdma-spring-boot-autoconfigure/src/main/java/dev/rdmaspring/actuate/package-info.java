/** The meters of devices and the tracing, which an application may replace. */
@NullMarked
package dev.rdmaspring.actuate;

import org.jspecify.annotations.NullMarked;
