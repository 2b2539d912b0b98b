package dev.rdmaspring.transport;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.rdmaspring.transport.internal.link.shm.ShmDirectory;
import java.io.File;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** When a connection moves to shared memory, and what it says when it does not. The lab has the cases that need root. */
class ShmChoiceTest extends ShmRig {
    ShmChoiceTest() {
        listenWithEcho();
    }

    @Test
    void endsOnOneHostMoveWithNoSettingAndLeaveNoFile() {
        start();
        assertThat(request("echo", "hello").join()).isEqualTo("hello");
        for (RdmaEndpoint end : List.of(client, server)) {
            assertThat(connectionOf(end).provider()).isEqualTo(Provider.SHM);
            assertThat(connectionOf(end).whyNotShared()).isNull();
            assertThat(end.status().providerReason()).contains("shared memory");
        }
        assertThat(host.files()).isEmpty();
        assertThat(host.mappings()).isEqualTo(2);
    }

    @Test
    void aWildcardAddressIsNoRelay() {
        startServer(0);
        startClient(new InetSocketAddress("0.0.0.0", server.localAddress().getPort()));
        assertThat(connectionOf(client).provider()).isEqualTo(Provider.SHM);
    }

    @Test
    void anInterruptThatALoopWasLeftWithChangesNothing() {
        polling = Polling.BUSY;
        host.beforePacket = () -> Thread.currentThread().interrupt();
        start();
        assertThat(connectionOf(client).provider()).isEqualTo(Provider.SHM);
    }

    @Test
    void anAbsentFolderKeepsTheFirstLink() {
        clientDirectory = new ShmDirectory(host.folder.resolve("absent"), ShmHost.PROC);
        start();
        assertStays("There is no " + host.folder.resolve("absent"), client, server);
        assertThat(clientDirectory.check().level()).isEqualTo(RdmaDoctor.Level.WARNING);
    }

    @Test
    void containersThatDoNotShareTheFolderKeepTheFirstLink() throws IOException {
        serverDirectory = new ShmDirectory(Files.createDirectory(host.folder.resolve("other")), ShmHost.PROC);
        start();
        assertStays("do not share", client, server);
    }

    @Test
    void aSystemThatIsNotLinuxKeepsTheFirstLink() {
        serverDirectory = new ShmDirectory(host.folder, host.folder.resolve("no-proc"));
        clientDirectory = serverDirectory;
        start();
        assertStays("needs Linux", client, server);
    }

    @Test
    void aPeerOnAnotherHostIsNotOfferedAnything() throws IOException {
        Path bootId = host.folder.resolve("proc/sys/kernel/random/boot_id");
        Files.createDirectories(bootId.getParent());
        Files.writeString(bootId, "another kernel");
        serverDirectory = new ShmDirectory(host.folder, host.folder.resolve("proc"));
        host.beforePacket = () -> assertThat(host.files()).isEmpty();
        start();
        assertThat(connectionOf(client).provider()).isNotEqualTo(Provider.SHM);
        assertThat(connectionOf(client).whyNotShared()).isNull();
    }

    @Test
    void aRelayIsNotBypassed() throws IOException {
        startServer(0);
        try (FaultyProxy relay = new FaultyProxy(server.localAddress(), 1, 0)) {
            startClient(relay.address());
            assertStays("relay", client, server);
        }
    }

    @Test
    void anEndThatNamesItsAddressOrProviderNeverMoves() {
        startServer(0);
        EndpointSettings.Builder dialling = EndpointSettings.builder("named").connect(List.of(server.localAddress()));
        client = transport(Provider.AUTO)
                .endpoint(dialling.localAddress(ANY_PORT).build());
        client.start();
        assertStays("local-address", client, server);
        client.close();

        client = transport(server.status().provider())
                .endpoint(dialling.localAddress(null).build());
        client.start();
        assertStays("name a provider", client);
    }

    @Test
    void itCannotBeAskedFor() {
        assertThatThrownBy(() -> transport(Provider.SHM)
                        .endpoint(serverSettings.listen(ANY_PORT).build())
                        .start())
                .hasMessageContaining("Use auto");
    }

    @Test
    void connectionsBeyondTheLimitKeepTheFirstLink() {
        startServer(0);
        RdmaTransport transport = host.create(TransportSettings.builder().build(), false);
        transports.add(transport);
        List<EndpointStatus.Connection> connections = new ArrayList<>();
        for (int i = 0; i < 65; i++) {
            RdmaEndpoint endpoint = dial(transport, "c" + i, server.localAddress());
            connections.add(connectionOf(endpoint));
        }
        assertThat(connections.remove(64).whyNotShared()).contains("64 connections");
        assertThat(connections).allMatch(connection -> connection.provider() == Provider.SHM);
    }

    @Test
    void mappingsAndDescriptorsReturnAfterAThousandConnections() {
        polling = Polling.EVENT;
        start();
        int descriptors = descriptors();
        for (int i = 0; i < 1000; i++) {
            try (RdmaEndpoint endpoint = dial(transports.get(1), "again", server.localAddress())) {
                endpoint.send(RdmaCall.request("echo"), EMPTY, reply -> null).join();
                assertThat(endpoint.counters().connections(Provider.SHM)).isEqualTo(1);
            }
        }
        until(() -> host.mappings() == 2 && descriptors() <= descriptors);
        assertThat(host.files()).isEmpty();
    }

    @Test
    void theFileOfAProcessThatWasKilledInAHandshakeIsSweptAndNoOther() throws IOException {
        Path stale = Files.createFile(host.folder.resolve("rdma-spring-stale"));
        Path fresh = Files.createFile(host.folder.resolve("rdma-spring-fresh"));
        Path foreign = Files.createFile(host.folder.resolve("foreign"));
        Files.setLastModifiedTime(stale, FileTime.fromMillis(0));
        Files.setLastModifiedTime(foreign, FileTime.fromMillis(0));
        start();
        assertThat(host.files()).containsExactlyInAnyOrder(fresh, foreign);
        Files.delete(fresh);
        Files.delete(foreign);
    }

    private static RdmaEndpoint dial(RdmaTransport transport, String name, InetSocketAddress address) {
        RdmaEndpoint endpoint = transport.endpoint(
                EndpointSettings.builder(name).connect(List.of(address)).build());
        endpoint.start();
        return endpoint;
    }

    private static int descriptors() {
        return new File("/proc/self/fd").list().length;
    }
}
