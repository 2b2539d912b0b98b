package dev.rdmaspring.transport.internal.session;

import dev.rdmaspring.transport.EndpointStatus;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RdmaFailure.Cause;
import dev.rdmaspring.transport.RdmaFailure.Stage;
import dev.rdmaspring.transport.internal.dispatch.PeerQueue;
import dev.rdmaspring.transport.internal.link.Link;
import dev.rdmaspring.transport.internal.link.Text;
import dev.rdmaspring.transport.internal.link.Window;
import dev.rdmaspring.transport.internal.loop.Timer;
import dev.rdmaspring.transport.internal.message.Descriptor;
import dev.rdmaspring.transport.internal.send.Outbound;
import dev.rdmaspring.transport.internal.wire.Frame;
import dev.rdmaspring.transport.internal.wire.Headers;
import dev.rdmaspring.transport.internal.wire.Hello;
import dev.rdmaspring.transport.internal.wire.Violation;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** What joins one run of two endpoints. It outlives its links: each new one carries on where the last one broke. */
public final class Session {
    /** The longest that a dialler waits between two attempts. */
    public static final long LONGEST_DIAL_PAUSE_NANOS = 1_000_000_000;

    /** How long a peer whose link has just broken keeps its messages, so that a quick resume moves none. */
    private static final long GRACE_NANOS = 500_000_000;

    private static final long ACK_DELAY_NANOS = 10_000_000;

    /** Whoever knows this can resume the session, so it appears in no log. */
    public final String id;

    public final Peer peer;
    final int maxMessageSize;
    public final Sender sender;
    public final Receiver receiver;
    final Reads reads;
    /** Counts the joins, so that a late one cannot displace a newer. */
    public long epoch;

    public @Nullable SessionLink joining;

    public final long openedAt;
    private final SessionOwner owner;
    private final Hello hello;
    private final boolean dialled;
    private final long features;
    private final Environment environment;
    private final Results results;
    private final @Nullable LossyReader lossy;
    private final Frame frame = new Frame();
    private final Timer resumeWindow = Timer.of(this::onResumeWindowOver);
    private final Heartbeat heartbeat = new Heartbeat();
    private final Timer grace = Timer.of(this::giveUpMessages);
    private final Timer ackDelay = Timer.of(this::onAckDelayOver);
    private @Nullable SessionLink connection;
    private @Nullable RdmaFailure lastBreak;
    private volatile EndpointStatus.Connection status;
    private long received;
    /** The memory that the peer holds until it hears our acknowledgement. Messages are freed by their outcome. */
    private long unacknowledged;

    private boolean mustSend;
    private boolean mustPing;
    private boolean dirty;
    private volatile boolean wasConnected;
    private boolean peerReady;
    private volatile boolean peerDraining;
    private volatile boolean retired;

    private boolean ended;

    public Session(
            SessionOwner owner,
            Environment environment,
            CreditPool credit,
            CreditPool replyCredit,
            String id,
            Peer peer,
            Hello hello,
            Link link,
            boolean dialled) {
        this.owner = owner;
        this.environment = environment;
        this.id = id;
        this.peer = peer;
        this.hello = hello;
        openedAt = environment.loop().now();
        this.dialled = dialled;
        features = hello.features() & environment.features();
        maxMessageSize = Math.min(hello.maxMessageSize(), LossyPacker.maxMessageSize(environment.settings()));
        status = statusOf(link, false);
        sender = new Sender(this, environment);
        receiver = new Receiver(this, sender.answers, environment, credit);
        lossy = sender.lossy == null ? null : new LossyReader(receiver, environment.outbox().counters);
        results = new Results(sender, environment, replyCredit);
        reads = new Reads(receiver, results, 2 * environment.settings().maxPending());
        startResumeWindow(environment.settings().connectTimeout().toNanos());
    }

    public void checkResumePoint(long peerReceived) {
        Violation.unless(sender.canResumeAt(peerReceived), "it cannot have received that many frames");
    }

    public void attach(SessionLink established, long peerReceived) {
        connection = established;
        status = statusOf(established.link(), true);
        receiver.setAway(false);
        results.setAway(false);
        heartbeat.onHeard();
        environment.loop().cancel(resumeWindow);
        environment.loop().cancel(grace);
        environment.outbox().counters.addConnections(status.provider(), 1);
        sender.rewind(peerReceived);
        markDirty();
        boolean resumed = wasConnected;
        wasConnected = true;
        owner.onAttached(this, resumed);
    }

