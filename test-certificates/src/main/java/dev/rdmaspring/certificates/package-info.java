/** Certificates that tests and benchmarks make as they run, so that no key is kept in the repository. */
@NullMarked
package dev.rdmaspring.certificates;

import org.jspecify.annotations.NullMarked;
