package dev.rdmaspring.transport;

import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * How an endpoint publishes some topics.
 *
 * @param pattern the topics that it governs. Where several patterns match, the most specific one gives {@code whenSlow} and {@code retain}
 * @param whenSlow what becomes of the messages for a subscriber that cannot keep up
 * @param retain whether a new subscriber first gets each topic's last message
 * @param allowedPrincipals the names of the {@linkplain RdmaPeer#principal() principals} that get these topics, or null for every peer. A
 *     peer must be in the list of every entry that matches a topic
 */
public record TopicSettings(
        TopicPattern pattern,
        WhenSlow whenSlow,
        boolean retain,
        @Nullable Set<String> allowedPrincipals) {
    /** Checks the principals; a bad one throws an {@link RdmaException}. */
    public TopicSettings {
        allowedPrincipals = PrincipalRules.canonical("topics", allowedPrincipals);
    }

    /** Topics for every peer. */
    public TopicSettings(TopicPattern pattern, WhenSlow whenSlow, boolean retain) {
        this(pattern, whenSlow, retain, null);
    }
}
