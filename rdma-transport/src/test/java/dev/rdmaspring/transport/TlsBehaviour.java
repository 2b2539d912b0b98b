package dev.rdmaspring.transport;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatNoException;
import static org.awaitility.Awaitility.await;

import dev.rdmaspring.certificates.Certificates;
import dev.rdmaspring.certificates.Certificates.Credentials;
import dev.rdmaspring.transport.RdmaFailure.Cause;
import java.lang.reflect.Proxy;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509TrustManager;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** What TLS promises on every provider. */
abstract class TlsBehaviour extends MessagingRig {

    TlsBehaviour() {
        Tls.use(this);
        serverSettings.connectTimeout(Duration.ofSeconds(30));
        clientSettings.connectTimeout(Duration.ofSeconds(30));
        listenWithEcho();
        listen(
                "who",
                delivery -> delivery.reply(bytes(String.valueOf(delivery.peer().principal())), Map.of()));
    }

    static RdmaFailure awaitFailure(RdmaEndpoint endpoint, Cause cause) {
        Supplier<List<RdmaFailure>> all = () ->
                endpoint.recentFailures().stream().map(RecentFailure::failure).toList();
        await().atMost(Duration.ofSeconds(30))
                .pollInterval(Duration.ofMillis(2))
                .untilAsserted(() -> assertThat(all.get())
                        .extracting(RdmaFailure::cause)
                        .as("%s", all.get())
                        .contains(cause));
        return all.get().stream()
                .filter(failure -> failure.cause() == cause)
                .findFirst()
                .orElseThrow();
    }

    /** Sends numbered messages until the condition holds, and checks that each arrives once and in order. */
    final void sendUntil(BooleanSupplier enough) {
        int next = 0;
        do {
            List<CompletableFuture<String>> window = new ArrayList<>();
            for (int i = 0; i < 20; i++) {
                window.add(request("count", (next + i) + " ".repeat(i == 7 ? 100_000 : i)));
            }
            for (CompletableFuture<String> reply : window) {
                assertThat(reply.join()).isEqualTo(next + "/" + next++);
            }
            assertThat(next).isLessThan(1_000_000);
        } while (!enough.getAsBoolean());
    }

    final void listenAndCount() {
        AtomicInteger count = new AtomicInteger();
        listen(
                "count",
                delivery -> delivery.reply(bytes(text(delivery).strip() + "/" + count.getAndIncrement()), Map.of()));
    }

    @Test
    void eachEndKnowsWhoTheOtherIs() {
        start();

        assertThat(request("who", "").join()).isEqualTo("CN=client");
        assertThat(client.peers().get(0).principal().getName()).isEqualTo("CN=server");
        assertThat(client.peers().get(0).certificates()).first().isEqualTo(Tls.SERVER.certificate());
    }

    @Test
    void aUriIsTheIdentityWhereThereIsOne() {
        clientSettings.ssl(Tls.of(Tls.AUTHORITY.issue("workload", "spiffe://acme.example/orders")));
        start();

        assertThat(request("who", "").join()).isEqualTo("spiffe://acme.example/orders");
    }

    @ParameterizedTest
    @CsvSource({"NONE, true, null", "WANT, true, CN=client", "WANT, false, null"})
    void aServerMayDoWithoutClientCertificates(SslSettings.ClientAuth auth, boolean hasOne, String principal) {
        SSLContext context = Tls.context(Tls.SERVER);
        serverSettings.ssl(new SslSettings(() -> context, auth, null, List.of()));
        clientSettings.ssl(hasOne ? Tls.of(Tls.CLIENT) : SslSettings.of(Tls.anonymous()));
        start();

        assertThat(request("who", "").join()).isEqualTo(principal);
    }

