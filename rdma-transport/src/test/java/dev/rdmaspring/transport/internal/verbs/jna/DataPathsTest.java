package dev.rdmaspring.transport.internal.verbs.jna;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.jna.NativeLibrary;
import com.sun.jna.Pointer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** The lab has one driver only, so functions of the C library stand in for two. */
@EnabledOnOs(OS.LINUX)
class DataPathsTest {

    @Test
    void eachDriverKeepsItsOwnFunctions() {
        DataPath upper = DataPaths.of(driver("toupper"));
        DataPath lower = DataPaths.of(driver("tolower"));

        assertThat(upper.postSend('a', 0, 0)).isEqualTo('A');
        assertThat(lower.postSend('A', 0, 0)).isEqualTo('a');
        assertThat(upper.postSharedReceive('c', 0, 0)).isEqualTo('C');
        assertThat(upper.poll('b', 0, 0)).isEqualTo('B');
        assertThat(lower.poll('B', 0, 0)).isEqualTo('b');
    }

    @Test
    void devicesOfOneDriverShareABinding() {
        assertThat(DataPaths.of(driver("abs"))).isSameAs(DataPaths.of(driver("abs")));
    }

    private static DataPath.Functions driver(String function) {
        long address = Pointer.nativeValue(NativeLibrary.getProcess().getFunction(function));
        return new DataPath.Functions(address, address, address, address, address, address, address);
    }

    @Test
    void newerJavaCallsWithoutJna() {
        boolean foreign = Runtime.version().feature() >= 22 && !Boolean.getBoolean(JnaVerbs.JNA_ONLY);

        assertThat(DataPaths.of(driver("abs")).getClass().getName())
                .contains(foreign ? "ForeignDataPath" : "DirectDataPath");
    }
}
