package dev.rdmaspring.transport;

/**
 * How an endpoint publishes some topics.
 *
 * @param pattern the topics that it governs. Where several patterns match, the most specific one holds
 * @param whenSlow what becomes of the messages for a subscriber that cannot keep up
 * @param retain whether a new subscriber first gets each topic's last message
 */
public record TopicSettings(TopicPattern pattern, WhenSlow whenSlow, boolean retain) {}
