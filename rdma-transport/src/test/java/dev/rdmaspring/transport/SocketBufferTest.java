package dev.rdmaspring.transport;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.rdmaspring.transport.faults.ChildJvm;
import dev.rdmaspring.transport.internal.engine.Engine;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SocketBufferTest extends BufferBehaviour {

    @ParameterizedTest
    @CsvSource({"gibibyte, 2200m", "shortage, 12m", "leak, 64m", "stream, 64m"})
    void inAProcessWithLittleHeap(String scenario, String directMemory) throws Exception {
        List<String> launcher = List.of("env", "_JAVA_OPTIONS=-Xmx128m -XX:MaxDirectMemorySize=" + directMemory);
        try (ChildJvm child = new ChildJvm(launcher, SocketBufferTest.class, scenario)) {
            assertThat(child.readLine()).isEqualTo("done");
        }
    }

    public static void main(String[] arguments) {
        SocketBufferTest rig = new SocketBufferTest();
        switch (arguments[0]) {
            case "gibibyte" -> rig.aGibibyteTravels();
            case "shortage" -> rig.tooLittleDirectMemoryIsSlowerAndSaysSo();
            case "stream" -> rig.aLongStreamLeavesNothingOnTheHeap();
            default -> rig.buffersThatAreNeverClosedAreReclaimed();
        }
        System.out.println("done");
    }

    private void tooLittleDirectMemoryIsSlowerAndSaysSo() {
        listenWithEcho();
        start();
        byte[] payload = new byte[8 << 20];
        new Random(1).nextBytes(payload);
        assertThat(client.send(RdmaCall.request("echo"), payload, RdmaReply::payloadBytes)
                        .join())
                .isEqualTo(payload);
        assertThat(server.status().shortages()).singleElement().asString().contains("MaxDirectMemorySize");
        assertThatThrownBy(() -> client.allocate(16 << 20))
                .isInstanceOf(RdmaException.class)
                .hasMessageContaining("MaxDirectMemorySize");
    }

    private void aLongStreamLeavesNothingOnTheHeap() {
        listen("take", delivery -> {});
        start();
        long before = heapAfter(50);
        assertThat(heapAfter(600) - before).isLessThan(500_000);
    }

    private long heapAfter(int hundredsOfMessages) {
        byte[] payload = new byte[4096];
        for (int i = 0; i < hundredsOfMessages; i++) {
            Stream.generate(() -> client.send(RdmaCall.send("take"), payload, reply -> null))
                    .limit(100)
                    .toList()
                    .forEach(CompletableFuture::join);
        }
        System.gc();
        return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
    }

    private void buffersThatAreNeverClosedAreReclaimed() {
        start();
        client.allocate(LARGE);
        Engine engine = (Engine) transports.get(1);
        assertThat(engine.bufferBytesInUse()).isGreaterThanOrEqualTo(LARGE);
        until(() -> {
            System.gc();
            return engine.bufferBytesInUse() < LARGE;
        });
    }
}
