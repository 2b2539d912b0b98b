package dev.rdmaspring.transport;

/** Live totals of one endpoint. Any thread may read them, and reading costs the data path nothing. */
public interface EndpointCounters {

    /** Messages, and replies with a value, that were handed to a connection. A replay is not counted again. */
    long messagesSent();

    /** Messages, and replies with a value, that arrived whole. */
    long messagesReceived();

    /** Messages for this endpoint that were lost on their way, or dropped on arrival. Never any on {@code rc}. */
    long messagesLost();

    /** The payload bytes of {@link #messagesSent()}. */
    long bytesSent();

    /** The payload bytes of {@link #messagesReceived()}. */
    long bytesReceived();

    /** The payload bytes that the engine has copied on their way out, counted each time. */
    long bytesCopiedOut();

    /** The payload bytes that the engine has copied on their way in, counted each time. */
    long bytesCopiedIn();

    /** The connections that are up now on this provider. */
    int connections(Provider provider);

    /** The times that a session resumed or a lost peer was reached again. */
    long reconnects();

    /** The sends that failed with this outcome. */
    long sendFailures(Outcome outcome);

    /** The part of {@code max-pending} that outgoing messages and replies hold now. */
    long queuedBytes();

    /** The sends and requests that have ended, well or badly, and the time from each call to its outcome. Those refused at once are left out. */
    Timing sendTiming();

    /** The streams that are open now, in either direction. */
    int openStreams();

    /** The gaps of its subscriptions. */
    long topicGaps();

    /** The messages that its subscriptions have missed, where their number is known. */
    long topicMessagesMissed();
}
