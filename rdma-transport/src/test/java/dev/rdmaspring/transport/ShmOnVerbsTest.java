package dev.rdmaspring.transport;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.transport.faults.ChildJvm;
import dev.rdmaspring.transport.faults.Lab;
import dev.rdmaspring.transport.internal.link.shm.ShmDirectory;
import dev.rdmaspring.transport.internal.verbs.jna.LabFixture;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Shared memory over a first link of verbs, and the obstacles that only root can stage. */
@Tag("device")
class ShmOnVerbsTest extends ShmRig {
    private final LabFixture lab = new LabFixture();

    ShmOnVerbsTest() {
        listenWithEcho();
    }

    /** A server that prints its port, and ends with its parent. */
    public static void main(String[] arguments) throws IOException {
        try (RdmaTransport transport =
                RdmaTransport.create(TransportSettings.builder().build())) {
            RdmaEndpoint endpoint = transport.endpoint(EndpointSettings.builder("server")
                    .listen(new InetSocketAddress(arguments[0], 0))
                    .build());
            endpoint.lane(LaneSettings.builder("echo")
                    .route("echo", delivery -> delivery.reply(delivery.payload(), delivery.headers()))
                    .build());
            endpoint.start();
            System.out.println(endpoint.localAddress().getPort());
            System.in.readAllBytes();
        }
    }

    @Override
    InetAddress serverAddress() {
        return lab.server().address();
    }

    @Override
    void assertNothingLeft() {
        super.assertNothingLeft();
        assertThat(lab.liveObjects()).isEmpty();
    }

    @Test
    void messagesAndRegionsWorkThroughSleepsAndACut() {
        polling = Polling.EVENT;
        AtomicBoolean cut = new AtomicBoolean();
        Traffic traffic = new Traffic(1, 1000, 2 << 20, count -> {
            if (count > 200 && !cut.getAndSet(true)) {
                host.cutLinks();
            }
        });
        listen("traffic", traffic);
        serverSettings.regions(List.of(new RegionSettings("stock", 64, Set.of(Access.READ))));
        start();
        assertThat(client.status().provider()).isEqualTo(Provider.VERBS);

        // More wake-ups than the first link has credit for.
        for (int i = 0; i < 300; i++) {
            assertThat(request("echo", "" + i).join()).isEqualTo("" + i);
        }
        traffic.send(client, "traffic").join();
        server.regions().get("stock").memory().put(0, (byte) 7);

        traffic.assertAllArrived();
        assertThat(client.regions().lookUp("stock").join().read(0, 1).join()).containsExactly(7);
        assertThat(client.counters().reconnects()).isPositive();
        assertThat(connectionOf(client).provider()).isEqualTo(Provider.SHM);
    }

    @ParameterizedTest
    @CsvSource({"'ro,size=64m', 0, Read-only", "size=1m, 0, 1024 KiB free", "size=8m, 8, has 0 of 8192 KiB free"})
    void aFolderThatIsReadOnlyOrSmallOrFullKeepsTheFirstLink(String options, int usedMebibytes, String why) {
        Path mount = host.folder.resolve("mount");
        String fill = usedMebibytes == 0 ? "" : "; fallocate -l %dM %s/other".formatted(usedMebibytes, mount);
        try (Lab.Fault unused = Lab.stage(
                "mkdir %s; mount -t tmpfs -o %s tmpfs %1$s".formatted(mount, options) + fill, "umount " + mount)) {
            serverDirectory = new ShmDirectory(mount, ShmHost.PROC);
            clientDirectory = serverDirectory;
            start();
            assertStays(why, client, server);
        }
    }

    @Test
    void aPeerOfAnotherUserKeepsTheFirstLink() throws IOException {
        // The one capability lets that user read the class path, which is in root's home.
        List<String> other = List.of(
                "prlimit --memlock=67108864 setpriv --reuid 65534 --regid 65534 --clear-groups --inh-caps +dac_read_search --ambient-caps +dac_read_search"
                        .split(" "));
        try (ChildJvm child =
                new ChildJvm(other, ShmOnVerbsTest.class, serverAddress().getHostAddress())) {
            clientDirectory = ShmDirectory.ofThisHost();
            startClient(new InetSocketAddress(serverAddress(), Integer.parseInt(child.readLine())));
            assertStays("different users", client);
            client.close();
        }
    }
}
