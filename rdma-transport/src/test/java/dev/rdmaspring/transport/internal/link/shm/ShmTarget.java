package dev.rdmaspring.transport.internal.link.shm;

import static dev.rdmaspring.transport.fuzz.Findings.require;

import dev.rdmaspring.transport.Provider;
import dev.rdmaspring.transport.RdmaFailure.Cause;
import dev.rdmaspring.transport.fuzz.Findings;
import dev.rdmaspring.transport.fuzz.Input;
import dev.rdmaspring.transport.fuzz.StubLink;
import dev.rdmaspring.transport.fuzz.Wire;
import dev.rdmaspring.transport.internal.link.LinkEnd;
import dev.rdmaspring.transport.internal.link.LinkRig;
import dev.rdmaspring.transport.internal.simulator.ManualLoop;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;

/** Fuzzes two links over one segment, in which a word is now and then changed. Until one is, each must deliver what the other sent. */
public final class ShmTarget {
    private static final ByteBuffer MEMORY =
            ByteBuffer.allocateDirect(Layout.SIZE).order(ByteOrder.LITTLE_ENDIAN);
    private static final byte[] NOISE = new byte[Layout.MAX_PACKET + 256];

    static {
        new SplittableRandom(1).nextBytes(NOISE);
    }

    private final LinkEnd end = new LinkEnd();
    private final List<byte[]> sent = new ArrayList<>();
    private final ShmLink link;
    private final int side;
    private long written;

    private ShmTarget(int side) {
        this.side = side;
        // Whatever an earlier run left in the rings stays, like an earlier lap's.
        MEMORY.putLong(Layout.ring(side), 0)
                .putLong(Layout.head(side), 0)
                .putLong(Layout.flag(side), 0)
                .putLong(Layout.NONCE + Long.BYTES * side, 0);
        link = new ShmLink(
                new ManualLoop(() -> 0, 1),
                MEMORY,
                side,
                Wire.wrap(new byte[Layout.NONCE_SIZE]),
                new StubLink(StubLink.LOCAL, 960, Provider.SOCKET),
                end,
                closed -> {});
        end.link = link;
        end.onOpen();
    }

    public static void fuzzerTestOneInput(byte[] data) {
        run(data);
    }

    /** Returns the names of the states that it reached. */
    public static List<String> run(byte[] data) {
        Input in = new Input(data);
        List<ShmTarget> both = List.of(new ShmTarget(0), new ShmTarget(1));
        boolean spoiled = false;
        for (int steps = in.below(400); steps > 0 && in.hasMore(); steps--) {
            ShmTarget target = in.pick(both);
            if (in.oneIn(200)) {
                spoiled = true;
                target.spoil(in);
            } else {
                target.step(in);
            }
        }
        for (int passes = 0; both.get(0).link.poll(false) + both.get(1).link.poll(false) > 0; passes++) {
            require(passes < 100_000, "the links come to rest");
        }
        List<String> reached = new ArrayList<>();
        for (ShmTarget target : both) {
            Findings.requireClean(target.end.failure);
            require(
                    target.end.received.stream()
                            .allMatch(packet -> packet.length > 0 && packet.length <= Layout.MAX_PACKET),
                    "packets are within the limit");
            if (target.end.failure != null) {
                require(spoiled && target.end.failure.cause() == Cause.PROTOCOL_VIOLATION, "only damage closes a link");
                reached.add(target.end.failure.description().replaceFirst(".*: ", ""));
            } else if (!spoiled) {
                LinkRig.assertSame(target.end.received, both.get(1 - target.side).sent);
                reached.add(target.written > Layout.RING ? "second lap" : "first lap");
            }
        }
        return reached;
    }

    private void step(Input in) {
        if (end.failure != null) {
            return;
        }
        switch (in.below(8)) {
            case 0 -> link.poll(in.oneIn(2));
            case 1 -> link.prepareToSleep();
            default -> {
                int from = in.below(256);
                byte[] packet = Arrays.copyOfRange(NOISE, from, from + 1 + in.size(Layout.MAX_PACKET - 1));
                written += Layout.span(packet.length);
                sent.add(packet);
                end.send(packet);
            }
        }
    }

    private void spoil(Input in) {
        long position = sent.stream()
                .limit(in.below(sent.size() + 1))
                .mapToLong(packet -> Layout.span(packet.length))
                .sum();
        int header = Layout.ring(side) + (int) (position % Layout.RING);
        int at = in.pick(List.of(header, header, Layout.head(side), Layout.flag(side), Layout.NONCE));
        MEMORY.put(at, Arrays.copyOf(in.spoil(Wire.number(MEMORY.getLong(at)), 1), Long.BYTES));
    }
}
