package dev.rdmaspring.transport.internal.dispatch;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Decides which of a lane's waiting messages starts next. Peers take turns. Each peer's messages start in order, except
 * that a message overtakes those whose key is busy, unless the concurrency is set to 1, and in a concurrent lane those whose route is paused. Such a message is put
 * aside once, so the work for each does not grow with the number that wait. The lane's lock guards it.
 */
final class LaneQueue {
    private final boolean concurrent;
    /** The peer queues that may have a message to start. One that has none leaves, until something changes for it. */
    private final ArrayDeque<PeerQueue> rotation = new ArrayDeque<>();

    private final Set<PeerQueue> awaitingResume = new LinkedHashSet<>();

    /** Whether deferred messages overlap, so that one which waits for its key must not hold up the others. */
    private final boolean overlapping;

    LaneQueue(boolean concurrent, boolean overlapping) {
        this.overlapping = overlapping;
        this.concurrent = concurrent;
    }

    boolean isEmpty() {
        return rotation.isEmpty();
    }

    void add(Inbound message) {
        message.peerQueue().queue.addLast(message);
        list(message.peerQueue());
    }

    void list(PeerQueue peerQueue) {
        if (!peerQueue.listed && !peerQueue.queue.isEmpty()) {
            rotation.add(peerQueue);
            peerQueue.listed = true;
        }
    }

    /** Takes the next message that may start. If that throws, no message is lost. */
    @Nullable
    Inbound poll() {
        while (!rotation.isEmpty()) {
            PeerQueue peerQueue = rotation.element();
            Inbound message = firstReady(peerQueue);
            rotation.remove();
            peerQueue.listed = false;
            if (message != null) {
                message.dequeue();
                list(peerQueue);
                return message;
            }
        }
        return null;
    }

    private @Nullable Inbound firstReady(PeerQueue peerQueue) {
        if (peerQueue.mustWait()) {
            return null;
        }
        return concurrent ? firstUnobstructed(peerQueue) : headIfReady(peerQueue);
    }

    private @Nullable Inbound headIfReady(PeerQueue peerQueue) {
        Inbound head = peerQueue.queue.first();
        while (head != null && peerQueue.keptPlaces == 0 && head.key == null) {
            BusyKeys.Key busy = peerQueue.keys.find(head);
            if (busy == null) {
                break;
            }
            if (!overlapping) {
                return null;
            }
            head.dequeue();
            peerQueue.keys.await(busy, head);
            peerQueue.onQueuedBehindKey();
            head = peerQueue.queue.first();
        }
        if (head == null || peerQueue.keptPlaces > 0) {
            return null;
        }
        if (head.target().paused) {
            awaitingResume.add(peerQueue);
            return null;
        }
        return head;
    }

    private @Nullable Inbound firstUnobstructed(PeerQueue peerQueue) {
        boolean queuedBehindKey = false;
        Inbound head;
        while ((head = peerQueue.queue.first()) != null) {
            BusyKeys.Key busy = head.key == null ? peerQueue.keys.find(head) : null;
            if (busy != null) {
                head.dequeue();
                peerQueue.keys.await(busy, head);
                queuedBehindKey = true;
                continue;
            }
            if (head.keyed && head.key == null) {
                peerQueue.keys.hold(head);
            }
            if (!head.target().paused) {
                break;
            }
            awaitingResume.add(peerQueue);
            head.dequeue();
            peerQueue.paused.addLast(head);
        }
        if (queuedBehindKey) {
            peerQueue.onQueuedBehindKey();
        }
        return head;
    }

    /** Adds messages of the first one's route. They overtake nothing that the first could not have overtaken. */
    void fill(List<Inbound> batch, int limit) {
        Route route = batch.get(0).target();
        if (route.paused) {
            return;
        }
        for (PeerQueue peerQueue : rotation) {
            while (batch.size() < limit) {
                Inbound head = firstReady(peerQueue);
                if (head == null || head.route != route) {
                    break;
                }
                batch.add(head);
                head.dequeue();
                route.onStarted();
            }
        }
        for (int i = 0; i < batch.size() && batch.size() < limit; i++) {
            BusyKeys.Key key = batch.get(i).key;
            Inbound next = key == null ? null : key.waiting.first();
            if (next != null && next.route == route && !next.peerQueue().mustWait()) {
                batch.add(next);
                next.peerQueue().keys.admit(next);
                route.onStarted();
            }
        }
    }

    /** Makes the messages that must follow a deferred one wait for it. */
    void hold(Inbound message, boolean inOrder) {
        if (inOrder && !concurrent && !message.keepsPlace) {
            message.keepsPlace = true;
            message.peerQueue().keptPlaces++;
        }
        if (message.keyed && message.key == null) {
            message.peerQueue().keys.hold(message);
        }
    }

    /** Lets the messages go that waited for this one. */
    void release(Inbound message) {
        release(message.peerQueue(), message.key, message.keepsPlace);
        message.key = null;
        message.keepsPlace = false;
    }

    /** The same, for a message that may have been reused since. */
    void release(PeerQueue peerQueue, BusyKeys.@Nullable Key key, boolean keptPlace) {
        if (keptPlace) {
            peerQueue.keptPlaces--;
        }
        Inbound next = key == null ? null : peerQueue.keys.release(key);
        if (next != null) {
            peerQueue.queue.addFirst(next);
        }
        list(peerQueue);
    }

    /** Returns false if the message has started. */
    boolean remove(Inbound message) {
        if (message.awaitedKey != null) {
            message.peerQueue().keys.withdraw(message);
            return true;
        }
        if (!message.dequeue()) {
            return false;
        }
        release(message);
        return true;
    }

    /** Takes a peer's messages that have not started, in the order that they came. */
    List<Inbound> removeAll(PeerQueue peerQueue) {
        List<Inbound> removed = new ArrayList<>();
        peerQueue.keys.withdrawAll(removed);
        peerQueue.paused.moveTo(removed, message -> true);
        peerQueue.queue.moveTo(removed, message -> true);
        removed.forEach(this::release);
        removed.sort(Comparator.comparingLong(message -> message.sequence));
        awaitingResume.remove(peerQueue);
        if (peerQueue.listed) {
            peerQueue.listed = false;
            rotation.remove(peerQueue);
        }
        return removed;
    }

    /** Looks again at the messages of routes that were paused. */
    void onResumed() {
        for (PeerQueue peerQueue : awaitingResume) {
            for (Inbound last = peerQueue.paused.last(); last != null; last = peerQueue.paused.last()) {
                last.dequeue();
                peerQueue.queue.addFirst(last);
            }
            list(peerQueue);
        }
        awaitingResume.clear();
    }
}
