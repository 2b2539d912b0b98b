package dev.rdmaspring.transport.internal.topic;

import dev.rdmaspring.transport.TopicSettings;
import dev.rdmaspring.transport.WhenSlow;
import dev.rdmaspring.transport.internal.wire.Headers;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** What a publisher's loop knows of one topic. */
final class Topic {
    final String name;

    /** Its name as it travels: one header with no value. */
    final byte[] head;

    final WhenSlow whenSlow;
    final boolean retain;

    /** Those that match it, as of {@link #version}. */
    List<Subscriber> subscribers = List.of();

    int version = -1;

    Topic(String name, List<TopicSettings> settings) {
        this.name = name;
        head = Headers.encode(Map.of(name, ""));
        Optional<TopicSettings> own = settings.stream()
                .filter(each -> each.pattern().matches(name))
                .min(Comparator.comparing(TopicSettings::pattern));
        whenSlow = own.map(TopicSettings::whenSlow).orElse(WhenSlow.WAIT);
        retain = own.map(TopicSettings::retain).orElse(false);
    }
}
