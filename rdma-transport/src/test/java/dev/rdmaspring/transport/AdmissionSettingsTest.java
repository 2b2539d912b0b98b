package dev.rdmaspring.transport;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class AdmissionSettingsTest {
    private final EndpointSettings.Builder builder =
            EndpointSettings.builder("shop").listen(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));

    @Test
    void anEmptyListTurnsNothingOff() {
        assertThatThrownBy(builder.secrets(List.of())::build).hasMessageContaining("noSecret()");
        assertThat(builder.noSecret().build().toBuilder("copy").build().secrets())
                .isEmpty();
        assertThatThrownBy(builder.allowedPeers(List.of())::build).hasMessageContaining("CidrBlock.ANY");
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "a", "fifteen letters", "a                ", "\uD83D\uDD11\uD83D\uDD11 twelve chars"})
    void aSecretHasAtLeast16Characters(String tooShort) {
        assertThat(builder.secrets(List.of("exactly 16 chars")).build().secrets())
                .hasSize(1);
        assertThatThrownBy(builder.secrets(List.of("exactly 16 chars", tooShort))::build)
                .hasMessageContaining("fewer than 16 characters");
    }

    @Test
    void aMappedAddressCountsAsIpv4() throws Exception {
        InetAddress mapped =
                Inet6Address.getByAddress(null, new byte[] {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, -1, -1, 10, 0, 0, 1}, -1);

        assertThat(CidrBlock.parse("10.0.0.0/8").contains(mapped)).isTrue();
        assertThat(CidrBlock.parse("::/0").contains(mapped)).isFalse();
        assertThat(CidrBlock.parse("Any").contains(mapped)).isTrue();
    }
}
