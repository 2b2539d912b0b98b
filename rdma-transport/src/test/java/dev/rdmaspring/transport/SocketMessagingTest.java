package dev.rdmaspring.transport;

class SocketMessagingTest extends MessagingBehaviour {}
