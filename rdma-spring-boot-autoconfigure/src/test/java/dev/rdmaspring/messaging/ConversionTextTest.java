package dev.rdmaspring.messaging;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.Apps;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.springframework.messaging.handler.annotation.Header;
import org.springframework.util.Assert;

/** What the sender of a value that does not convert is told. */
class ConversionTextTest {
    public record Account(String name) {
        public Account {
            Assert.state(!name.equals("asserted"), "password=hunter2");
            if (name.equals("unknown")) {
                RuntimeException failure = new IllegalStateException("No login for password=hunter2");
                failure.initCause(new RuntimeException("a cycle", failure));
                throw failure;
            }
        }
    }

    static class Listeners {
        @RdmaListener(endpoint = "shop", route = "open")
        void open(Account account, @Header(name = "owner", required = false) Account owner) {}
    }

    @Test
    void aParsersWordsTravelAndTheApplicationsDoNot() {
        try (var server = Apps.server(Listeners.class);
                var client = Apps.client(server, Object.class)) {
            RdmaSender open = client.getBean(RdmaTemplate.class).to("shop", "open");
            assertThat(Apps.failureOf(open.send("[1]"))).hasMessageContainingAll("CONVERSION", "Array value");
            assertThat(Apps.failureOf(open.header("owner", "unknown").send(new Account("known"))))
                    .hasMessageContainingAll("CONVERSION", "error id")
                    .hasMessageNotContaining("hunter2");
            for (String name : List.of("unknown", "asserted")) {
                assertThat(Apps.failureOf(open.send(Map.of("name", name))))
                        .hasMessageContaining("error id")
                        .hasMessageNotContaining("hunter2");
            }
        }
    }
}
