package dev.rdmaspring.transport.internal.link.rdma;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.transport.internal.link.LinkRig;
import dev.rdmaspring.transport.internal.link.LinkRig.Pair;
import dev.rdmaspring.transport.internal.verbs.VerbsFixture;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Many links on one shared receive queue, on every implementation of the verbs. No test may leak. */
public abstract class SharedReceiveBehaviour {
    protected VerbsFixture fixture;
    protected LinkRig rig;

    protected abstract VerbsFixture createFixture();

    @BeforeEach
    final void openRig() {
        fixture = createFixture();
        rig = RdmaLinkBehaviour.rigOn(fixture);
    }

    @AfterEach
    final void closeRig() {
        rig.close();
        assertThat(fixture.liveObjects()).isEmpty();
    }

    @Test
    void burstFromManyPeersMeetsReceiverNotReadyAndLosesNothing() {
        List<Pair> pairs = connect(10);
        assertThat(serverPinned()).isLessThan(4 << 20);
        long rnrEvents = fixture.rnrEvents();
        List<byte[]> sent = LinkRig.packets(1, 60, 100);

        pairs.forEach(pair -> pair.client().send(sent));
        rig.runUntil(() -> fixture.rnrEvents() > rnrEvents + 20, rig.clientLoop);

        rig.runUntil(
                () -> pairs.stream().allMatch(pair -> pair.server().received.size() == sent.size()));
        pairs.forEach(pair -> LinkRig.assertSame(pair.server().received, sent));
    }

    @Test
    void laterLinkGetsAFullSendRingOnlyWhileItIsBusy() {
        Pair last = connect(5).get(4);
        rig.exchange(last, 2, 16_000);
        long idle = serverPinned();

        rig.exchange(last, 100, 16_000);

        assertThat(serverPinned()).isEqualTo(idle + (256 << 10));
        rig.runUntil(() -> serverPinned() == idle);
        rig.exchange(last, 20, 16_000);
    }

    @Test
    void linksThatCloseOnUnreadPacketsLeaveTheirBuffersToTheRest() {
        Pair keeper = rig.connect();
        for (int i = 0; i < 3; i++) {
            Pair closing = rig.connect();
            closing.client().send(LinkRig.packets(1, 31, 10));
            rig.runFor(Duration.ofMillis(20), rig.clientLoop);
            closing.server().close();
            rig.failureOf(closing.client());
        }
        long rnrEvents = fixture.rnrEvents();

        rig.exchange(keeper, 200, 100);

        assertThat(fixture.rnrEvents()).isEqualTo(rnrEvents);
    }

    protected final List<Pair> connect(int count) {
        return Stream.generate(rig::connect).limit(count).toList();
    }

    protected final long serverPinned() {
        return rig.serverFabric.deviceStatus(fixture.server().device()).pinnedBytes();
    }
}
