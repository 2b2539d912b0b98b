package dev.rdmaspring.transport.internal.session;

import dev.rdmaspring.transport.internal.link.Link;
import dev.rdmaspring.transport.internal.link.Window;
import dev.rdmaspring.transport.internal.send.Outbound;
import dev.rdmaspring.transport.internal.wire.Frame;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The sending side of the rendezvous. A large payload whose headers have gone is exposed on the link and offered to the peer, which reads
 * it or declines. An offer belongs to one link, so it is not numbered: on the next link it is made anew.
 */
final class Offers {
    private final Sender sender;
    private final Map<Long, Offer> bySequence = new HashMap<>();
    private final IdentityHashMap<Window, Offer> byWindow = new IdentityHashMap<>(2);
    private final ArrayDeque<Offer> unexposed = new ArrayDeque<>(0);
    private final ArrayDeque<Offer> unannounced = new ArrayDeque<>(0);

    Offers(Sender sender) {
        this.sender = sender;
    }

    /** Takes a descriptor that has left its queue. */
    void add(Outbound descriptor, OutboundLane outboundLane) {
        Offer offer = new Offer(descriptor, outboundLane);
        descriptor.exposure = offer;
        bySequence.put(offer.sequence, offer);
        unexposed.add(offer);
    }

    /** Exposes what was added, between packets. Returns whether there is more to send now. */
    boolean expose(Link link) {
        boolean any = !unexposed.isEmpty();
        for (Offer offer = unexposed.poll(); offer != null; offer = unexposed.poll()) {
            Outbound descriptor = offer.current();
            Window window = descriptor == null
                    ? null
                    : link.expose(
                            Objects.requireNonNull(descriptor.block), descriptor.offset, descriptor.payloadLength());
            if (window == null) {
                push(offer);
            } else {
                offer.window = window;
                byWindow.put(window, offer);
                unannounced.add(offer);
            }
        }
        return any;
    }

    boolean hasFrames() {
        return !unannounced.isEmpty();
    }

    /** Writes the offers that fit, and returns the offset after them. */
    int write(ByteBuffer packet, int start) {
        int at = start;
        while (hasFrames() && Frame.HEADER_SIZE + Frame.OFFER_SIZE <= packet.limit() - at) {
            Offer offer = unannounced.remove();
            Outbound descriptor = offer.current();
            Window window = offer.window;
            if (descriptor == null || window == null) {
                offer.close();
                continue;
            }
            descriptor.offered = true;
            offer.announced = true;
            at = Frame.write(packet, at, Frame.OFFER, 0, 0, Frame.OFFER_SIZE, 0, 0, 0, offer.sequence);
            packet.putLong(at, window.address()).putInt(at + Long.BYTES, window.key());
            at += Frame.OFFER_SIZE;
        }
        return at;
    }

    void onReleased(Window window) {
        Offer offer = byWindow.remove(window);
        if (offer != null) {
            offer.window = null;
            offer.close();
        }
    }

    void onDeclined(long sequence, boolean needed) {
        Offer offer = bySequence.get(sequence);
        if (offer == null) {
            return;
        }
        if (needed) {
            push(offer);
        } else {
            offer.close();
        }
    }

    /** Sends the payload in chunks after all. */
    private void push(Offer offer) {
        Outbound descriptor = offer.current();
        if (descriptor != null) {
            descriptor.pushed = true;
        }
        requeue(offer);
    }

    /** Closes the windows of ended messages that the peer has had a whole tick to release. */
    void onTick() {
        if (bySequence.isEmpty()) {
            return;
        }
        for (Offer offer : List.copyOf(bySequence.values())) {
            if (offer.overdue) {
                offer.close();
            }
            offer.overdue = offer.descriptor == null;
        }
    }

    /** The link's windows have ended with it. */
    void onLinkLost() {
        unexposed.clear();
        unannounced.clear();
        bySequence.values().stream()
                .sorted(Comparator.comparingLong(offer -> -offer.sequence))
                .toList()
                .forEach(this::requeue);
    }

    private void requeue(Offer offer) {
        Outbound descriptor = offer.current();
        if (descriptor != null) {
            descriptor.dequeue();
            offer.outboundLane.queue.addFirst(descriptor);
            sender.rotation.review(offer.outboundLane);
        }
        offer.close();
    }

    /** It outlives its descriptor's move to another peer, since revoking a window that is being read breaks the link. */
    private final class Offer implements Outbound.Exposure {
        final long sequence;
        final OutboundLane outboundLane;

        @Nullable
        Window window;

        boolean announced;
        boolean overdue;

        private final Outbound.@Nullable Exposure earlier;
        private @Nullable Outbound descriptor;

        Offer(Outbound descriptor, OutboundLane outboundLane) {
            this.descriptor = descriptor;
            this.outboundLane = outboundLane;
            sequence = descriptor.sequence;
            earlier = descriptor.exposure;
        }

        /** Its descriptor, unless that has ended or moved. */
        @Nullable
        Outbound current() {
            boolean here = descriptor != null
                    && descriptor.sequence == sequence
                    && (outboundLane.carriesReplies || sender.equals(descriptor.holder));
            return here ? descriptor : null;
        }

        @Override
        public Outbound.@Nullable Exposure earlier() {
            return earlier;
        }

        /**
         * Revoking a window that the peer is reading breaks the link for all lanes. That is the price of giving an application its buffer
         * back. Our own copy of a payload can wait until the peer has finished, since the window keeps its block from other use.
         */
        @Override
        public void revoke() {
            if (announced
                    && window != null
                    && descriptor != null
                    && !descriptor.borrowed
                    && !outboundLane.carriesReplies) {
                descriptor = null;
            } else {
                close();
            }
        }

        void close() {
            bySequence.remove(sequence, this);
            if (window != null) {
                byWindow.remove(window);
                window.revoke();
                window = null;
            }
            Outbound ended = descriptor;
            descriptor = null;
            if (ended != null && equals(ended.exposure)) {
                ended.exposure = earlier;
                if (outboundLane.carriesReplies) {
                    sender.answers.retireIfDelivered(ended, 1);
                }
            }
        }
    }
}
