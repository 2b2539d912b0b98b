package dev.rdmaspring.transport.internal.message;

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
    /** The inboxes that may have a message to start. One that has none leaves, until something changes for it. */
    private final ArrayDeque<Inbox> rotation = new ArrayDeque<>();

    private final Set<Inbox> awaitingResume = new LinkedHashSet<>();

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
        message.inbox().queue.addLast(message);
        list(message.inbox());
    }

    void list(Inbox inbox) {
        if (!inbox.listed && !inbox.queue.isEmpty()) {
            rotation.add(inbox);
            inbox.listed = true;
        }
    }

    /** Takes the next message that may start. If that throws, no message is lost. */
    @Nullable
    Inbound poll() {
        while (!rotation.isEmpty()) {
            Inbox inbox = rotation.element();
            Inbound message = firstReady(inbox);
            rotation.remove();
            inbox.listed = false;
            if (message != null) {
                message.dequeue();
                list(inbox);
                return message;
            }
        }
        return null;
    }

    private @Nullable Inbound firstReady(Inbox inbox) {
        if (inbox.mustWait()) {
            return null;
        }
        return concurrent ? firstUnobstructed(inbox) : headIfReady(inbox);
    }

    private @Nullable Inbound headIfReady(Inbox inbox) {
        Inbound head = inbox.queue.first();
        while (head != null && inbox.keptPlaces == 0 && head.key == null) {
            BusyKeys.Key busy = inbox.keys.find(head);
            if (busy == null) {
                break;
            }
            if (!overlapping) {
                return null;
            }
            head.dequeue();
            inbox.keys.await(busy, head);
            inbox.onQueuedBehindKey();
            head = inbox.queue.first();
        }
        if (head == null || inbox.keptPlaces > 0) {
            return null;
        }
        if (head.target().paused) {
            awaitingResume.add(inbox);
            return null;
        }
        return head;
    }

    private @Nullable Inbound firstUnobstructed(Inbox inbox) {
        boolean queuedBehindKey = false;
        Inbound head;
        while ((head = inbox.queue.first()) != null) {
            BusyKeys.Key busy = head.key == null ? inbox.keys.find(head) : null;
            if (busy != null) {
                head.dequeue();
                inbox.keys.await(busy, head);
                queuedBehindKey = true;
                continue;
            }
            if (head.keyed && head.key == null) {
                inbox.keys.hold(head);
            }
            if (!head.target().paused) {
                break;
            }
            awaitingResume.add(inbox);
            head.dequeue();
            inbox.paused.addLast(head);
        }
        if (queuedBehindKey) {
            inbox.onQueuedBehindKey();
        }
        return head;
    }

    /** Adds messages of the first one's route. They overtake nothing that the first could not have overtaken. */
    void fill(List<Inbound> batch, int limit) {
        Route route = batch.get(0).target();
        if (route.paused) {
            return;
        }
        for (Inbox inbox : rotation) {
            while (batch.size() < limit) {
                Inbound head = firstReady(inbox);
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
            if (next != null && next.route == route && !next.inbox().mustWait()) {
                batch.add(next);
                next.inbox().keys.admit(next);
                route.onStarted();
            }
        }
    }

    /** Makes the messages that must follow a deferred one wait for it. */
    void hold(Inbound message, boolean inOrder) {
        if (inOrder && !concurrent && !message.keepsPlace) {
            message.keepsPlace = true;
            message.inbox().keptPlaces++;
        }
        if (message.keyed && message.key == null) {
            message.inbox().keys.hold(message);
        }
    }

    /** Lets the messages go that waited for this one. */
    void release(Inbound message) {
        release(message.inbox(), message.key, message.keepsPlace);
        message.key = null;
        message.keepsPlace = false;
    }

    /** The same, for a message that may have been reused since. */
    void release(Inbox inbox, BusyKeys.@Nullable Key key, boolean keptPlace) {
        if (keptPlace) {
            inbox.keptPlaces--;
        }
        Inbound next = key == null ? null : inbox.keys.release(key);
        if (next != null) {
            inbox.queue.addFirst(next);
        }
        list(inbox);
    }

    /** Returns false if the message has started. */
    boolean remove(Inbound message) {
        if (message.awaitedKey != null) {
            message.inbox().keys.withdraw(message);
            return true;
        }
        if (!message.dequeue()) {
            return false;
        }
        release(message);
        return true;
    }

    /** Takes a peer's messages that have not started, in the order that they came. */
    List<Inbound> removeAll(Inbox inbox) {
        List<Inbound> removed = new ArrayList<>();
        inbox.keys.withdrawAll(removed);
        inbox.paused.moveTo(removed, message -> true);
        inbox.queue.moveTo(removed, message -> true);
        removed.forEach(this::release);
        removed.sort(Comparator.comparingLong(message -> message.sequence));
        awaitingResume.remove(inbox);
        if (inbox.listed) {
            inbox.listed = false;
            rotation.remove(inbox);
        }
        return removed;
    }

    /** Looks again at the messages of routes that were paused. */
    void onResumed() {
        for (Inbox inbox : awaitingResume) {
            for (Inbound last = inbox.paused.last(); last != null; last = inbox.paused.last()) {
                last.dequeue();
                inbox.queue.addFirst(last);
            }
            list(inbox);
        }
        awaitingResume.clear();
    }
}
