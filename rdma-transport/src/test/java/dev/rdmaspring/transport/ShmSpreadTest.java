package dev.rdmaspring.transport;

import java.net.InetAddress;
import org.junit.jupiter.api.extension.RegisterExtension;

class ShmSpreadTest extends SpreadBehaviour {
    @RegisterExtension
    final ShmHost host = new ShmHost();

    @Override
    Provider provider() {
        return Provider.SHM;
    }

    @Override
    InetAddress serverAddress() {
        return InetAddress.getLoopbackAddress();
    }

    @Override
    InetAddress clientAddress() {
        return InetAddress.getLoopbackAddress();
    }

    @Override
    RdmaTransport createTransport(TransportSettings settings, boolean listening) {
        return host.create(settings, listening);
    }

    @Override
    boolean cutLink() {
        host.cutLinks();
        return true;
    }

    @Override
    void assertNothingLeft() {
        host.assertNothingLeft();
    }
}
