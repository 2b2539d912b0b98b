package dev.rdmaspring.transport;

class SocketTopicTest extends TopicBehaviour {}
