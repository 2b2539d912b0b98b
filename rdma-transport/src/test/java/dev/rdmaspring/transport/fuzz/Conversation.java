package dev.rdmaspring.transport.fuzz;

import dev.rdmaspring.transport.fuzz.Wire.Frame;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A scripted peer's side of one session: it knows enough of the state to say sound things, so that faults lie deep. */
final class Conversation {
    private static final List<String> OWN_ROUTES = List.of("a", "b", "", "c", "d\n");
    private static final int LANES = 3;
    private static final int MAX_CHUNK = 60_000;

    /** The count of the subject's numbered frames that have arrived. */
    long received;
    /** The subject's lanes are numbered as its routes are. The last is that of its regions, if it has any. */
    final long[] credit = new long[LANES + 1];

    private final ByteBuffer[] messages = new ByteBuffer[LANES];
    private final ByteBuffer[] replies = new ByteBuffer[LANES];
    private final List<List<Long>> unanswered =
            Stream.<List<Long>>generate(ArrayList::new).limit(LANES).toList();
    private final ArrayDeque<Frame> wants = new ArrayDeque<>();
    private long sent;
    private int routes;

    /* On uc messages are numbered apart: our next one, and the cost of all so far in each lane. */
    private long nextMessage;
    private final long[] spent = new long[LANES];
    private final boolean lossy;
    private final boolean features;
    private final long[] replyCredit = new long[LANES + 1];

    /** The numbers of each lane's latest message and reply. */
    private final long[] messageNumbers = new long[LANES];

    private final long[] replyNumbers = new long[LANES];

    private final ChannelScript channels = new ChannelScript();
    private final ArrayDeque<Frame> offers = new ArrayDeque<>();

    Conversation(boolean lossy, boolean features) {
        this.lossy = lossy;
        this.features = features;
    }

    void hearLossy(long number, Frame frame) {
        unanswered.get(frame.index() % LANES).add(number);
    }

    /** A packet of whole messages, which may follow some that were lost. */
    byte[] lossyPacket(Input in) {
        byte[] frames = {};
        long first = nextMessage;
        for (int left = 1 + in.below(3); left > 0; left--) {
            int lane = in.below(LANES);
            byte[] headers = headers(in);
            byte[] content = Arrays.copyOf(headers, headers.length + in.size(8000));
            int cost = content.length + Wire.MESSAGE_COST;
            if (cost <= credit[lane] || in.oneIn(16)) {
                credit[lane] -= cost;
                spent[lane] += cost;
                nextMessage++;
                if (frames.length == 0 && in.oneIn(4)) {
                    first++;
                } else {
                    frames = Wire.concat(
                            frames,
                            in.spoil(
                                    new Frame(
                                                    Wire.MESSAGE,
                                                    in.below(4),
                                                    lane,
                                                    content.length,
                                                    headers.length,
                                                    0,
                                                    30_000,
                                                    content)
                                            .bytes(),
                                    32));
                }
            }
        }
        return Wire.concat(in.spoil(Wire.number(first | Long.MIN_VALUE), 32), frames);
    }

    void hear(Frame frame) {
        channels.hear(frame, received);
        switch (frame.type()) {
            case Wire.MESSAGE -> unanswered.get(frame.index() % LANES).add(received);
            case Wire.GRANT ->
                (frame.index() < Wire.REPLIES ? credit : replyCredit)[frame.index() % Wire.REPLIES] += frame.size();
            case Wire.OFFER -> offers.add(frame);
            case Wire.WANT -> wants.add(frame);
            default -> {}
        }
        received += frame.type() >= Wire.MESSAGE ? 1 : 0;
    }

    /** What begins a session: three routes, each in a lane of its own with some credit, and READY. */
    List<Frame> opening() {
        List<Frame> frames = new ArrayList<>();
        for (int lane = 0; sent == 0 && lane < LANES; lane++) {
            frames.add(route(lane));
            frames.add(new Frame(Wire.GRANT, lane, 20_000, 1000));
        }
        if (sent == 0) {
            frames.add(new Frame(Wire.READY, 0, 0, 0));
        }
        sent += frames.size();
        return frames;
    }

    Frame next(Input in) {
        if (features && in.oneIn(2)) {
            return channels.next(in, sent++);
        }
        int lane = in.below(LANES);
        Frame frame = switch (in.below(16)) {
            case 0, 1, 2, 3, 4 ->
                lossy && !in.oneIn(32)
                        ? new Frame(Wire.TALLY, lane, (int) nextMessage, spent[lane])
                        : messages[lane] != null ? more(Wire.MESSAGE_MORE, messages, lane, in) : message(lane, in);
            case 5, 6, 7 -> replies[lane] != null ? more(Wire.REPLY_MORE, replies, lane, in) : reply(lane, in);
            case 8 -> new Frame(Wire.DONE, 0, 1 + in.below(3), answered(lane, in));
            case 9 ->
                new Frame(
                        Wire.FAILED, 0, in.below(5), 0, in.below(5), 0, answered(lane, in), in.bytes(4 + in.below(8)));
            case 10, 11 -> wants.isEmpty() ? new Frame(Wire.GRANT, lane, in.size(1 << 20), 0) : granted(wants.remove());
            case 12 ->
                offers.isEmpty()
                        ? new Frame(Wire.CANCEL, 0, 0, sent - 1 - in.below(8))
                        : new Frame(
                                Wire.DECLINE,
                                in.below(2),
                                0,
                                0,
                                0,
                                0,
                                offers.remove().reference(),
                                new byte[0]);
            case 13 -> new Frame(Wire.WANT, lane, in.size(Subject.MAX_SIZE), in.size(1 << 24));
            case 14 -> giveBack(lane, in);
            default -> rare(lane, in);
        };
        sent += frame.type() >= Wire.MESSAGE ? 1 : 0;
        return frame;
    }

