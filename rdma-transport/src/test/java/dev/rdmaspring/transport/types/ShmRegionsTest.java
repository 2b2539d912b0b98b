package dev.rdmaspring.transport.types;

import dev.rdmaspring.transport.Provider;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

@EnabledOnOs(OS.LINUX)
class ShmRegionsTest extends RegionsBehaviour {
    ShmRegionsTest() {
        super(new Ground.Shared());
    }

    @BeforeEach
    void awaitSharedMemory() {
        Ground.until(() -> user.counters().connections(Provider.SHM) == 1);
    }
}
