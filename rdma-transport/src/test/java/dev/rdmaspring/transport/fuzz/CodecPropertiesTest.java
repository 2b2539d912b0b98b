package dev.rdmaspring.transport.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.fuzz.Wire.Frame;
import dev.rdmaspring.transport.internal.link.Link;
import dev.rdmaspring.transport.internal.wire.Headers;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Holds the engine's codec against the wire format's page. A failure names its seed. */
class CodecPropertiesTest {
    private static final List<String> LETTERS = List.of("a", "Z", "\0", "\n", "é", "€", "😀");
    private static final byte[] NONE = {};

    @Test
    void ourRequestReadsAsSentAndItsReplyAsWrittenHoweverEitherIsCut() {
        Seeds.each(200, random -> {
            try (Bench bench = new Bench(random.nextInt(Link.MIN_PACKET, 20_000))) {
                String route = "x" + text(random, random.nextInt(255));
                Map<String, String> headers = headers(random);
                byte[] payload = payload(random);
                long number = bench.peer.conversation.received;
                CompletableFuture<Map.Entry<Map<String, String>, byte[]>> reply = bench.subject.endpoint.send(
                        RdmaCall.request(route).withHeaders(headers),
                        payload,
                        value -> Map.entry(value.headers(), value.payloadBytes()));
                List<Frame> frames = bench.exchange();
                assertThat(Arrays.copyOf(frames.get(0).body(), frames.get(0).name()))
                        .isEqualTo(Wire.text(route));
                assertContent(frames, Wire.MESSAGE, headers, payload);

                Map<String, String> replyHeaders = headers(random);
                byte[] value = payload(random);
                sendInPieces(bench, new Frame(Wire.REPLY, Bench.CATCH_ALL, 0, number), replyHeaders, value, random);
                assertThat(reply).isCompleted();
                assertThat(reply.join().getKey()).isEqualTo(replyHeaders);
                assertThat(Arrays.mismatch(reply.join().getValue(), value)).isNegative();
            }
        });
    }

    @Test
    void peersRequestIsEchoedWholeHoweverItIsCut() {
        Seeds.each(200, random -> {
            try (Bench bench = new Bench(random.nextInt(Link.MIN_PACKET, 20_000))) {
                Map<String, String> headers = headers(random);
                byte[] payload = payload(random);
                bench.obtainCredit(Bench.ECHO, encode(headers).length + payload.length + Wire.MESSAGE_COST);
                List<Frame> answer =
                        sendInPieces(bench, Bench.request(Bench.ECHO, "", NONE, 0), headers, payload, random);
                assertContent(answer, Wire.REPLY, headers, payload);
            }
        });
    }

    @Test
    void packetCutAtAnyByteDeliversItsWholeFramesAndIsRefusedUnlessNothingIsLeftOver() {
        Seeds.each(5, random -> {
            byte[] packet = Wire.number(0);
            List<Integer> ends = new ArrayList<>(List.of(packet.length));
            for (int i = 0; i < 3; i++) {
                byte[] header = Wire.header(Wire.text("k"), Wire.text(text(random, random.nextInt(8))));
                packet = Wire.concat(
                        packet,
                        Bench.request(Bench.INLINE, "", header, 4 * random.nextInt(4))
                                .bytes());
                ends.add(packet.length);
            }
            for (int length = 1; length <= packet.length; length++) {
                int cut = length;
                try (Bench bench = new Bench()) {
                    bench.peer.link.deliver(Arrays.copyOf(packet, cut));
                    assertThat(bench.subject.routes).as("cut at %d", cut).hasSize((int)
                            ends.stream().skip(1).filter(end -> end <= cut).count());
                    assertThat(bench.peer.link.closed).as("cut at %d", cut).isEqualTo(!ends.contains(cut));
                }
            }
        });
    }

