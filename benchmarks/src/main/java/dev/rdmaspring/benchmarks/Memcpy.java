package dev.rdmaspring.benchmarks;

import com.sun.jna.Function;
import com.sun.jna.Memory;
import com.sun.jna.Platform;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/** Times the C library's {@code memcpy}, between two areas that are too large for the processor's caches. */
final class Memcpy {
    private static final long AREA = 256L << 20;

    private final Function memcpy = Function.getFunction(Platform.C_LIBRARY_NAME, "memcpy");
    private final Memory source = new Memory(AREA);
    private final Memory target = new Memory(AREA);

    Memcpy() {
        // Faults every page in, which is no part of a copy.
        source.setMemory(0, AREA, (byte) 1);
        target.setMemory(0, AREA, (byte) 2);
    }

    /** In processor time. */
    double millisForAGiB() {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        long before = threads.getCurrentThreadCpuTime();
        for (long copied = 0; copied < 1 << 30; copied += AREA) {
            memcpy.invokePointer(new Object[] {target, source, AREA});
        }
        return (threads.getCurrentThreadCpuTime() - before) / 1e6;
    }
}
