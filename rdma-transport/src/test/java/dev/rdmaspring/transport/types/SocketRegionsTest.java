package dev.rdmaspring.transport.types;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RemoteRegion;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class SocketRegionsTest extends RegionsBehaviour {
    SocketRegionsTest() {
        super(new Ground.Sockets());
    }

    @Test
    void transferForAnOwnerThatIsGoneEndsAsNotSent() {
        RdmaEndpoint impatient = ground.start(
                ground.dialling(QpType.RC, owner.localAddress()).requestTimeout(Duration.ofMillis(700)), null);
        Ground.until(() -> !impatient.peers().isEmpty());
        RemoteRegion board = impatient.regions().lookUp("board").join();
        owner.close();
        Ground.until(() -> impatient.peers().isEmpty());

        assertThat(board.write(0, new byte[BOARD.size()]))
                .failsWithin(Duration.ofSeconds(10))
                .withThrowableThat()
                .withMessageContaining("NOT_SENT")
                .withMessageNotContaining("UNKNOWN");
    }
}