    @Test
    void helloCutAtAnyByteIsRefused() {
        Subject subject =
                new Subject(true, Link.MIN_PACKET, settings -> settings.secrets(List.of("a secret of this test")));
        byte[] hello = new ScriptedPeer(subject, 0, true, "any").hello(Bench.SOUND);
        for (int length = 0; length <= hello.length; length++) {
            StubLink link = subject.fabric.open(Subject.PEERS.get(0));
            link.deliver(Wire.concat(
                    Wire.number(0),
                    new Frame(Wire.HELLO, 0, 0, 0)
                            .with(Arrays.copyOf(hello, length))
                            .bytes()));
            subject.check();
            assertThat(link.closed).as("cut at %d", length).isEqualTo(length < hello.length);
        }
        subject.close();
    }

    @Test
    void headersCutAtAnyByteAreValidOnlyBetweenTwoHeaders() {
        Seeds.each(100, random -> {
            byte[] block = NONE;
            Set<Integer> ends = new HashSet<>(Set.of(0));
            for (Map.Entry<String, String> header : headers(random).entrySet()) {
                block = Wire.concat(block, encode(Map.ofEntries(header)));
                ends.add(block.length);
            }
            for (int length = 0; length <= block.length; length++) {
                Findings.require(
                        Headers.areValid(Arrays.copyOf(block, length), length) == ends.contains(length),
                        "cut at " + length);
            }
        });
    }

    @ParameterizedTest
    @CsvSource({
        "header count, 64, headers are malformed or too many",
        "header bytes, 16384, headers are over the limit",
        "route, 255, name is too long",
        "payload, 100000, over max-message-size"
    })
    void peerMayReachEachLimitAndNotPassIt(String what, int limit, String refusal) {
        try (Bench bench = new Bench()) {
            for (int amount : new int[] {limit, limit + 1}) {
                bench.obtainCredit(Bench.CATCH_ALL, Subject.MAX_SIZE + 1000);
                Frame first = switch (what) {
                    case "header count" -> Bench.request(Bench.CATCH_ALL, "r", Conversation.manyHeaders(amount), 0);
                    case "header bytes" ->
                        Bench.request(Bench.CATCH_ALL, "r", Wire.header(NONE, new byte[amount - 3]), 0);
                    case "route" -> Bench.request(Bench.CATCH_ALL, "r".repeat(amount), NONE, 0);
                    default -> Bench.request(Bench.CATCH_ALL, "r", NONE, amount);
                };
                bench.exchange(first);
                int rest = first.size() + first.name() - first.body().length;
                if (amount == limit && rest > 0) {
                    bench.exchange(new Frame(Wire.MESSAGE_MORE, Bench.CATCH_ALL, 0, 0).with(new byte[rest]));
                }
                assertThat(bench.subject.routes).hasSize(1);
                bench.subject.finishDeferred(1);
            }
            bench.assertRefused(refusal);
        }
    }

    @ParameterizedTest
    @CsvSource({"header count, 64", "header name, 255", "header bytes, 16384", "route, 255", "payload, 100000"})
    void senderMayReachEachLimitAndIsToldItWhenItPassesIt(String what, int limit) {
        try (Bench bench = new Bench()) {
            for (int amount : new int[] {limit, limit + 1}) {
                RdmaCall call = RdmaCall.send(what.equals("route") ? "r".repeat(amount) : "a")
                        .withHeaders(
                                switch (what) {
                                    case "header count" ->
                                        IntStream.range(0, amount)
                                                .boxed()
                                                .collect(Collectors.toMap(String::valueOf, i -> ""));
                                    case "header name" -> Map.of("n".repeat(amount), "");
                                    case "header bytes" -> Map.of("", "v".repeat(amount - 3));
                                    default -> Map.<String, String>of();
                                });
                CompletableFuture<byte[]> future =
                        bench.subject.sendForFuture(call, new byte[what.equals("payload") ? amount : 0]);
                assertThat(bench.exchange().stream().anyMatch(frame -> frame.type() == Wire.MESSAGE))
                        .isEqualTo(amount == limit);
                if (amount > limit) {
                    assertThat(future)
                            .failsWithin(Duration.ZERO)
                            .withThrowableThat()
                            .withMessageContainingAll("NOT_SENT, TOO_LARGE", String.valueOf(limit));
                }
            }
        }
    }

