package dev.rdmaspring.messaging;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.Apps;
import dev.rdmaspring.transport.Outcome;
import dev.rdmaspring.transport.RdmaPeer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.env.Environment;

/** Several applications on one host, with default instance ids. */
class RecipientsTest {
    static class Named {
        final List<RdmaPeer> callers = new CopyOnWriteArrayList<>();
        private final Environment environment;

        Named(Environment environment) {
            this.environment = environment;
        }

        @RdmaListener(endpoint = "shop", route = "who")
        String who(RdmaPeer caller) {
            callers.add(caller);
            return environment.getProperty("name");
        }
    }

    private final List<ConfigurableApplicationContext> running = new ArrayList<>();

    @AfterEach
    void stop() {
        running.forEach(ConfigurableApplicationContext::close);
    }

    private ConfigurableApplicationContext start(String name, String... properties) {
        ConfigurableApplicationContext context = Apps.builder(Named.class)
                .properties("name=" + name)
                .properties(properties)
                .run();
        running.add(context);
        return context;
    }

    private ConfigurableApplicationContext server(String name) {
        return start(name, "rdma.endpoints.shop.listen=127.0.0.1:0");
    }

    private static RdmaSender who(ConfigurableApplicationContext from) {
        return from.getBean(RdmaTemplate.class).to("shop", "who");
    }

    @ParameterizedTest
    @ValueSource(strings = {"unused=", "rdma.instance-id=twin"})
    void aPushReachesTheClientThatWasMeant(String identity) {
        ConfigurableApplicationContext server = server("server");
        for (String name : List.of("first", "second")) {
            who(start(name, identity, "rdma.endpoints.shop.connect=127.0.0.1:" + Apps.port(server)))
                    .send("")
                    .join();
        }
        assertThat(server.getBean(Named.class).callers)
                .map(peer -> who(server).peer(peer).request("", String.class).join())
                .containsExactly("first", "second");
        assertThat(who(server).requestFromAll("", String.class).values())
                .map(CompletableFuture::join)
                .containsExactly("first", "second");
        assertThat(Apps.failureOf(who(server).send("")).outcome()).isEqualTo(Outcome.NOT_SENT);
    }

    @Test
    void aListedServerThatIsDownHasAnEntryThatFails() {
        ConfigurableApplicationContext up = server("up");
        ConfigurableApplicationContext down = server("down");
        String absent = "127.0.0.1:" + Apps.port(down);
        down.close();
        Map<String, CompletableFuture<String>> answers = who(start(
                        "client", "rdma.endpoints.shop.connect=localhost:" + Apps.port(up) + "," + absent))
                .requestFromAll("", String.class);
        assertThat(answers).hasSize(2);
        assertThat(Apps.failureOf(answers.get(absent))).hasMessageContainingAll(absent, "NOT_SENT");
        assertThat(answers.values())
                .filteredOn(answer -> !answer.isCompletedExceptionally())
                .map(CompletableFuture::join)
                .containsExactly("up");
    }
}
