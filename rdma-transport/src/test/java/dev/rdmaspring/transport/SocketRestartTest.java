package dev.rdmaspring.transport;

class SocketRestartTest extends RestartBehaviour {}
