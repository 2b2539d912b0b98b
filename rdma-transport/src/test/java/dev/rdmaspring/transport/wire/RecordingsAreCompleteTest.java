package dev.rdmaspring.transport.wire;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Reads the codecs' own constants, so that a new type cannot go without a recording. */
class RecordingsAreCompleteTest {
    private static final String INTERNAL = "dev.rdmaspring.transport.internal.";

    /** A recording is named after its constant. The pattern is for the hex digits before the type. */
    @ParameterizedTest
    @CsvSource({
        "wire.Frame, session.txt, (.{16})?, ''",
        "plain.Envelope, datagram.txt, .{6}, VERSION",
        "region.Protocol, region.txt, '', ''",
        "link.rdma.connected.LossyFlow, rdma-link.txt, .{24}, ''"
    })
    void everyTypeHasARecording(String codec, String file, String before, String notAType) throws Exception {
        List<Field> types = Stream.of(Class.forName(INTERNAL + codec).getDeclaredFields())
                .filter(field -> Modifier.isStatic(field.getModifiers()) && field.getType() == byte.class)
                .filter(field -> !field.getName().equals(notAType))
                .toList();
        assertThat(types).isNotEmpty();
        for (Field type : types) {
            type.setAccessible(true);
            assertRecorded(file, type.getName(), before + "%02x.*".formatted(type.getByte(null)));
        }
    }

    @Test
    void everyReasonForClosingHasARecording() throws Exception {
        Class<?> goodbye = Class.forName(INTERNAL + "session.CloseReason");
        Field code = goodbye.getDeclaredField("code");
        code.setAccessible(true);
        assertThat(goodbye.getEnumConstants()).isNotEmpty();
        for (Object reason : goodbye.getEnumConstants()) {
            assertRecorded("session.txt", "CLOSE " + reason, "0400%02x.*".formatted(code.getInt(reason)));
        }
    }

    private static void assertRecorded(String file, String name, String hex) {
        assertThat(new Recordings(file)
                        .sections.values().stream()
                                .map(Map::entrySet)
                                .flatMap(recordings -> recordings.stream())
                                .anyMatch(each -> each.getKey().matches(name + "\\b.*")
                                        && each.getValue().matches(hex)))
                .as("wire/%s has a recording named %s that matches %s", file, name, hex)
                .isTrue();
    }

    @ParameterizedTest
    @CsvSource({
        "session.txt, dev.rdmaspring.transport.wire.RecordedSessionTest",
        "datagram.txt, dev.rdmaspring.transport.wire.RecordedDatagramTest",
        "region.txt, dev.rdmaspring.transport.wire.RecordedRegionTest",
        "rdma-link.txt, dev.rdmaspring.transport.wire.RecordedRdmaLinkTest",
        "tcp-link.txt, dev.rdmaspring.transport.wire.RecordedTcpLinkTest"
    })
    void everySectionHasItsTest(String file, Class<?> tests) {
        assertThat(Stream.of(tests.getDeclaredMethods())
                        .filter(method -> method.isAnnotationPresent(Test.class))
                        .map(Method::getName))
                .containsAll(new Recordings(file).sections.keySet());
    }
}
