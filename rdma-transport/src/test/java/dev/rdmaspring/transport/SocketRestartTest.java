package dev.rdmaspring.transport;

import java.net.InetAddress;

class SocketRestartTest extends RestartBehaviour {
    @Override
    Provider provider() {
        return Provider.SOCKET;
    }

    @Override
    InetAddress serverAddress() {
        return InetAddress.getLoopbackAddress();
    }

    @Override
    InetAddress clientAddress() {
        return InetAddress.getLoopbackAddress();
    }
}
