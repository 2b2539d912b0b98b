package dev.rdmaspring.transport.internal.link;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.transport.RdmaFailure;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.LongConsumer;

/** A link with a handler that records what it hears and sends what it is given. */
public class LinkEnd implements LinkHandler {
    public final List<byte[]> received = new ArrayList<>();
    public final ArrayDeque<byte[]> unsent = new ArrayDeque<>();
    public final List<Long> reads = new ArrayList<>();
    public final List<Window> released = new ArrayList<>();
    public LongConsumer onRead = token -> {};
    public Runnable onWritable = () -> {};
    public Link link;
    public boolean open;
    public RdmaFailure failure;
    public Consumer<byte[]> onPacket = packet -> {};
    public Runnable onOpen = () -> {};
    private boolean closed;

    /** Sends now what fits, and the rest as the link offers room. */
    public void send(List<byte[]> packets) {
        unsent.addAll(packets);
        onWritable();
    }

    public void send(byte[] packet) {
        send(List.of(packet));
    }

    public void close() {
        closed = true;
        link.close();
    }

    @Override
    public void onOpen() {
        checkAlive();
        assertThat(open).as("opened twice").isFalse();
        open = true;
        onOpen.run();
    }

    @Override
    public void onPacket(ByteBuffer buffer, int offset, int length) {
        checkAlive();
        assertThat(open).as("open before the first packet").isTrue();
        assertThat(buffer.order()).isEqualTo(ByteOrder.LITTLE_ENDIAN);
        byte[] packet = new byte[length];
        buffer.get(offset, packet);
        received.add(packet);
        onPacket.accept(packet);
    }

    @Override
    public void onWritable() {
        checkAlive();
        while (!unsent.isEmpty()) {
            ByteBuffer buffer = link.claim();
            if (buffer == null) {
                break;
            }
            buffer.put(unsent.remove());
            link.commit();
        }
        link.flush();
        onWritable.run();
    }

    @Override
    public void onRead(long token) {
        checkAlive();
        reads.add(token);
        onRead.accept(token);
    }

    @Override
    public void onReleased(Window window) {
        checkAlive();
        released.add(window);
    }

    @Override
    public void onClosed(RdmaFailure reason) {
        checkAlive();
        closed = true;
        failure = reason;
    }

    private void checkAlive() {
        assertThat(closed).as("called after the link ended").isFalse();
    }
}