    public void onPacket(ByteBuffer packet, int offset, int end) {
        heartbeat.onHeard();
        if (lossy != null && packet.getLong(offset) < 0) {
            lossy.onPacket(packet, offset, end);
            return;
        }
        sender.acknowledge(packet.getLong(offset));
        markDirty();
        SessionLink current = connection;
        for (int at = offset + Frame.ACK_SIZE; at < end && Objects.equals(connection, current); ) {
            at = frame.read(packet, at, end);
            if (frame.type == Frame.MESSAGE && lossy == null) {
                receiver.onMessage(frame, received++);
            } else if (frame.type == Frame.MESSAGE_MORE) {
                received++;
                receiver.onMore(frame);
            } else if (frame.type > Frame.MESSAGE) {
                received++;
                unacknowledged += frame.length + Descriptor.OVERHEAD;
                onNumberedFrame();
            } else if (frame.type == Frame.OFFER && hasRendezvous() && current != null) {
                reads.onOffer(frame, current.link());
            } else if (frame.type == Frame.DECLINE && hasRendezvous()) {
                sender.offers.onDeclined(frame.reference, (frame.flags & Frame.NOT_NEEDED) == 0);
            } else if (frame.type == Frame.PING) {
                mustSend = true;
            } else {
                Violation.unless(frame.type == Frame.CLOSE, "a frame has an unknown type");
                onClose(packet.getLong(offset));
            }
        }
        Violation.unless(!sender.answers.isFlooded(), "it acknowledges nothing");
    }

    private void onNumberedFrame() {
        switch (frame.type) {
            case Frame.REPLY -> results.onReply(frame, received - 1);
            case Frame.REPLY_MORE -> results.onMore(frame);
            case Frame.DONE -> results.onDone(frame);
            case Frame.FAILED -> results.onFailed(frame);
            case Frame.UNRUN -> results.onUnrun(frame);
            case Frame.CANCEL -> receiver.onCancel(frame.reference);
            case Frame.TALLY -> {
                if (lossy == null) {
                    throw new Violation("a frame has an unknown type");
                }
                lossy.onTally(frame);
            }
            case Frame.GRANT -> sender.onGrant(frame.index, frame.size, frame.reference);
            case Frame.WANT -> {
                Violation.unless(
                        frame.size <= (long) maxMessageSize + Headers.MAX_BYTES + Descriptor.OVERHEAD,
                        "it asked for more credit than any message needs");
                window(frame.index).onWant(frame.size, frame.reference);
            }
            case Frame.RETURN -> window(frame.index).onReturn(frame.size);
            case Frame.ROUTE -> {
                Violation.unless(frame.length <= Frame.MAX_NAME, "a route's name is too long");
                OutboundLane outboundLane = sender.openOutboundLane(frame.size);
                sender.routes.add(frame.text(0, frame.length), frame.index, outboundLane);
                results.open(outboundLane);
            }

            case Frame.READY -> {
                Violation.unless(!peerReady, "it said twice that it is ready");
                peerReady = true;
                owner.review(this, List.of());
            }
            case Frame.DRAIN -> {
                Violation.unless(!peerDraining, "it said twice that it is stopping");
                peerDraining = true;
                mustSend = true;
                owner.review(this, sender.takeBack(frame.reference, true));
            }
            default -> throw new Violation("a frame has an unknown type");
        }
    }

    private ReceiveWindow window(int index) {
        return (index & Frame.REPLIES) == 0
                ? receiver.inboundLane(index).window
                : results.window(index & ~Frame.REPLIES);
    }

    public void onRead(long sequence) {
        heartbeat.onHeard();
        markDirty();
        reads.onRead(sequence);
    }

    public void onReleased(Window window) {
        markDirty();
        sender.offers.onReleased(window);
    }

    /** Whether large payloads may be read by their receiver. Chunks then name their message, since several may be incomplete. */
    boolean hasRendezvous() {
        return (features & Hello.RENDEZVOUS) != 0;
    }

    boolean hasReplyCredit() {
        return (features & Hello.REPLY_CREDIT) != 0;
    }

    private void onClose(long peerReceived) {
        CloseReason reason = CloseReason.of(frame);
        RdmaFailure failure = reason.heard(Stage.TRANSFER, toString(), frame);
        if (reason == CloseReason.STOPPED) {
            environment.faults().note(failure);
        } else {
            environment.faults().report(failure);
        }
        // Its count is final, so whatever lies beyond was never seen and can go elsewhere.
        sender.rewind(peerReceived);
        end(failure, null);
    }

