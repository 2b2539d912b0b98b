package dev.rdmaspring.transport.internal.topic;

import dev.rdmaspring.transport.RdmaPeer;
import dev.rdmaspring.transport.TopicPattern;
import dev.rdmaspring.transport.TopicSettings;
import dev.rdmaspring.transport.WhenSlow;
import dev.rdmaspring.transport.internal.carrier.Subscription;
import dev.rdmaspring.transport.internal.channel.LoopChannels;
import dev.rdmaspring.transport.internal.channel.SessionChannels;
import dev.rdmaspring.transport.internal.send.Outbox;
import dev.rdmaspring.transport.internal.session.Principals;
import dev.rdmaspring.transport.internal.wire.Violation;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The peers' subscriptions on one loop of a publisher, and the messages that it retains. Loop only unless noted. */
public final class Subscribers {
    private static final int CACHED_TOPICS = 16_384;

    /** What a subscription is taken to cost of {@code max-pending}. */
    private static final int BYTES_PER_SUBSCRIBER = 1024;

    final LoopChannels channels;

    private final Outbox outbox;
    private final Set<Subscriber> all = new LinkedHashSet<>();
    private final Map<SessionChannels, Integer> countBySession = new HashMap<>();
    private final Map<String, Topic> topics = new HashMap<>();

    /** The one that was published last comes last. */
    private final Map<String, Publication> retained = new LinkedHashMap<>();

    /** The same as {@link #all}, in no order, for other threads. */
    private final Set<Subscriber> visible = ConcurrentHashMap.newKeySet();

    private long retainedBytes;

    /** The memory of what is retained, and of all that waits for subscribers while its publisher does not. */
    private long heldBytes;

    private long nextOrder;
    private int version;

    public Subscribers(LoopChannels channels) {
        this.channels = channels;
        outbox = channels.environment.outbox();
    }

    public void onSubscribe(SessionChannels session, long id, String text) {
        TopicPattern pattern;
        try {
            pattern = TopicPattern.of(text);
        } catch (IllegalArgumentException e) {
            throw new Violation("a subscription's pattern is malformed");
        }
        RdmaPeer peer = session.frames.peer();
        List<TopicPattern> denied = channels.environment.settings().topics().stream()
                .filter(entry -> !Principals.allow(entry.allowedPrincipals(), peer))
                .map(TopicSettings::pattern)
                .toList();
        if (denied.stream().anyMatch(each -> each.covers(pattern))) {
            String why = "The subscription to '%s' is denied to %s. To allow it, add that to allowed-principals."
                    .formatted(pattern, Principals.describe(peer));
            channels.environment.faults().warn(Principals.class, why, null);
            session.deny(id);
            return;
        }
        long most = channels.limit() / BYTES_PER_SUBSCRIBER;
        if (all.size() >= most || countBySession.getOrDefault(session, 0) >= Subscription.LIMIT) {
            String why =
                    "A subscription of %s is refused. The limit is %d, which max-pending raises, and %d for one peer."
                            .formatted(session, most, Subscription.LIMIT);
            channels.environment.faults().warn(Subscribers.class, why, null);
            session.refuse(id);
            return;
        }
        Subscriber added = new Subscriber(this, pattern, denied, session, id);
        all.add(added);
        countBySession.merge(session, 1, Integer::sum);
        version++;
        for (Publication last : retained.values()) {
            if (added.takes(last.topic)) {
                added.backlog.addRetained(last);
            }
        }
        evict();
        visible.add(added);
    }

    void remove(Subscriber subscriber) {
        all.remove(subscriber);
        visible.remove(subscriber);
        countBySession.computeIfPresent(subscriber.session(), (session, count) -> count == 1 ? null : count - 1);
        version++;
        topics.values().forEach(topic -> topic.subscribers = List.of());
    }

    /** Any thread. */
    public int count(String topic) {
        return (int) visible.stream().filter(each -> each.takes(topic)).count();
    }

    /** Any thread. */
    boolean isEmpty() {
        return visible.isEmpty();
    }

    Topic topic(String name) {
        Topic topic = topics.get(name);
        if (topic == null) {
            if (topics.size() >= CACHED_TOPICS) {
                topics.clear();
            }
            topic = new Topic(name, channels.environment.settings().topics());
            topics.put(name, topic);
        }
        if (topic.version != version) {
            topic.version = version;
            topic.subscribers = all.stream().filter(each -> each.takes(name)).toList();
        }
        return topic;
    }

