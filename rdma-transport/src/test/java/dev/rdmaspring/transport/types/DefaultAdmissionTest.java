package dev.rdmaspring.transport.types;

import static dev.rdmaspring.transport.types.Ground.at;
import static dev.rdmaspring.transport.types.Ground.awaitFailure;
import static dev.rdmaspring.transport.types.Ground.send;
import static dev.rdmaspring.transport.types.Ground.until;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.transport.CidrBlock;
import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.Framing;
import dev.rdmaspring.transport.LaneSettings;
import dev.rdmaspring.transport.Provider;
import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaFailure.Cause;
import dev.rdmaspring.transport.RdmaTransport;
import dev.rdmaspring.transport.RegionSettings;
import dev.rdmaspring.transport.TransportSettings;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Who is admitted with no secret and no allowed-peers. Every address here is on the simulated fabric. */
class DefaultAdmissionTest {
    private static final String FOREIGN = "203.0.113.9";
    private static final RdmaCall TELL = RdmaCall.send("a");

    private final Ground.Simulated ground = new Ground.Simulated();
    private final Heard heard = new Heard();

    @AfterEach
    void closeEverything() {
        ground.close();
    }

    private RdmaEndpoint clientAt(String address, RdmaEndpoint server) {
        ground.nearDevice.readdress(address);
        EndpointSettings theirs = server.settings();
        InetSocketAddress target = at(
                address.contains(":") ? "2001:db8::2" : ground.far,
                server.localAddress().getPort());
        EndpointSettings.Builder ours = ground.dialling(theirs.qpType(), target)
                .framing(theirs.framing())
                .localAddress(at(address, 0));
        return ground.start(theirs.secrets().isEmpty() ? ours : ours.secrets(theirs.secrets()), null);
    }

    private void assertAdmitted(String address, RdmaEndpoint server) throws Exception {
        send(clientAt(address, server), TELL, "hello").get(10, TimeUnit.SECONDS);
        assertThat(heard.next().text()).isEqualTo("hello");
    }

    private void assertRefused(String address, RdmaEndpoint server) {
        CompletableFuture<?> unused = send(clientAt(address, server), TELL, "hello");
        until(() -> server.status().lastFailure() != null || !heard.messages.isEmpty());
        assertThat(heard.messages).isEmpty();
        assertThat(server.status().lastFailure().setting()).isEqualTo("allowed-peers");
    }

    @ParameterizedTest
    @CsvSource({"RC,MESSAGE", "UC,MESSAGE", "UD,MESSAGE", "RC,RAW", "UC,RAW", "UD,RAW"})
    void everyKindOfEndpointRefusesAForeignAddressAndLogsTheKey(QpType type, Framing framing) {
        RdmaEndpoint server = ground.start(ground.listening(type).framing(framing), heard);
        PrintStream stderr = System.err;
        ByteArrayOutputStream log = new ByteArrayOutputStream();
        System.setErr(new PrintStream(log, true, UTF_8));
        try {
            assertRefused(FOREIGN, server);
            until(() -> log.toString(UTF_8).matches("(?s).*WARN[^\n]*'far'[^\n]*203.0.113.9[^\n]*allowed-peers.*"));
        } finally {
            System.setErr(stderr);
        }
    }

    @Test
    void anEndpointOnSeveralLoopsRefusesItToo() {
        TransportSettings settings = TransportSettings.builder()
                .provider(Provider.SIMULATED)
                .threads(2)
                .build();
        try (RdmaTransport transport = ground.create(settings, true)) {
            RdmaEndpoint server = transport.endpoint(ground.listening(QpType.RC).build());
            server.lane(LaneSettings.builder("all").route("", heard).build());
            server.start();
            assertRefused(FOREIGN, server);
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "192.0.2.254",
                "10.1.2.3",
                "172.31.255.1",
                "192.168.0.1",
                "169.254.7.7",
                "2001:db8::ffff",
                "fd12::1",
                "fe80::7"
            })
    void ownSubnetsAndPrivateRangesAreAdmitted(String address) throws Exception {
        assertAdmitted(address, ground.start(ground.listening(QpType.RC).listen(at("::", 0)), heard));
    }