    /** Asks for a turn to send at the end of this pass. */
    public void markDirty() {
        if (!dirty) {
            dirty = true;
            owner.scheduleFlush(this);
        }
    }

    public int flush() {
        dirty = false;
        if (ended) {
            return 0;
        }
        receiver.holdBack(sender.answers.settle());
        if (connection == null) {
            return 0;
        }
        // The peer's memory for a reply may be twice its bytes.
        mustSend |= unacknowledged >= PeerQueue.ANSWERS_ALWAYS_ALLOWED / 4;
        int packets = mustSend || mustPing || sender.packer.hasWork()
                ? sender.packer.pump(connection.link(), received, mustSend, mustPing)
                : 0;
        if (packets > 0) {
            mustSend = false;
            mustPing = false;
            unacknowledged = 0;
        } else if (unacknowledged > 0 && !ackDelay.isScheduled()) {
            environment.loop().schedule(ackDelay, environment.loop().now() + ACK_DELAY_NANOS);
        }
        return sender.lossy == null ? packets : packets + sender.lossy.pump(connection.link());
    }

    /** Frames may be numbered and not written, or half written, so nothing more can be said on this link or the next. */
    public void onFlushFailed(Throwable cause) {
        environment.faults().warn(Session.class, "A packet could not be sent.", cause);
        RdmaFailure failure = new RdmaFailure(
                Stage.TRANSFER,
                Cause.INTERNAL,
                "A packet for %s could not be sent: %s."
                        .formatted(this, cause.getClass().getName()),
                cause instanceof OutOfMemoryError
                        ? "Raise the heap size, or lower max-pending."
                        : "Report this as a bug, with the log.");
        end(failure, null);
        environment.faults().report(failure);
    }

    /** Stops intake, and tells the peer from which message on. */
    public void drain() {
        receiver.drain(lossy == null ? received : lossy.expected());
        if (sender.lossy != null) {
            sender.lossy.tally();
        }
    }

    private void onAckDelayOver() {
        if (unacknowledged > 0) {
            mustSend = true;
            markDirty();
        }
    }

    public void onTick(boolean refreshStatus) {
        if (connection == null) {
            return;
        }
        if (retired && !sender.hasMessages() && isSettled()) {
            end(
                    new RdmaFailure(
                            Stage.CLOSE, Cause.PEER_CLOSED, this + " is no longer listed.", "Nothing is needed."),
                    CloseReason.STOPPED);
            return;
        }
        probe();
        sender.offers.onTick();
        Heartbeat.Verdict verdict = heartbeat.onTick();
        if (verdict == Heartbeat.Verdict.DEAD) {
            onLinkLost(new RdmaFailure(
                            Stage.TRANSFER,
                            Cause.TIMEOUT,
                            "%s has been silent for nearly %d ms."
                                    .formatted(
                                            this,
                                            environment.settings().peerTimeout().toMillis()),
                            "Check the path and whether its process is frozen. Raise peer-timeout if it pauses that long by design.")
                    .about("peer-timeout"));
            onOutOfReach();
            return;
        }
        if (sender.lossy != null) {
            sender.lossy.tally();
        }
        if (verdict == Heartbeat.Verdict.PING) {
            mustPing = true;
            markDirty();
        }
        if (refreshStatus) {
            status = statusOf(connection.link(), true);
            sender.returnIdleCredit();
        }
    }

    /** Finds out for the endpoint whether the peer is alive. */
    private void probe() {
        if (!equals(peer.outgoing())) {
            return;
        }
        boolean probed = peer.probed;
        peer.answeredProbes = probed ? peer.answeredProbes + (heartbeat.wasHeardInThisTick() ? 1 : 0) : 0;
        if (probed && !peer.duplicate) {
            mustPing = true;
            markDirty();
        }
    }

    public void onLinkLost(RdmaFailure failure) {
        lastBreak = failure;
        environment.faults().report(failure);
        dropLink();
        owner.onLinkLost(this);
    }

    /** Closes the current link, if any, and waits for another.  */
    public void dropLink() {
        if (detach()) {
            receiver.setAway(true);
            results.setAway(true);
            peer.publishState(environment.events(), environment.loop().now());
            startResumeWindow(redialNanos());
            environment.loop().schedule(grace, environment.loop().now() + GRACE_NANOS);
        }
    }

    /** There is no hope of a quick resume. */
    public void onOutOfReach() {
        if (grace.isScheduled()) {
            environment.loop().cancel(grace);
            giveUpMessages();
        }
    }

