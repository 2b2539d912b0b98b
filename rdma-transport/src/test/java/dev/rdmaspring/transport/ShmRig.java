package dev.rdmaspring.transport;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.transport.internal.link.shm.ShmDirectory;
import java.util.List;

/** Two ends with default settings on this host. Each may be given another folder for its shared memory. */
abstract class ShmRig extends LoopbackRig {
    final ShmHost host = (ShmHost) medium;

    @Override
    Medium newMedium() {
        return new ShmHost();
    }

    ShmDirectory serverDirectory;
    ShmDirectory clientDirectory;

    @Override
    RdmaTransport createTransport(TransportSettings settings, boolean listening) {
        ShmDirectory own = listening ? serverDirectory : clientDirectory;
        return own == null ? host.create(settings, listening) : host.create(settings, listening, own);
    }

    static EndpointStatus.Connection connectionOf(RdmaEndpoint endpoint) {
        until(() -> endpoint.status().connections().stream().anyMatch(EndpointStatus.Connection::connected));
        return endpoint.status().connections().get(0);
    }

    /** Checks that requests are answered on the first link, and that these ends say why they stay on it. */
    void assertStays(String why, RdmaEndpoint... ends) {
        assertThat(request("echo", "works").join()).isEqualTo("works");
        for (RdmaEndpoint end : List.of(ends)) {
            assertThat(connectionOf(end).provider()).isEqualTo(end.status().provider());
            assertThat(connectionOf(end).whyNotShared()).contains(why);
        }
    }
}
