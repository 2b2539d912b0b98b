package dev.rdmaspring.transport.internal.session;

import dev.rdmaspring.transport.internal.link.Link;
import dev.rdmaspring.transport.internal.link.Window;
import dev.rdmaspring.transport.internal.message.Outbound;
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
    private final Map<Window, Offer> byWindow = new IdentityHashMap<>(2);
    private final ArrayDeque<Offer> unexposed = new ArrayDeque<>(0);
    private final ArrayDeque<Offer> unannounced = new ArrayDeque<>(0);

    Offers(Sender sender) {
        this.sender = sender;
    }

    /** Takes a parcel that has left its queue. */
    void add(Outbound parcel, Outlet outlet) {
        Offer offer = new Offer(parcel, outlet);
        parcel.exposure = offer;
        bySequence.put(offer.sequence, offer);
        unexposed.add(offer);
    }

    /** Exposes what was added, between packets. Returns whether there is more to send now. */
    boolean expose(Link link) {
        boolean any = !unexposed.isEmpty();
        for (Offer offer = unexposed.poll(); offer != null; offer = unexposed.poll()) {
            Outbound parcel = offer.current();
            Window window = parcel == null
                    ? null
                    : link.expose(Objects.requireNonNull(parcel.block), parcel.offset, parcel.payloadLength());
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
            Outbound parcel = offer.current();
            Window window = offer.window;
            if (parcel == null || window == null) {
                offer.close();
                continue;
            }
            parcel.offered = true;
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
        Outbound parcel = offer.current();
        if (parcel != null) {
            parcel.pushed = true;
        }
        requeue(offer);
    }

    /** Closes the windows of ended messages that the peer has had a whole tick to release. */
    void onTick() {
        for (Offer offer : List.copyOf(bySequence.values())) {
            if (offer.overdue) {
                offer.close();
            }
            offer.overdue = offer.parcel == null;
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
        Outbound parcel = offer.current();
        if (parcel != null) {
            parcel.dequeue();
            offer.outlet.queue.addFirst(parcel);
            sender.packer.review(offer.outlet);
        }
        offer.close();
    }

    /** It outlives its parcel's move to another peer, since revoking a window that is being read breaks the link. */
    private final class Offer implements Outbound.Exposure {
        final long sequence;
        final Outlet outlet;

        @Nullable
        Window window;

        boolean announced;
        boolean overdue;

        private final Outbound.@Nullable Exposure earlier;
        private @Nullable Outbound parcel;

        Offer(Outbound parcel, Outlet outlet) {
            this.parcel = parcel;
            this.outlet = outlet;
            sequence = parcel.sequence;
            earlier = parcel.exposure;
        }

        /** Its parcel, unless that has ended or moved. */
        @Nullable
        Outbound current() {
            boolean here = parcel != null
                    && parcel.sequence == sequence
                    && (outlet.carriesReplies || outlet.equals(parcel.holder));
            return here ? parcel : null;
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
            if (announced && window != null && parcel != null && !parcel.borrowed && !outlet.carriesReplies) {
                parcel = null;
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
            Outbound ended = parcel;
            parcel = null;
            if (ended != null && equals(ended.exposure)) {
                ended.exposure = earlier;
                if (outlet.carriesReplies) {
                    sender.answers.retireIfDelivered(ended, 1);
                }
            }
        }
    }
}
