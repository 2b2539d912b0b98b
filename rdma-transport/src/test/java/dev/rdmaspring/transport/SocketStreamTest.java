package dev.rdmaspring.transport;

class SocketStreamTest extends StreamBehaviour {}
