/** Health, the meters of endpoints and the Actuator endpoint. Not for applications. */
@NullMarked
package dev.rdmaspring.actuate.internal;

import org.jspecify.annotations.NullMarked;
