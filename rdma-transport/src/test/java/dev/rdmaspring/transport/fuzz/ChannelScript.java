package dev.rdmaspring.transport.fuzz;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A scripted peer's streams and subscriptions in one session. It keeps to the rules unless its input says otherwise. */
final class ChannelScript {
    private static final int ACCEPT = 1;
    private static final int SUBSCRIBE = 2;
    private static final int CREDIT = 3;
    private static final int WANT = 4;
    private static final int RETURN = 5;
    private static final int STOP = 6;
    private static final int CANCEL = 7;
    private static final int END = 16;
    private static final int ERROR = 17;
    private static final int GAP = 18;
    private static final int ITEMS = 32;
    private static final int ITEM = 33;
    private static final int PUBLICATIONS = 34;
    private static final int PUBLICATION = 35;
    private static final int OVERHEAD = 64;
    private static final int TO_OPENER = 1;
    private static final int SUBSCRIPTION = 2;

    /** By the id of the frames that go to the subject: the credit that it has granted, and what is spent of that. */
    private final Map<Long, long[]> channels = new LinkedHashMap<>();

    private final ArrayDeque<Long> unaccepted = new ArrayDeque<>();
    private long subscriptions;
    private ByteBuffer rest;
    private long restNumber;

    void hear(Wire.Frame frame, long number) {
        long id = frame.reference() ^ TO_OPENER;
        if (frame.type() == Wire.MESSAGE && (frame.flags() & Wire.STREAM_FLAGS) != 0) {
            unaccepted.add(number);
        } else if (frame.type() == Wire.CHANNEL_CONTROL && (frame.index() == ACCEPT || frame.index() == SUBSCRIBE)) {
            channels.put(id, new long[2]);
        } else if (frame.type() == Wire.CHANNEL_CONTROL && frame.index() == CREDIT && channels.containsKey(id)) {
            channels.get(id)[0] += frame.size();
        }
    }

    /** The frame that will have this number. */
    Wire.Frame next(Input in, long number) {
        if (rest != null && !in.oneIn(4)) {
            byte[] chunk = new byte[Math.min(rest.remaining(), 30_000)];
            rest = rest.get(chunk).hasRemaining() ? rest : null;
            return new Wire.Frame(Wire.CHANNEL_MORE, 0, 0, restNumber).with(chunk);
        }
        if (!unaccepted.isEmpty()) {
            return open(ACCEPT, unaccepted.remove() << 2 | TO_OPENER);
        }
        if (channels.isEmpty() || in.oneIn(16)) {
            return open(SUBSCRIBE, subscriptions++ << 2 | SUBSCRIPTION)
                    .with(Wire.text(in.pick(List.of("**", "a.*", "kept"))));
        }
        long id = in.pick(List.copyOf(channels.keySet()));
        boolean publishes = (id & (SUBSCRIPTION | TO_OPENER)) == (SUBSCRIPTION | TO_OPENER);
        boolean subscribes = (id & (SUBSCRIPTION | TO_OPENER)) == SUBSCRIPTION;
        int choice = in.below(16);
        if (choice == 15) {
            channels.remove(id);
            return control(CANCEL, id, in.below(2));
        }
        if ((subscribes && !in.oneIn(32)) || (choice >= 11 && !publishes)) {
            byte[] demand = Wire.number(in.oneIn(2) ? Long.MAX_VALUE : in.below(20));
            return control(CREDIT, id, in.size(1 << 20)).with(Wire.concat(demand, new byte[Integer.BYTES]));
        }
        return choice == 10 ? rare(in, id, publishes) : data(in, id, publishes, number);
    }

    private Wire.Frame open(int kind, long id) {
        channels.put(id, new long[2]);
        return control(kind, id, 0);
    }

    private static Wire.Frame control(int kind, long id, int size) {
        return new Wire.Frame(Wire.CHANNEL_CONTROL, kind, size, id);
    }

    private Wire.Frame rare(Input in, long id, boolean publishes) {
        long[] credit = channels.get(id);
        if (in.oneIn(4)) {
            int bytes = in.size((int) Math.max(0, credit[0] - credit[1]));
            credit[0] -= bytes;
            return control(RETURN, id, bytes);
        }
        if (publishes) {
            return whole(GAP, id, 0, Wire.number(1 + in.below(5)));
        }
        if (in.oneIn(4)) {
            return control(STOP, id, 0);
        }
        channels.remove(id);
        return in.oneIn(2)
                ? whole(ERROR, id, 0, Wire.concat(new byte[] {(byte) in.below(7), 1}, in.bytes(4), new byte[1]))
                : whole(END, id, 0, new byte[0]);
    }

    private static Wire.Frame whole(int kind, long id, int headers, byte[] content) {
        return new Wire.Frame(Wire.CHANNEL_DATA, 0, kind, content.length, headers, 0, id, content);
    }

    private Wire.Frame data(Input in, long id, boolean publishes, long number) {
        byte[] headers = Conversation.headers(in);
        boolean alone = in.oneIn(4);
        byte[] payload = new byte[in.size(alone ? Subject.MAX_SIZE : 2000)];
        byte[] content = Wire.concat(headers, payload);
        int kind = publishes ? (alone ? PUBLICATION : PUBLICATIONS) : alone ? ITEM : ITEMS;
        if (kind == ITEMS) {
            content = in.spoil(
                    Wire.concat(Arrays.copyOf(Wire.number(headers.length | (long) payload.length << 16), 4), content),
                    16);
            headers = new byte[0];
        } else if (kind == PUBLICATIONS) {
            byte[] message = new Wire.Frame(Wire.MESSAGE, 0, 0, content.length, headers.length, 0, 0, content).bytes();
            headers = Wire.header(Wire.text(in.oneIn(32) ? "a.\n" : "a.b"), new byte[0]);
            content = Wire.concat(headers, in.spoil(message, 16));
        }
        long[] credit = channels.get(id);
        long total = credit[1] + content.length + OVERHEAD + (publishes ? Wire.MESSAGE_COST : 0);
        if (total > credit[0] && !in.oneIn(32)) {
            return control(WANT, id, 0).with(Wire.number(total));
        }
        credit[1] = total;
        Wire.Frame frame = whole(kind, id, headers.length, content);
        if (content.length <= 30_000) {
            return frame;
        }
        rest = ByteBuffer.wrap(content).position(headers.length);
        restNumber = number;
        return frame.with(Arrays.copyOf(content, headers.length));
    }
}
