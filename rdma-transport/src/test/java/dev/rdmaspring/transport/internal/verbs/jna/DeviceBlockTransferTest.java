package dev.rdmaspring.transport.internal.verbs.jna;

import dev.rdmaspring.transport.internal.link.rdma.BlockTransferBehaviour;
import dev.rdmaspring.transport.internal.verbs.VerbsFixture;
import org.junit.jupiter.api.Tag;

@Tag("device")
class DeviceBlockTransferTest extends BlockTransferBehaviour {

    @Override
    protected VerbsFixture createFixture() {
        return new LabFixture();
    }
}
