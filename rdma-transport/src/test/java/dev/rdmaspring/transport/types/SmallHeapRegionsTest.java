package dev.rdmaspring.transport.types;

import static dev.rdmaspring.transport.types.Ground.at;
import static dev.rdmaspring.transport.types.Ground.failureOf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.transport.Access;
import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaRegion;
import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.RegionSettings;
import dev.rdmaspring.transport.RemoteRegion;
import dev.rdmaspring.transport.faults.ChildJvm;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

/** Transfers on sockets that are larger than the heap. */
class SmallHeapRegionsTest {
    @Test
    void largeTransfersFitAndOneThatCannotFailsAlone() throws Exception {
        List<String> launcher = List.of("env", "_JAVA_OPTIONS=-Xmx64m -XX:MaxDirectMemorySize=1020m");
        try (ChildJvm child = new ChildJvm(launcher, Mover.class)) {
            assertThat(child.readLine()).isEqualTo("done");
        }
    }

    static final class Mover {
        private static final int SIZE = 500 << 20;

        public static void main(String[] arguments) throws Exception {
            Ground ground = new Ground.Sockets();
            RdmaEndpoint owner = ground.start(
                    ground.listening(QpType.RC)
                            .regions(List.of(new RegionSettings("large", SIZE, Set.of(Access.values())))),
                    null);
            RdmaEndpoint user = ground.start(ground.dialling(QpType.RC, owner.localAddress()), null);
            RemoteRegion remote = user.regions().lookUp("large").join();
            ByteBuffer theirs = owner.regions().get("large").memory();
            RdmaRegion local = user.regions().allocate(SIZE);

            stamp(theirs, 1);
            remote.read(0, local, 0, SIZE).get(40, TimeUnit.SECONDS);
            assertThat(local.memory().mismatch(theirs)).isEqualTo(-1);
            stamp(local.memory(), 2);
            remote.write(0, local, 0, SIZE).get(40, TimeUnit.SECONDS);
            assertThat(local.memory().mismatch(theirs)).isEqualTo(-1);

            assertThat(failureOf(remote.read(0, SIZE), Outcome.NOT_SENT, Reason.TOO_LARGE))
                    .hasMessageContaining("Java heap space");
            assertThat(failureOf(remote.write(0, new byte[24 << 20]), Outcome.NOT_SENT, Reason.TOO_LARGE))
                    .hasMessageContaining("direct memory");
            assertThat(remote.fetchAndAdd(0, 1).join()).isEqualTo(2);
            System.out.println("done");
        }

        private static void stamp(ByteBuffer memory, long first) {
            for (int at = 0; at < SIZE; at += 4096) {
                memory.putLong(at, first + at);
            }
        }
    }
}