    @ParameterizedTest
    @ValueSource(strings = {"192.0.3.1", "172.32.0.1", "100.64.0.1", "2001:db8:0:1::1", "fe00::1"})
    void theirNeighboursAreNot(String address) {
        assertRefused(address, ground.start(ground.listening(QpType.RC).listen(at("::", 0)), heard));
    }

    @Test
    void aSecretAdmitsItsHoldersFromAnywhere() throws Exception {
        assertAdmitted(
                FOREIGN, ground.start(ground.listening(QpType.RC).secrets(List.of("the secret of this test")), heard));
    }

    @Test
    void aSubnetThatTheHostGainsLaterIsAdmitted() throws Exception {
        assertRefused(FOREIGN, ground.start(ground.listening(QpType.RC), heard));

        ground.farHost.addDevice("sim1", "203.0.113.2");

        assertThat(heard.next().text()).isEqualTo("hello");
    }

    @Test
    void aDatagramSenderHearsTheAnswersOfTheForeignAddressThatItChose() {
        RdmaEndpoint server =
                ground.start(ground.listening(QpType.UD).allowedPeers(List.of(CidrBlock.parse(FOREIGN))), Ground::echo);

        assertThat(send(clientAt(FOREIGN, server), RdmaCall.request("a"), "hello"))
                .succeedsWithin(Duration.ofSeconds(10))
                .isEqualTo("hello");
    }

    @Test
    void aForeignServerReachesTheRegionOfAClientThatDialledIt() {
        RdmaEndpoint server =
                ground.start(ground.listening(QpType.RC).allowedPeers(List.of(CidrBlock.parse(FOREIGN))), Ground::echo);
        RdmaEndpoint client = clientAt(FOREIGN, server);
        client.regions().offer(new RegionSettings("mine", 8)).memory().put(0, (byte) 3);
        send(client, RdmaCall.request("a"), "").join();

        assertThat(server.regions().lookUp("near", "mine").join().read(0, 1).join())
                .containsExactly(3);
    }

    @Test
    void aRegionsPortRefusesAForeignAddress() {
        RdmaEndpoint owner = ground.start(ground.listening(QpType.RC).regions(List.of(RegionsBehaviour.BOARD)), null);
        ground.nearDevice.readdress(ground.near, FOREIGN);
        RdmaEndpoint user = ground.start(ground.dialling(QpType.RC, owner.localAddress()), null);
        user.regions().lookUp("board").join().read(0, 1).join();

        // Simulated ports are handed out in turn, so one of these is the region's.
        List<InetSocketAddress> ports = IntStream.rangeClosed(1, 4)
                .mapToObj(i -> at(ground.far, owner.localAddress().getPort() + i))
                .toList();
        ground.start(
                ground.dialling(QpType.RC).connect(ports).framing(Framing.RAW).localAddress(at(FOREIGN, 0)), null);

        assertThat(awaitFailure(owner, Cause.REFUSED).setting()).isEqualTo("allowed-peers");
    }

    @ParameterizedTest
    @EnumSource
    void anyAdmitsAForeignAddress(QpType type) throws Exception {
        assertAdmitted(FOREIGN, ground.start(ground.listening(type).allowedPeers(List.of(CidrBlock.ANY)), heard));
    }

    @Test
    void aGroupHearsItsOwnInfiniBandSubnetWhateverThePrefix() throws Exception {
        ground.nearDevice.infiniBand().subnetPrefix("2001:db8:7");
        ground.farDevice.infiniBand().subnetPrefix("2001:db8:7");
        InetSocketAddress group = at("239.7.4.7", 7471);
        ground.start(ground.listening(QpType.UD), heard).join(group).join();

        send(ground.start(ground.dialling(QpType.UD, group), null), TELL, "hello")
                .join();

        assertThat(heard.next().peer().address().getAddress().getHostAddress()).startsWith("2001:db8:7:");
    }
}
