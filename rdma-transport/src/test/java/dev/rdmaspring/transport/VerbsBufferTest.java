package dev.rdmaspring.transport;

import static org.assertj.core.api.Assertions.assertThat;

import dev.rdmaspring.transport.faults.ChildJvm;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("device")
class VerbsBufferTest extends BufferBehaviour {
    @Override
    Medium newMedium() {
        return new LabMedium();
    }

    @Test
    void aGibibyteIsReadWithNoCopy() throws IOException {
        List<String> launcher = List.of("env", "_JAVA_OPTIONS=-XX:MaxDirectMemorySize=2200m");
        try (ChildJvm child = new ChildJvm(launcher, VerbsBufferTest.class)) {
            assertThat(child.readLine()).isEqualTo("done");
        }
    }

    public static void main(String[] arguments) {
        new VerbsBufferTest().aGibibyteTravels();
        System.out.println("done");
    }
}