    static Stream<Arguments> faults() {
        SslSettings server = Tls.of(Tls.SERVER);
        SslSettings client = Tls.of(Tls.CLIENT);
        Certificates strangers = new Certificates();
        Credentials expired = Tls.server(Tls.AUTHORITY, Tls.inDays(-1));
        return Stream.of(
                Arguments.of("a client with no TLS", server, null, Cause.TLS_MISMATCH),
                Arguments.of("a server with no TLS", null, client, Cause.TLS_MISMATCH),
                Arguments.of("an expired server", Tls.of(expired), client, Cause.CERTIFICATE_EXPIRED),
                Arguments.of(
                        "an expired server that is trusted itself",
                        Tls.of(expired),
                        Tls.of(new Credentials(Tls.CLIENT.key(), Tls.CLIENT.certificate(), expired.certificate())),
                        Cause.CERTIFICATE_EXPIRED),
                Arguments.of(
                        "an expired client",
                        server,
                        Tls.of(Tls.AUTHORITY.issue(Tls.inDays(-1), "client")),
                        Cause.CERTIFICATE_EXPIRED),
                Arguments.of(
                        "an untrusted server",
                        Tls.of(Tls.server(strangers, Tls.inDays(1)).trusting(Tls.AUTHORITY)),
                        client,
                        Cause.CERTIFICATE_UNTRUSTED),
                Arguments.of(
                        "an untrusted client",
                        server,
                        Tls.of(strangers.issue("client").trusting(Tls.AUTHORITY)),
                        Cause.CERTIFICATE_UNTRUSTED),
                Arguments.of(
                        "a server of another address",
                        Tls.of(Tls.AUTHORITY.issue("other")),
                        client,
                        Cause.CERTIFICATE_WRONG_NAME),
                Arguments.of(
                        "another server-name",
                        server,
                        new SslSettings(client.context(), client.clientAuth(), "other.example", List.of()),
                        Cause.CERTIFICATE_WRONG_NAME),
                Arguments.of(
                        "no client certificate", server, SslSettings.of(Tls.anonymous()), Cause.CERTIFICATE_MISSING),
                Arguments.of(
                        "no cipher in common",
                        new SslSettings(server.context(), server.clientAuth(), null, List.of("TLS_AES_256_GCM_SHA384")),
                        new SslSettings(client.context(), client.clientAuth(), null, List.of("TLS_AES_128_GCM_SHA256")),
                        Cause.TLS_ERROR));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("faults")
    void eachFaultHasItsCauseOnBothEnds(String name, SslSettings atServer, SslSettings atClient, Cause cause) {
        serverSettings.ssl(atServer);
        clientSettings.ssl(atClient);
        startServer(0);
        startClient(server.localAddress());

        assertThat(awaitFailure(client, cause).remedy())
                .isEqualTo(awaitFailure(server, cause).remedy());
        failureOf(
                request(RdmaCall.request("echo").withTimeout(Duration.ofMillis(20)), "x"),
                Outcome.NOT_SENT,
                Reason.NO_PEER);
        assertThat(server.peers()).isEmpty();
    }

    @Test
    void serverNameTakesThePlaceOfTheAddress() {
        SSLContext context = Tls.context(Tls.CLIENT);
        serverSettings.ssl(Tls.of(Tls.AUTHORITY.issue("pricing.example")));
        clientSettings.ssl(new SslSettings(() -> context, SslSettings.ClientAuth.NEED, "pricing.example", List.of()));
        start();

        assertThat(request("echo", "hi").join()).isEqualTo("hi");
    }

    @Test
    void renewedCertificatesApplyUnderTrafficAndLoseNothing() {
        AtomicReference<SSLContext> atServer = new AtomicReference<>(Tls.context(Tls.SERVER));
        AtomicReference<SSLContext> atClient = new AtomicReference<>(Tls.context(Tls.CLIENT));
        serverSettings.ssl(Tls.following(atServer::get));
        clientSettings.ssl(Tls.following(atClient::get));
        listenAndCount();
        start();
        Credentials newServer = Tls.server(Tls.AUTHORITY, Tls.inDays(1));
        Credentials newClient = Tls.AUTHORITY.issue("client");
        RdmaPeer serverAsPeer = client.peers().get(0);
        until(() -> !server.peers().isEmpty());
        RdmaPeer clientAsPeer = server.peers().get(0);

        atServer.set(Tls.context(newServer));
        atClient.set(Tls.context(newClient));

        sendUntil(() -> serverAsPeer.certificates().contains(newServer.certificate())
                && clientAsPeer.certificates().contains(newClient.certificate()));
    }

    @Test
    void anAuthorityThatIsNoLongerTrustedLosesItsOpenConnections() {
        AtomicReference<SSLContext> atServer = new AtomicReference<>(Tls.context(Tls.SERVER));
        serverSettings.ssl(Tls.following(atServer::get));
        start();

        atServer.set(Tls.context(Tls.SERVER.trusting(new Certificates())));

        awaitFailure(client, Cause.CERTIFICATE_UNTRUSTED);
        assertThat(server.peers()).noneMatch(RdmaPeer::isConnected);
    }

    @Test
    void onlyTheSameIdentityResumesASession() {
        AtomicReference<SSLContext> atClient = new AtomicReference<>(Tls.context(Tls.CLIENT));
        clientSettings.ssl(Tls.following(atClient::get));
        start();

        atClient.set(Tls.context(Tls.AUTHORITY.issue("intruder")));
        awaitFailure(client, Cause.WRONG_IDENTITY);
        assertThat(awaitFailure(server, Cause.WRONG_IDENTITY).description()).contains("CN=intruder");
        CompletableFuture<String> waiting = request("who", "");
        atClient.set(Tls.context(Tls.CLIENT));

        assertThat(waiting.join()).isEqualTo("CN=client");
    }

    @Test
    void anInstanceIdStaysWithItsIdentityWhileThatIsAway() {
        start();
        assertThat(request("who", "").join()).isEqualTo("CN=client");
        client.close();
        until(() -> server.peers().isEmpty());

        clientSettings.ssl(Tls.of(Tls.AUTHORITY.issue("intruder")));
        startClient(server.localAddress());
        awaitFailure(client, Cause.WRONG_IDENTITY);
        assertThat(server.peers()).isEmpty();
        client.close();

        clientSettings.ssl(Tls.of(Tls.AUTHORITY.issue("client")));
        startClient(server.localAddress());
        assertThat(request("who", "").join()).isEqualTo("CN=client");
    }

    @Test
    void aClientWithNoCertificateGivesUpTheInstanceIdOfOneThatHas() {
        SSLContext context = Tls.context(Tls.SERVER);
        serverSettings.ssl(new SslSettings(() -> context, SslSettings.ClientAuth.WANT, null, List.of()));
        clientSettings.ssl(SslSettings.of(Tls.anonymous()));
        start();
        RdmaEndpoint squatter = client;

        clientSettings.ssl(Tls.of(Tls.CLIENT));
        startClient(server.localAddress());

        awaitFailure(squatter, Cause.WRONG_IDENTITY);
        assertThat(request("who", "").join()).isEqualTo("CN=client");
        until(() -> server.peers().size() == 1);
        assertThat(server.peers().get(0).principal().getName()).isEqualTo("CN=client");
    }

    @Test
    void aServerOfTheSameNameCannotTakeTheIdOfOneThatIsConnected() {
        startServer(0);
        RdmaEndpoint first = server;
        List<InetSocketAddress> listed = new CopyOnWriteArrayList<>();
        clientSettings.peerSource(() -> listed);
        startClient(first.localAddress());
        assertThat(request("echo", "hi").join()).isEqualTo("hi");

        serverSettings.ssl(Tls.of(Tls.AUTHORITY.issue("other", "localhost", "127.0.0.1", "192.0.2.2")));
        startServer(0);
        listed.add(server.localAddress());

        assertThat(awaitFailure(client, Cause.WRONG_IDENTITY).description()).contains("CN=other");
        assertThat(client.peers())
                .singleElement()
                .extracting(peer -> peer.principal().getName())
                .isEqualTo("CN=server");
    }

    @Test
    void aServerOfTheSameNameMayComeBackWithAnotherSubject() {
        start();
        int port = server.localAddress().getPort();
        server.close();
        until(() -> client.peers().isEmpty());

        serverSettings.ssl(Tls.of(Tls.AUTHORITY.issue("renamed", "localhost", "127.0.0.1", "192.0.2.2")));
        startServer(port);

        assertThat(request("echo", "hi").join()).isEqualTo("hi");
    }

    @Test
    void aSlowHandshakeHoldsUpNoOtherPeer() throws InterruptedException {
        SSLContext context = Tls.context(Tls.SERVER);
        Semaphore entered = new Semaphore(0);
        CompletableFuture<Void> released = new CompletableFuture<>();
        AtomicBoolean slow = new AtomicBoolean();
        X509TrustManager usual = (X509TrustManager) Tls.SERVER.trustManagers()[0];
        TrustManager waiting = (TrustManager) Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {X509TrustManager.class}, (proxy, method, arguments) -> {
                    if (slow.get()) {
                        entered.release();
                        released.join();
                    }
                    return method.invoke(usual, arguments);
                });
        assertThatNoException()
                .isThrownBy(() -> context.init(Tls.SERVER.keyManagers(), new TrustManager[] {waiting}, null));
        serverSettings.ssl(SslSettings.of(context));
        start();
        RdmaEndpoint first = client;

        slow.set(true);
        startClient(server.localAddress());
        try {
            assertThat(entered.tryAcquire(30, TimeUnit.SECONDS)).isTrue();
            assertThat(first.send(RdmaCall.request("echo"), bytes("hi"), MessagingRig::text)
                            .join())
                    .isEqualTo("hi");
        } finally {
            released.complete(null);
        }
    }

    @Test
    void regionsAndLargeBuffersWorkAsMessages() {
        serverSettings.regions(List.of(new RegionSettings("board", 1 << 20, Set.of(Access.values()))));
        start();
        byte[] content = new byte[300_000];
        new SplittableRandom(1).nextBytes(content);

        try (RemoteRegion remote = client.regions().lookUp("board").join();
                RdmaBuffer buffer = client.allocate(content.length)) {
            server.regions().get("board").memory().put(8, content);
            remote.read(8, buffer, 0, content.length).join();
            assertThat(client.send(RdmaCall.request("echo"), buffer, RdmaPayload::payloadBytes)
                            .join())
                    .isEqualTo(content);
            assertThat(remote.fetchAndAdd(0, 1).join()).isZero();
        }
        assertThat(server.counters().bytesSent()).isGreaterThan(2L * content.length);
    }
}
