package dev.rdmaspring.transport.fuzz;

import dev.rdmaspring.transport.Balance;
import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaLane;
import dev.rdmaspring.transport.internal.link.Link;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** Fuzzes the handshake and every frame: two scripted peers against a whole engine that has work of its own. */
public final class SessionTarget {
    private static final String SECRET = "the secret of the fuzz target";
    private static final List<String> ROUTES = List.of("a", "b", "other");

    private final Input in;
    private final Subject subject;
    private final List<ScriptedPeer> peers;
    private final boolean strangers;
    private final String setting;

    private SessionTarget(Input in, QpType type) {
        this.in = in;
        boolean listens = in.oneIn(2);
        boolean guarded = in.oneIn(2);
        boolean mismatched = in.oneIn(16);
        strangers = mismatched && guarded;
        setting = (listens ? "listening" : "dialling") + (guarded ? " with a secret: " : ": ");
        subject = new Subject(
                listens,
                in.oneIn(2) ? Link.MIN_PACKET : 16_380,
                settings -> (guarded ? settings.secrets(List.of("an older secret of the target", SECRET)) : settings)
                        .qpType(type)
                        .topics(type == QpType.RC ? SubjectChannels.settings() : List.of())
                        .balance(in.pick(List.of(Balance.values()))));
        String secret = mismatched ? (guarded && in.oneIn(2) ? null : "another secret") : guarded ? SECRET : null;
        peers = List.of(new ScriptedPeer(subject, 0, listens, secret), new ScriptedPeer(subject, 1, listens, secret));
    }

    public static void fuzzerTestOneInput(byte[] data) {
        run(data);
    }

    /** Returns the names of the states that it reached. */
    static List<String> run(byte[] data) {
        return run(new Input(data), QpType.RC);
    }

    static List<String> run(Input in, QpType type) {
        SessionTarget target = new SessionTarget(in, type);
        while (target.in.hasMore()) {
            target.step();
        }
        target.subject.close();
        if (target.subject.endpoint.counters().messagesLost() > 0) {
            target.subject.reached.add("loss");
        }
        return target.subject.reached.stream()
                .map(state -> target.setting + state)
                .toList();
    }

    private void step() {
        ScriptedPeer peer = peers.get(in.below(2));
        switch (in.below(16)) {
            case 15 -> disturb(peer);
            case 14 -> subject.finishDeferred(1 + in.below(4));
            case 13 -> subject.channels.act(in);
            case 12, 11, 10 -> send();
            case 9, 8, 7 -> peer.join(in);
            default -> peer.act(in);
        }
        if (!in.oneIn(4)) {
            subject.settle();
        }
        Findings.require(
                !strangers
                        || (subject.routes.isEmpty() && subject.endpoint.peers().isEmpty()),
                "strangers stay out");
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    private void send() {
        RdmaCall call = in.oneIn(4) ? RdmaCall.send(in.pick(ROUTES)) : RdmaCall.request(in.pick(ROUTES));
        call = switch (in.below(8)) {
            case 7 -> call.toPeer("peer" + in.below(2));
            case 6 -> call.withHeaders(Map.of(RdmaCall.KEY_HEADER, "key" + in.below(4)));
            default -> call;
        };
        int size = in.size(Subject.MAX_SIZE);
        if (in.oneIn(4)) {
            subject.sendForFuture(call, new byte[size]);
        } else {
            subject.send(call, size, in.oneIn(4) ? 20 : 3000);
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    private void disturb(ScriptedPeer peer) {
        switch (in.below(12)) {
            case 0, 1 -> subject.pass(25 * Subject.MILLIS);
            case 2 -> {
                for (int ticks = in.below(48); ticks > 0; ticks--) {
                    subject.pass(200 * Subject.MILLIS);
                }
            }
            case 3, 4 -> subject.cancelOne(in);
            case 5 -> in.pick(subject.lanes).pause();
            case 6 -> subject.lanes.forEach(RdmaLane::resume);
            case 7, 8 -> {
                if (peer.link != null) {
                    peer.link.cut();
                }
                peer.walkAway();
            }
            case 9 -> {
                if (peer.link != null) {
                    peer.link.toggleFull();
                }
            }
            case 10 -> peer.walkAway();
            default -> {
                if (in.oneIn(2)) {
                    subject.endpoint.drain(Duration.ofSeconds(1));
                } else {
                    peer.restart();
                }
            }
        }
    }
}
