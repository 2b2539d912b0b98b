package dev.rdmaspring.transport.internal.net;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.InetAddress;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

class HostSubnetsTest {
    @Test
    void interfacesAreReadOnceASecondHoweverManyAsk() throws Exception {
        AtomicLong clock = new AtomicLong();
        AtomicInteger reads = new AtomicInteger();
        HostSubnets subnets = new HostSubnets(clock::get, () -> {
            reads.incrementAndGet();
            return HostAddress.ofInterfaces();
        });

        for (int millis = 0; millis < 3000; millis++) {
            clock.set(millis * 1_000_000L);
            assertThat(subnets.contains(InetAddress.getByName("127.9.9.9"))).isTrue();
            assertThat(subnets.isOwn(InetAddress.getByName("127.9.9.9"))).isFalse();
        }

        assertThat(reads).hasValue(3);
    }

    @Test
    void aPrefixOfNoBitsDoesNotTakeInTheWorld() throws Exception {
        assertThat(HostAddress.of(InetAddress.getByName("192.0.2.1"), 0).subnet())
                .hasToString("192.0.2.1/32");
    }
}
