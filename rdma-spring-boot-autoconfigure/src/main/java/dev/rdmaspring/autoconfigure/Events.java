package dev.rdmaspring.autoconfigure;

import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.context.ApplicationEventPublisher;

/** Publishes events from the transport's threads, until the context can no longer handle them. */
final class Events {
    private static final Logger LOG = LoggerFactory.getLogger(Events.class);
    private final ApplicationEventPublisher publisher;
    private volatile boolean ended;

    Events(ApplicationEventPublisher publisher) {
        this.publisher = publisher;
    }

    void publish(Object event) {
        if (ended) {
            return;
        }
        try {
            publisher.publishEvent(event);
        } catch (RuntimeException e) {
            // An event that was on its way may find its handler's bean destroyed.
            if (!ended) {
                throw e;
            }
            LOG.debug("{} came too late", event, e);
        }
    }

    void begin() {
        ended = false;
    }

    void end() {
        ended = true;
    }
}