    private Frame rare(int lane, Input in) {
        return switch (in.below(8)) {
            case 0, 1 -> new Frame(Wire.PING, 0, 0, 0);
            case 2 -> route(in.below(LANES + 1));
            case 3, 4 -> new Frame(Wire.UNRUN, 0, 1 + in.below(3), answered(lane, in));
            case 5 -> new Frame(Wire.DRAIN, 0, 0, received - in.below(4));
            case 6 -> goodbye(in);
            default ->
                new Frame(in.below(36), in.below(4), in.size(1 << 20), in.below(64)).with(new byte[in.size(1000)]);
        };
    }

    static Frame goodbye(Input in) {
        return new Frame(Wire.CLOSE, in.below(8), 0, 0).with(in.bytes(in.below(8)));
    }

    private Frame route(int lane) {
        return new Frame(Wire.ROUTE, routes, lane, 0).with(Wire.text(OWN_ROUTES.get(routes++ % OWN_ROUTES.size())));
    }

    private static Frame granted(Frame want) {
        return new Frame(Wire.GRANT, want.index(), want.size(), 0);
    }

    private Frame giveBack(int lane, Input in) {
        int bytes = in.size((int) Math.max(0, credit[lane]));
        credit[lane] -= bytes;
        return new Frame(Wire.RETURN, lane, bytes, 0);
    }

    private long answered(int lane, Input in) {
        List<Long> numbers = unanswered.get(lane);
        return numbers.isEmpty() || in.oneIn(8) ? received - in.below(8) : numbers.remove(in.below(numbers.size()));
    }

    private Frame message(int lane, Input in) {
        byte[] headers = headers(in);
        byte[] content = Arrays.copyOf(headers, headers.length + in.size(Subject.MAX_SIZE));
        int cost = content.length + Wire.MESSAGE_COST;
        if (cost > credit[lane] && !in.oneIn(16)) {
            return new Frame(Wire.WANT, lane, cost, cost);
        }
        credit[lane] -= cost;
        byte[] name = lane == LANES - 1 ? in.bytes(in.below(4)) : new byte[0];
        long reference = (in.oneIn(8) ? in.below(4) : 30_000) | (long) in.below(2) << 32;
        messages[lane] = ByteBuffer.wrap(content);
        messageNumbers[lane] = sent;
        return new Frame(
                Wire.MESSAGE,
                in.below(features && lane == LANES - 1 ? 32 : 4),
                lane,
                content.length,
                headers.length,
                name.length,
                reference,
                Wire.concat(name, firstChunk(messages, lane, headers.length, in)));
    }

    private Frame reply(int lane, Input in) {
        byte[] headers = headers(in);
        byte[] content = Arrays.copyOf(headers, headers.length + in.size(Subject.MAX_SIZE));
        int cost = content.length + Wire.MESSAGE_COST;
        if (features && cost > replyCredit[lane] && !in.oneIn(16)) {
            return new Frame(Wire.WANT, lane | Wire.REPLIES, cost, cost);
        }
        replyCredit[lane] -= cost;
        replies[lane] = ByteBuffer.wrap(content);
        replyNumbers[lane] = sent;
        return new Frame(
                Wire.REPLY,
                0,
                lane,
                content.length,
                headers.length,
                0,
                answered(lane, in),
                firstChunk(replies, lane, headers.length, in));
    }

    private Frame more(int type, ByteBuffer[] underWay, int lane, Input in) {
        long number = !features ? 0 : (type == Wire.MESSAGE_MORE ? messageNumbers : replyNumbers)[lane];
        if (features && underWay[lane].remaining() >= Wire.LARGE && !in.oneIn(4)) {
            underWay[lane] = null;
            return new Frame(Wire.OFFER, 0, 0, number).with(new byte[12]);
        }
        return new Frame(type, lane, 0, number).with(chunk(underWay, lane, in));
    }

    /** Only the headers, where the payload may be offered. */
    private byte[] firstChunk(ByteBuffer[] underWay, int lane, int headers, Input in) {
        if (!features || underWay[lane].remaining() - headers < Wire.LARGE) {
            return chunk(underWay, lane, in);
        }
        byte[] chunk = new byte[headers];
        underWay[lane].get(chunk);
        return chunk;
    }

    private static byte[] chunk(ByteBuffer[] underWay, int lane, Input in) {
        int most = Math.min(underWay[lane].remaining(), MAX_CHUNK);
        byte[] chunk = new byte[in.oneIn(4) ? in.size(most) : most];
        if (!underWay[lane].get(chunk).hasRemaining()) {
            underWay[lane] = null;
        }
        return chunk;
    }

    static byte[] headers(Input in) {
        return in.spoil(
                switch (in.below(16)) {
                    case 15 -> Wire.header(new byte[1], new byte[16_379 + in.below(3)]);
                    case 14 -> manyHeaders(63 + in.below(3));
                    case 13, 12 -> Wire.header(in.bytes(in.below(4)), in.bytes(in.below(4)));
                    default -> new byte[0];
                },
                64);
    }

    static byte[] manyHeaders(int count) {
        return Wire.concat(IntStream.range(0, count)
                .mapToObj(i -> Wire.header(new byte[] {(byte) i}, new byte[0]))
                .toArray(byte[][]::new));
    }
}
