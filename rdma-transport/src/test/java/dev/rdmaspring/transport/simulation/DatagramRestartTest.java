package dev.rdmaspring.transport.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.Framing;
import dev.rdmaspring.transport.LaneSettings;
import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.RdmaCall;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A receiver that restarts has a new queue pair, and a crashed one cannot say so. */
class DatagramRestartTest {
    private final World world = new World(1);
    private final Machine receiver = world.machine("receiver");
    private final Machine sender = world.machine("sender");
    private final List<Integer> heard = new ArrayList<>();
    private int sent;

    @AfterEach
    void nothingLeaked() {
        world.closeAndCheck();
    }

    private Node start(Machine machine, EndpointSettings.Builder settings, Framing framing) {
        Node node = new Node(world, machine, settings.qpType(QpType.UD).framing(framing));
        node.endpoint.lane(LaneSettings.builder("all")
                .route("", delivery -> heard.add((int) delivery.payloadBytes()[0]))
                .build());
        node.endpoint.start();
        return node;
    }

    private void sendEach10Millis(Node client, int count) {
        for (int i = 0; i < count; i++) {
            var unused = client.endpoint.send(RdmaCall.send(""), new byte[] {(byte) sent++}, reply -> reply);
            world.runFor(10 * World.MILLIS);
        }
    }

    private void restart(Node server, Framing framing) {
        server.close();
        world.runUntil("it has gone", server::isGone);
        start(receiver, receiver.listening(), framing);
    }

    @ParameterizedTest
    @EnumSource
    void aStreamLosesNoMoreThanATenthOfASecond(Framing framing) {
        Node server = start(receiver, receiver.listening(), framing);
        Node client = start(sender, sender.dialling(List.of(receiver)), framing);
        sendEach10Millis(client, 25);

        restart(server, framing);
        sendEach10Millis(client, 75);

        assertThat(heard).doesNotHaveDuplicates().isSorted().hasSizeGreaterThanOrEqualTo(90);
    }

    @ParameterizedTest
    @EnumSource
    void whatIsSentOnceTheReceiverIsMissedWaitsForItsReturn(Framing framing) {
        Node server = start(receiver, receiver.listening(), framing);
        Node client = start(sender, sender.dialling(List.of(receiver)), framing);
        sendEach10Millis(client, 5);

        server.close();
        sendEach10Millis(client, 115);
        start(receiver, receiver.listening(), framing);
        world.runFor(110 * World.MILLIS);

        assertThat(heard).containsAll(IntStream.range(15, 120).boxed().toList());
    }

    @ParameterizedTest
    @EnumSource
    void theFirstDatagramAfterAPauseIsNotLost(Framing framing) {
        Node server = start(receiver, receiver.listening(), framing);
        Node client = start(sender, sender.dialling(List.of(receiver)), framing);
        sendEach10Millis(client, 1);
        world.runFor(8 * World.SECONDS);

        restart(server, framing);
        world.runFor(200 * World.MILLIS);
        sendEach10Millis(client, 2);

        assertThat(heard).containsExactly(0, 1, 2);
    }

    @Test
    void aLookUpThatGetsNoAnswerDelaysThatDatagramOnlyBriefly() {
        start(receiver, receiver.listening(), Framing.MESSAGE);
        Node client = start(sender, sender.dialling(List.of(receiver)), Framing.MESSAGE);
        world.runFor(World.SECONDS);
        receiver.device().blackhole(true);

        var left = client.endpoint.send(RdmaCall.send(""), new byte[1], reply -> reply);
        world.runFor(110 * World.MILLIS);

        assertThat(left).isCompleted();
    }
}
