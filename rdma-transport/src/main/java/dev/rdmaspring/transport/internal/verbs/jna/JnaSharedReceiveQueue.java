package dev.rdmaspring.transport.internal.verbs.jna;

import com.sun.jna.Memory;
import dev.rdmaspring.transport.internal.verbs.Errno;
import dev.rdmaspring.transport.internal.verbs.MemoryRegion;
import dev.rdmaspring.transport.internal.verbs.SharedReceiveQueue;
import dev.rdmaspring.transport.internal.verbs.jna.Structs.IbvSrqInitAttr;

/** An {@code ibv_srq}. */
final class JnaSharedReceiveQueue implements SharedReceiveQueue {
    private final JnaDevice device;
    private final RequestChain receives = RequestChain.ofReceives();
    private long handle;

    JnaSharedReceiveQueue(JnaDevice device, long domain, int depth) {
        this.device = device;
        try (Memory attributes = Calls.zeroed(IbvSrqInitAttr.SIZEOF)) {
            attributes.setInt(IbvSrqInitAttr.ATTR__MAX_WR, depth);
            attributes.setInt(IbvSrqInitAttr.ATTR__MAX_SGE, 1);
            Calls.clearErrno();
            handle = Calls.orNull("ibv_create_srq", device.verbs.ibv_create_srq(domain, attributes));
        }
    }

    /** Returns 0 if it is closed or belongs to another device. */
    long handleOn(JnaDevice wanted) {
        return device == wanted ? handle : 0;
    }

    @Override
    public void stageReceive(long id, MemoryRegion region, int offset, int length) {
        JnaMemoryRegion target = (JnaMemoryRegion) region;
        target.checkRange(offset, length);
        receives.add(id, target, offset, length);
    }

    @Override
    public int postReceives() {
        int result = handle == 0 || receives.isEmpty()
                ? Errno.EINVAL
                : device.dataPath.postSharedReceive(handle, receives.seal(), receives.firstFailed());
        receives.clear();
        return Calls.errnoOf(result);
    }

    @Override
    public void close() {
        if (handle != 0) {
            Calls.orGone("ibv_destroy_srq", device.verbs.ibv_destroy_srq(handle));
            handle = 0;
            receives.forgetRegions();
        }
    }
}