    private void giveUpMessages() {
        owner.review(this, sender.takeBack(Long.MAX_VALUE, false));
    }

    /** A peer whose addresses are no longer listed gets no new messages, and is let go once it is idle. */
    public void retire(boolean unlisted) {
        if (retired != unlisted && !ended) {
            retired = unlisted;
            giveUpMessages();
        }
    }

    /** A break that ends just inside the window is noticed only after the dial under way has failed, and a pause. */
    private long redialNanos() {
        return Math.min(
                environment.settings().resumeWindow().toNanos(),
                environment.settings().connectTimeout().toNanos() + 2 * LONGEST_DIAL_PAUSE_NANOS);
    }

    private boolean detach() {
        if (connection == null) {
            return false;
        }
        status = statusOf(connection.link(), false);
        connection.close();
        connection = null;
        sender.offers.onLinkLost();
        reads.onLinkLost();
        environment.outbox().counters.addConnections(status.provider(), -1);
        return true;
    }

    private void startResumeWindow(long extraNanos) {
        environment
                .loop()
                .schedule(
                        resumeWindow,
                        environment.loop().now()
                                + environment.settings().resumeWindow().toNanos()
                                + extraNanos);
    }

    private void onResumeWindowOver() {
        String cause = lastBreak == null ? "" : " The link ended so: " + lastBreak.description();
        RdmaFailure failure = new RdmaFailure(
                        Stage.CONNECT,
                        Cause.TIMEOUT,
                        "%s did not come back within %d ms.%s"
                                .formatted(
                                        this,
                                        environment.settings().resumeWindow().toMillis(),
                                        cause),
                        "Check the peer and the path. Raise resume-window to ride out longer breaks.")
                .about("resume-window");
        if (wasConnected) {
            environment.faults().report(failure);
        }
        end(failure, null);
    }

    /** Ends the session for good, telling the peer why if a reason is given and the link has room. */
    public void end(RdmaFailure failure, @Nullable CloseReason reason) {
        if (ended) {
            return;
        }
        ended = true;
        if (connection != null && reason != null) {
            if (reason == CloseReason.STOPPED) {
                drain();
                sender.packer.pumpAnswers(connection.link(), received);
            }
            reason.say(connection.link(), received, reason == CloseReason.STOPPED ? "" : failure.description());
        }
        detach();
        if (joining != null) {
            joining.abandon(null);
        }
        environment.loop().cancel(resumeWindow);
        environment.loop().cancel(ackDelay);
        environment.loop().cancel(grace);
        List<Outbound> unsent = sender.takeBack(Long.MAX_VALUE, true);
        receiver.close();
        results.close();
        sender.close(failure);
        owner.onEnded(this, unsent);
    }

    /** Whether new messages may go to it. */
    public boolean isAvailable() {
        return takesMessages() && equals(peer.outgoing());
    }

    /** Whether they could, if the peer has no other session that carries them. */
    boolean takesMessages() {
        return (connection != null || grace.isScheduled()) && peerReady && !peerDraining && !retired;
    }

    /** Any thread. */
    boolean isPeerDraining() {
        return peerDraining;
    }

    /** Whether we dialled it, at an address that is still listed. Any thread. */
    boolean isListed() {
        return dialled && !retired;
    }

    public boolean isOnPreferredProvider() {
        return connection != null && status.provider() == environment.provider();
    }

    public boolean hasEnded() {
        return ended;
    }

    /** Whether all that it sent us is finished, and it knows the outcomes. */
    public boolean isSettled() {
        return hasAnswered() && (connection == null || sender.isAcknowledged());
    }

    public boolean hasAnswered() {
        return receiver.isIdle() && !sender.answers.owesOutcomes();
    }

    public boolean wasConnected() {
        return wasConnected;
    }

    boolean isEndpointClosed() {
        return owner.isClosed();
    }

    public long received() {
        return received;
    }

    public EndpointStatus.Connection status() {
        return status;
    }

    private EndpointStatus.Connection statusOf(Link link, boolean connected) {
        return new EndpointStatus.Connection(
                hello.instanceId(),
                connected,
                link.provider(),
                link.localAddress(),
                link.remoteAddress(),
                connected ? link.queuePair() : null);
    }

    public String instanceId() {
        return hello.instanceId();
    }

    InetSocketAddress address() {
        return status.remoteAddress();
    }

    public boolean isConnected() {
        return status.connected();
    }

    @Override
    public String toString() {
        return "'" + hello.instanceId() + "' at " + Text.address(address());
    }
}
