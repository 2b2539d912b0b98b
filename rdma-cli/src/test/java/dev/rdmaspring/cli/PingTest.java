package dev.rdmaspring.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.Reason;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;

class PingTest {
    @ParameterizedTest
    @CsvSource({
        "socket,rc,tcp",
        "socket,uc,ib",
        "socket,ud,udp",
        "simulated,rc,tcp",
        "simulated,rc,ib",
        "simulated,uc,ib",
        "simulated,ud,udp",
        "simulated,ud,ib"
    })
    void echoesOnEveryTypeAndPortSpace(String provider, String type, String space) {
        String options = " --json --provider %s --qp-type %s --port-space %s".formatted(provider, type, space);
        try (Run server =
                Run.start("ping server " + (provider.equals("socket") ? "127.0.0.1:0" : "192.0.2.100:0") + options)) {
            Run client =
                    Run.expect(0, "ping client -c 3 -i 0ms --request-timeout 20s " + server.listening(1) + options);
            JsonNode summary = client.event("summary");
            assertThat(client.events("ping"))
                    .hasSize(3)
                    .allMatch(ping -> ping.get("micros").asDouble() > 0);
            assertThat(summary.get("received").asInt()).isEqualTo(3);
            assertThat(summary.get("qpType").asString()).isEqualToIgnoringCase(type);
            assertThat(summary.get("portSpace").asString()).isEqualToIgnoringCase(space);
            assertThat(summary.at("/carrier/device").asString("")).isEqualTo(provider.equals("socket") ? "" : "sim0");
        }
    }

    @Test
    @EnabledOnOs(OS.LINUX)
    void pingAndDoctorNameSharedMemory() {
        try (Run server = Run.start("ping server 127.0.0.1:0 --json")) {
            String address = server.listening(1);
            assertThat(Run.expect(0, "ping client -c 1 --request-timeout 20s " + address)
                            .out())
                    .contains("Provider shm", "shared memory, not RDMA");
            Run doctor = Run.start("doctor " + address);
            await().until(() -> doctor.out().contains("Reached"));
            assertThat(doctor.out()).contains("can use shm", "Provider shm");
        }
    }

    @Test
    void aWrongEchoAndAFailedOneAreLosses() {
        AtomicInteger pings = new AtomicInteger();
        try (StandIn server = new StandIn("odd", QpType.RC, StandIn.route(Dialler.ECHO, delivery -> {
            switch (pings.incrementAndGet()) {
                case 1 -> delivery.reply(new byte[64], Map.of());
                case 2 -> delivery.fail(Reason.LISTENER, null, "out of order");
                default -> delivery.reply(delivery.payload(), Map.of());
            }
        }))) {
            assertThat(Run.expect(1, "ping client -c 4 -i 0ms --request-timeout 20s " + server.address())
                            .out())
                    .contains("echo differs", "out of order", "4 sent, 2 came back, 50.0% lost");
        }
    }

    @Test
    void ctrlCPrintsTheSummary() {
        try (Run server = Run.start("ping server 127.0.0.1:0 --provider socket --json")) {
            Run client = Run.start(
                    "ping client -c 0 -i 1ms --provider socket --request-timeout 20s --json " + server.listening(1));
            await().until(() -> client.events("ping").size() > 5);
            client.interrupt();
            assertThat(client.endsWith(0).event("summary").get("sent").asInt())
                    .isEqualTo(client.events("ping").size());
        }
    }

    @Test
    void failuresComeInTheTransportsWords() {
        String options = " --provider simulated --qp-type ud";
        try (Run server = Run.start("ping server 192.0.2.100:0 --json" + options)) {
            String address = server.listening(1);
            assertThat(Run.expect(1, "ping client -s 9000 " + address + options).err())
                    .contains("a datagram is one MTU");
            assertThat(Run.expect(1, "ping server --json " + address + options)
                            .event("error")
                            .at("/failure/cause")
                            .asString())
                    .isEqualTo("PORT_IN_USE");
        }
    }
}
