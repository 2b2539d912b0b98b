package dev.rdmaspring.transport.internal.topic;

import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.TopicPattern;
import dev.rdmaspring.transport.internal.buffer.Block;
import dev.rdmaspring.transport.internal.channel.Channel;
import dev.rdmaspring.transport.internal.channel.SendCredit;
import dev.rdmaspring.transport.internal.channel.SessionChannels;
import dev.rdmaspring.transport.internal.dispatch.Inbound;
import dev.rdmaspring.transport.internal.wire.ChannelFrame;
import dev.rdmaspring.transport.internal.wire.Frame;
import dev.rdmaspring.transport.internal.wire.Violation;
import java.util.List;

/** The publisher's end of one subscription. */
final class Subscriber extends Channel {
    final Backlog backlog;

    private final TopicPattern pattern;

    /** The topics that its peer may not have. */
    private final List<TopicPattern> denied;

    private final Subscribers owner;
    private final SendCredit credit = new SendCredit(this);
    private boolean closed;

    Subscriber(Subscribers owner, TopicPattern pattern, List<TopicPattern> denied, SessionChannels session, long id) {
        this.owner = owner;
        this.pattern = pattern;
        this.denied = denied;
        backlog = new Backlog(owner);
        attach(session, id);
    }

    /** Any thread. */
    boolean takes(String topic) {
        return pattern.matches(topic) && denied.stream().noneMatch(each -> each.matches(topic));
    }

    /** Returns false if the publication has to wait. */
    boolean trySendAtOnce(Publication publication) {
        return backlog.isEmpty() && trySend(publication);
    }

    private boolean trySend(Publication publication) {
        if (!fits(publication)) {
            backlog.missed += publication.count;
            session()
                    .environment()
                    .faults()
                    .warn(
                            Subscriber.class,
                            "A message of topic '%s' is over the max-message-size of %s, which misses it. Raise that."
                                    .formatted(publication.topic, session()),
                            null);
            schedule();
            return true;
        }
        if (!credit.trySpend(publication.cost())) {
            return false;
        }
        reportMissed();
        session().outbox().counters.onSent(publication.count, publication.payloadBytes);
        Block block = publication.block();
        byte[] head = publication.head;
        int framed = head == null ? publication.length : 0;
        sendData(ChannelFrame.PUBLICATIONS, publication.topicHead, block.retain(), publication.offset, framed, false);
        if (head != null) {
            sendData(ChannelFrame.PUBLICATION, head, block.retain(), publication.offset, publication.length, false);
        }
        return true;
    }

    /** Messages of the send log are small, and any subscriber takes them. */
    private boolean fits(Publication publication) {
        return publication.head == null
                || publication.length <= session().frames.maxMessageSize();
    }

    private void reportMissed() {
        if (backlog.missed > 0) {
            sendData(ChannelFrame.GAP, body(Long.BYTES).putLong(backlog.missed).array());
            backlog.missed = 0;
        }
    }

    @Override
    protected void poll() {
        if (closed) {
            return;
        }
        for (Publication first = backlog.first(); first != null; first = backlog.first()) {
            if (!trySend(first)) {
                return;
            }
            backlog.remove(first);
        }
        reportMissed();
    }

    @Override
    protected void onControl(Frame frame) {
        if (frame.index == ChannelFrame.CANCEL) {
            close();
        } else {
            Violation.unless(frame.index == ChannelFrame.CREDIT, "a subscriber's frame has an unknown kind");
            long unused = credit.onCredit(frame);
            schedule();
        }
    }

    @Override
    protected boolean admit(long cost) {
        throw new Violation("a subscriber sent data");
    }

    @Override
    protected void onData(int kind, Inbound data) {
        throw new Violation("a subscriber sent data");
    }

    /** The subscriber takes this for a gap, and subscribes again. */
    @Override
    protected void onNoMemory() {
        sendControl(ChannelFrame.CANCEL, 0);
        close();
    }

    @Override
    protected void onSessionEnded(Reason reason, RdmaFailure failure) {
        close();
    }

    @Override
    protected boolean isSending() {
        return !backlog.isEmpty();
    }

    private void close() {
        if (!closed) {
            closed = true;
            detach();
            credit.close();
            owner.remove(this);
            backlog.clear();
        }
    }
}