    @Test
    void ucMessageThatThePeersHelloAllowsAndNoPacketFitsIsRefused() {
        try (Bench bench = new Bench(Link.MIN_PACKET, QpType.UC)) {
            CompletableFuture<byte[]> large =
                    bench.subject.sendForFuture(RdmaCall.send("a"), new byte[Link.MIN_PACKET]);
            CompletableFuture<byte[]> next = bench.subject.sendForFuture(RdmaCall.send("a"), new byte[1]);
            bench.exchange();
            assertThat(large)
                    .failsWithin(Duration.ZERO)
                    .withThrowableThat()
                    .withMessageContainingAll("NOT_SENT, TOO_LARGE", "buffer-size");
            assertThat(next).isCompleted();
        }
    }

    private static List<Frame> sendInPieces(
            Bench bench, Frame first, Map<String, String> headers, byte[] payload, SplittableRandom random) {
        byte[] block = encode(headers);
        byte[] content = Wire.concat(block, payload);
        int at = random.nextInt(Math.min(content.length, 60_000) + 1);
        List<Frame> answer = bench.exchange(new Frame(
                first.type(),
                first.flags(),
                first.index(),
                content.length,
                block.length,
                0,
                first.reference(),
                Arrays.copyOf(content, at)));
        while (at < content.length) {
            int end = Math.min(content.length, at + random.nextInt(1 << random.nextInt(16)));
            answer = bench.exchange(
                    new Frame(first.type() + 1, first.index(), 0, 0).with(Arrays.copyOfRange(content, at, end)));
            at = end;
        }
        return answer;
    }

    private static void assertContent(List<Frame> all, int type, Map<String, String> headers, byte[] payload) {
        List<Frame> frames = all.stream()
                .filter(frame -> frame.type() == type || frame.type() == type + 1)
                .toList();
        Frame first = frames.get(0);
        ByteBuffer content = Wire.wrap(
                        Wire.concat(frames.stream().map(Frame::body).toArray(byte[][]::new)))
                .position(first.name());
        assertThat(content.remaining()).isEqualTo(first.size());
        Map<String, String> read = new HashMap<>();
        while (content.position() < first.name() + first.headers()) {
            byte[] name = new byte[content.get() & 0xff];
            byte[] value = new byte[content.getChar()];
            content.get(name).get(value);
            read.put(new String(name, StandardCharsets.UTF_8), new String(value, StandardCharsets.UTF_8));
        }
        assertThat(read).isEqualTo(headers);
        assertThat(content.mismatch(ByteBuffer.wrap(payload))).isNegative();
    }

    private static byte[] encode(Map<String, String> headers) {
        return Wire.concat(headers.entrySet().stream()
                .map(header -> Wire.header(Wire.text(header.getKey()), Wire.text(header.getValue())))
                .toArray(byte[][]::new));
    }

    private static Map<String, String> headers(SplittableRandom random) {
        Map<String, String> headers = new HashMap<>();
        int count = random.nextInt(65) >> random.nextInt(6);
        for (int i = 0; i < count; i++) {
            int room = Headers.MAX_BYTES / count - 3;
            int name = random.nextInt(Math.min(room, 255) + 1);
            headers.put(text(random, name), text(random, random.nextInt(room - name + 1) >> random.nextInt(8)));
        }
        return headers;
    }

    /** Text of at most that many bytes. */
    private static String text(SplittableRandom random, int bytes) {
        StringBuilder text = new StringBuilder();
        for (int left = bytes; ; ) {
            String letter = LETTERS.get(random.nextInt(LETTERS.size()));
            left -= Wire.text(letter).length;
            if (left < 0) {
                return text.toString();
            }
            text.append(letter);
        }
    }

    private static byte[] payload(SplittableRandom random) {
        byte[] payload = new byte[random.nextInt(Subject.MAX_SIZE + 1) >> random.nextInt(18)];
        random.nextBytes(payload);
        return payload;
    }
}
