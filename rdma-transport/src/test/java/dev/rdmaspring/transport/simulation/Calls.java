package dev.rdmaspring.transport.simulation;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.RdmaCall;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;

/** Requests whose reply names the node that ran them. */
final class Calls {
    static final RdmaCall WHO = RdmaCall.request("who");

    private final World world;

    Calls(World world) {
        this.world = world;
    }

    /** Starts a node that answers {@link #WHO} with the given name. */
    Node start(String name, Machine machine, EndpointSettings.Builder settings, String instanceId) {
        Node node = new Node(world, machine, settings.requestTimeout(Duration.ofSeconds(10)), instanceId);
        node.lane("who", delivery -> delivery.reply(name.getBytes(UTF_8), Map.of()));
        node.endpoint.start();
        world.runFor(50 * World.MILLIS);
        return node;
    }

    Node server(Machine machine) {
        return start(machine.name(), machine, machine.listeningOnBoth(), machine.name());
    }

    void stop(Node node) {
        node.close();
        world.runUntil("it has gone", node::isGone);
        world.runFor(World.MILLIS);
    }

    CompletableFuture<String> send(Node from, RdmaCall call) {
        return from.endpoint
                .send(call, new byte[0], reply -> new String(reply.payloadBytes(), UTF_8))
                .exceptionally(failure ->
                        (failure instanceof CompletionException ? failure.getCause() : failure).getMessage());
    }

    /** The name of the node that ran it, or the text of its failure. */
    String ask(Node from, RdmaCall call) {
        return answer(send(from, call));
    }

    String answer(CompletableFuture<String> sent) {
        world.runUntil("a request has ended", sent::isDone);
        return sent.join();
    }

    Map<String, String> askAll(Node from) {
        Map<String, CompletableFuture<String>> sent = new LinkedHashMap<>();
        from.endpoint.toAll(WHO).forEach((name, call) -> sent.put(name, send(from, call)));
        Map<String, String> answers = new LinkedHashMap<>();
        sent.forEach((name, future) -> answers.put(name, answer(future)));
        return answers;
    }
}
