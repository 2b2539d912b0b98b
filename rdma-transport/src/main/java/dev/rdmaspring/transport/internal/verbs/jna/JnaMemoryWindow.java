package dev.rdmaspring.transport.internal.verbs.jna;

import com.sun.jna.Pointer;
import dev.rdmaspring.transport.internal.verbs.MemoryWindow;
import dev.rdmaspring.transport.internal.verbs.jna.Structs.IbvContext;
import dev.rdmaspring.transport.internal.verbs.jna.Structs.IbvMw;
import java.nio.ByteBuffer;

/** An {@code ibv_mw}. */
final class JnaMemoryWindow implements MemoryWindow {
    private final JnaDevice device;
    /** The struct's {@code rkey}, as a view so that writing it costs no native call. */
    private final ByteBuffer keyInStruct;

    private long handle;
    private int key;

    JnaMemoryWindow(JnaDevice device, long domain) {
        this.device = device;
        handle = Calls.orNull(
                "ibv_alloc_mw",
                device.driverCall("ibv_alloc_mw", IbvContext.OPS__ALLOC_MW)
                        .invokeLong(new Object[] {domain, C.IBV_MW_TYPE_2}));
        keyInStruct = new Pointer(handle).getByteBuffer(IbvMw.RKEY, Integer.BYTES);
        key = keyInStruct.getInt(0);
    }

    @Override
    public int key() {
        return key;
    }

    /** Returns the handle for a bind request. Drivers read the previous key from the struct, and leave it to us to keep it there. */
    long prepareBind(int newKey) {
        if (handle == 0) {
            throw new IllegalStateException("The memory window was deallocated");
        }
        keyInStruct.putInt(0, key);
        key = newKey;
        return handle;
    }

    @Override
    public void close() {
        if (handle != 0) {
            Calls.orGone(
                    "ibv_dealloc_mw",
                    device.driverCall("ibv_dealloc_mw", IbvContext.OPS__DEALLOC_MW)
                            .invokeInt(new Object[] {handle}));
            handle = 0;
        }
    }
}
