package dev.rdmaspring.messaging;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.rdmaspring.Apps;
import dev.rdmaspring.transport.RdmaCaller;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.beans.factory.annotation.Autowired;
import reactor.core.publisher.Mono;

class DeadlineTest {
    private static ServerAndClient apps;

    /** The server calls back, and the client says how many seconds that call has. */
    static class Relay {
        final CompletableFuture<Void> started = new CompletableFuture<>();
        final CompletableFuture<Void> sawGone = new CompletableFuture<>();

        @Autowired
        RdmaTemplate rdma;

        @RdmaListener(endpoint = "shop", route = "left")
        long left(RdmaCaller caller) {
            return caller.timeLeft().toSeconds();
        }

        @RdmaListener(endpoint = "shop", route = "relay")
        long relay(String how) {
            RdmaSender back = rdma.to("shop", "left");
            RdmaSender sender = how.equals("own")
                    ? back.withoutInheritedDeadline()
                    : how.equals("shorter") ? back.timeout(Duration.ofSeconds(3)) : back;
            return sender.request("", Long.class).join();
        }

        @RdmaListener(endpoint = "shop", route = "later")
        Mono<Long> later() {
            return Mono.delay(Duration.ofMillis(1))
                    .then(rdma.to("shop", "left").reactive().request("", Long.class));
        }

        @RdmaListener(endpoint = "shop", route = "batch", batch = "5")
        List<Long> batch(List<String> all) {
            return List.of(rdma.request("shop", "left", "", Long.class).join());
        }

        @RdmaListener(endpoint = "shop", route = "work")
        void work(RdmaCaller caller) {
            started.complete(null);
            await().until(caller::isGone);
            sawGone.complete(null);
        }
    }

    @BeforeAll
    static void start() {
        var server = Apps.server(Relay.class);
        apps = new ServerAndClient(server, Apps.client(server, Relay.class));
    }

    @AfterAll
    static void stop() {
        apps.close();
    }

    @ParameterizedTest
    @CsvSource({
        "relay, plain, 4, 10",
        "later, plain, 4, 10",
        "batch, plain, 4, 10",
        "relay, shorter, 0, 3",
        "relay, own, 20, 30"
    })
    void aListenersCallHasNoMoreTimeThanItsOwnCaller(String route, String how, long least, long most) {
        assertThat(apps.to(route)
                        .timeout(Duration.ofSeconds(10))
                        .request(how, Long.class)
                        .join())
                .isBetween(least, most);
    }

    @Test
    void aListenerSeesItsCallerGo() {
        Relay relay = apps.server().getBean(Relay.class);
        CompletableFuture<Void> call = apps.to("work").send("");
        relay.started.join();

        call.cancel(false);

        assertThat(relay.sawGone).succeedsWithin(Duration.ofSeconds(20));
    }
}
