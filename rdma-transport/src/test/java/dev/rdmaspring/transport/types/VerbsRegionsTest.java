package dev.rdmaspring.transport.types;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.transport.Provider;
import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RemoteRegion;
import dev.rdmaspring.transport.faults.ChildJvm;
import dev.rdmaspring.transport.faults.Lab;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("device")
class VerbsRegionsTest extends RegionsBehaviour {
    private static final int ADDS = 10_000;

    VerbsRegionsTest() {
        super(new Ground.Verbs());
    }

    @Test
    void twoProcessesAddToOneCounter() throws Exception {
        String port = Integer.toString(owner.localAddress().getPort());
        try (ChildJvm first = new ChildJvm(List.of(), Adder.class, port, ground.near);
                ChildJvm second = new ChildJvm(List.of(), Adder.class, port, ground.far)) {
            assertThat(List.of(first.readLine(), second.readLine())).containsOnly("done");
        }
        assertThat(owner.regions().get("board").memory().getLong(0)).isEqualTo(2 * ADDS);
    }

    /** Waits for the other process first, so that the two really do take turns. */
    static final class Adder {
        public static void main(String[] arguments) {
            Ground ground = new Ground.Verbs();
            RdmaEndpoint endpoint = ground.start(
                    ground.dialling(QpType.RC, Ground.at(ground.far, Integer.parseInt(arguments[0])))
                            .localAddress(Ground.at(arguments[1], 0))
                            .connectTimeout(Duration.ofSeconds(30)),
                    null);
            RemoteRegion board = endpoint.regions().lookUp("board").join();
            board.fetchAndAdd(8, 1).join();
            Ground.until(() -> board.fetchAndAdd(8, 0).join() == 2);
            for (int done = 0; done < ADDS; done += 10) {
                Stream.generate(() -> board.fetchAndAdd(0, 1))
                        .limit(10)
                        .toList()
                        .forEach(CompletableFuture::join);
            }
            System.out.println("done");
        }
    }

    @Test
    @SuppressWarnings("try")
    void handleFollowsItsSessionToTcpAndBack() {
        RdmaEndpoint server =
                ground.start(ground.listening(QpType.RC).fallback(true).regions(List.of(BOARD)), null);
        RdmaEndpoint client =
                ground.start(ground.dialling(QpType.RC, server.localAddress()).fallback(true), null);
        Ground.until(() -> client.counters().connections(Provider.VERBS) == 1);
        RemoteRegion board = client.regions().lookUp("board").join();
        board.fetchAndAdd(0, 1).join();

        try (Lab.Fault blocked = Lab.roceBlocked()) {
            Ground.until(() -> client.counters().connections(Provider.SOCKET) == 1);
            assertThat(board.fetchAndAdd(0, 1).join()).isEqualTo(1);
        }

        Ground.until(() -> client.counters().connections(Provider.VERBS) == 1);
        assertThat(board.fetchAndAdd(0, 1).join()).isEqualTo(2);
        long messages = server.counters().messagesReceived();
        assertThat(board.fetchAndAdd(0, 1).join()).isEqualTo(3);
        assertThat(server.counters().messagesReceived()).isEqualTo(messages);
    }
}
