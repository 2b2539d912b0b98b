/** What the JSON codec adds to a mapper, so that no value changes on its way. Loaded only when Jackson is present. */
@NullMarked
package dev.rdmaspring.messaging.internal.json;

import org.jspecify.annotations.NullMarked;
