package dev.rdmaspring.transport;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.transport.internal.verbs.jna.LabFixture;
import java.net.InetAddress;
import org.junit.jupiter.api.Tag;

@Tag("device")
class VerbsBufferTest extends BufferBehaviour {
    private final LabFixture lab = new LabFixture();
    private final long rnrEventsBefore = lab.rnrEvents();

    @Override
    Provider provider() {
        return Provider.VERBS;
    }

    @Override
    InetAddress serverAddress() {
        return lab.server().address();
    }

    @Override
    InetAddress clientAddress() {
        return lab.client().address();
    }

    @Override
    void assertNothingLeft() {
        assertThat(lab.rnrEvents()).isEqualTo(rnrEventsBefore);
        assertThat(lab.liveObjects()).isEmpty();
    }

    @Override
    boolean hasRdma() {
        return true;
    }
}
