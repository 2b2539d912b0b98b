package dev.rdmaspring.transport.internal.verbs.jna;

import dev.rdmaspring.transport.internal.link.rdma.SharedReceiveBehaviour;
import dev.rdmaspring.transport.internal.verbs.VerbsFixture;
import org.junit.jupiter.api.Tag;

@Tag("device")
class DeviceSharedReceiveTest extends SharedReceiveBehaviour {

    @Override
    protected VerbsFixture createFixture() {
        return new LabFixture();
    }
}