    /** The most memory for retained messages. */
    long retainLimit() {
        return channels.environment.settings().maxPending() / 2;
    }

    /** Whether the message could take the place of its topic's last. */
    boolean hasRoomToRetain(Publication publication) {
        Publication older = retained.get(publication.topic);
        return retainedBytes - (older == null ? 0 : older.footprint()) + publication.footprint() <= retainLimit();
    }

    /** Takes over a publication. Returns whether it waits for a subscriber, in which case its {@code onHandedOver} runs later. */
    boolean publish(Publication publication) {
        Topic topic = topic(publication.topic);
        publication.order = nextOrder++;
        int served = 0;
        try {
            Publication last = topic.retain ? retain(publication.last(outbox)) : null;
            for (; served < topic.subscribers.size(); served++) {
                Subscriber subscriber = topic.subscribers.get(served);
                if (!subscriber.trySendAtOnce(publication)) {
                    last = last == null && topic.whenSlow == WhenSlow.LATEST ? publication.last(outbox) : last;
                    enqueue(subscriber.backlog, topic.whenSlow, publication, last);
                    // What it has asked credit for may just have been replaced.
                    subscriber.schedule();
                }
            }
        } catch (OutOfMemoryError e) {
            channels.environment
                    .faults()
                    .warn(
                            OutOfMemoryError.class,
                            "There is no memory to keep a topic's message, so subscribers miss it. Raise -XX:MaxDirectMemorySize or the heap size.",
                            null);
            for (Subscriber unserved : topic.subscribers.subList(served, topic.subscribers.size())) {
                unserved.backlog.missed += publication.count;
                unserved.schedule();
            }
        }
        if (publication.holders == 0) {
            publication.free();
        }
        evict();
        return topic.whenSlow == WhenSlow.WAIT && publication.holders > 0;
    }

    private void enqueue(Backlog backlog, WhenSlow policy, Publication publication, @Nullable Publication last) {
        if (policy == WhenSlow.LATEST) {
            backlog.missed += publication.count - 1;
            backlog.addLatest(Objects.requireNonNull(last));
            return;
        }
        publication.moveOutOfLog(outbox);
        if (policy == WhenSlow.DROP) {
            backlog.addDroppable(publication, channels.limit() / 8);
        } else {
            backlog.addWaited(publication);
        }
    }

    private Publication retain(Publication last) {
        Publication older = retained.remove(last.topic);
        retained.put(last.topic, last);
        retainedBytes += last.footprint();
        hold(last, 0);
        if (older != null) {
            retainedBytes -= older.footprint();
            release(older, 0);
        }
        return last;
    }

    /** What it retains, for another loop of the endpoint, which runs the result. */
    public Consumer<Subscribers> shareRetained() {
        List<Publication> shared =
                retained.values().stream().map(Publication::share).toList();
        return other -> shared.forEach(other::retain);
    }

    /** The subscribers that are furthest behind give way, when all together hold too much. */
    private void evict() {
        long most = channels.environment.settings().maxPending();
        while (heldBytes > most) {
            Subscriber slowest = Collections.max(all, Comparator.comparingLong(each -> each.backlog.droppableBytes));
            long keep = slowest.backlog.droppableBytes / 2;
            while (slowest.backlog.droppableBytes > keep) {
                slowest.backlog.dropOldest();
            }
            slowest.schedule();
        }
    }

    void hold(Publication publication, int entryBytes) {
        heldBytes += entryBytes + (publication.holders++ == 0 ? publication.footprint() : 0);
    }

    void release(Publication publication, int entryBytes) {
        heldBytes -= entryBytes;
        if (--publication.holders == 0) {
            heldBytes -= publication.footprint();
            publication.free();
        }
    }

    /** A subscriber that its publisher waits for has it, or has gone. */
    void onHandedOver(Publication publication) {
        if (--publication.holders == 0) {
            publication.free();
            Objects.requireNonNull(publication.onHandedOver).run();
        }
    }

    /** Its publisher has stopped waiting, so the subscribers that lack it miss it. */
    void expire(Publication publication) {
        if (publication.block != null) {
            publication.free();
            topic(publication.topic).subscribers.forEach(Subscriber::schedule);
        }
    }

    public void close() {
        retained.values().forEach(last -> release(last, 0));
        retained.clear();
    }
}
