package dev.rdmaspring.transport.internal.verbs.jna;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.rdmaspring.transport.internal.verbs.Survey;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class HostSurveyTest {
    private static final InetAddress LOCAL = ip("192.0.2.1");
    private final MadeUpHost host;

    HostSurveyTest(@TempDir Path root) {
        host = new MadeUpHost(root);
    }

    private static InetAddress ip(String literal) {
        return new InetSocketAddress(literal, 0).getAddress();
    }

    private Survey survey() {
        return new HostSurvey(host.sysfs(), address -> Optional.of("eth0"));
    }

    @Test
    void aNeighboursLinkAddressIsLookedForOnThisHost() {
        host.write("sys/class/net/eth1/address", "02:00:00:00:00:0b").write("proc/self/net/arp", """
            IP address       HW type     Flags       HW address            Mask     Device
            198.18.0.10      0x1         0x2         02:00:00:00:00:77     *        eth0
            198.18.0.1       0x1         0x2         02:00:00:00:00:99     *        eth2
            198.18.0.1       0x1         0x6         02:00:00:00:00:0b     *        eth0
            198.18.0.2       0x1         0x0         00:00:00:00:00:00     *        eth0""");
        assertThat(survey().nextHop(LOCAL, ip("198.18.0.1")))
                .contains(new Survey.Neighbour("eth0", "02:00:00:00:00:0b", "eth1"));
        assertThat(survey().nextHop(LOCAL, ip("198.18.0.10")))
                .contains(new Survey.Neighbour("eth0", "02:00:00:00:00:77", null));
        assertThat(survey().nextHop(LOCAL, ip("198.18.0.2"))).isEmpty();
    }

    @Test
    void theLongestRouteNamesTheGateway() {
        host.write("proc/self/net/route", """
            Iface Destination Gateway Flags RefCnt Use Metric Mask MTU Window IRTT
            eth0 00000000 FE0200C0 0003 0 0 0 00000000 0 0 0
            eth0 000200C0 00000000 0001 0 0 0 00FFFFFF 0 0 0""")
                .write(
                        "proc/self/net/ipv6_route",
                        "20010db8000100000000000000000000 30 %s 00 20010db80000000000000000000000fe 00000400 00000001 00000000 00000003     eth0"
                                .formatted("0".repeat(32)));
        assertThat(survey().nextHop(LOCAL, ip("203.0.113.9"))).contains(new Survey.Route("eth0", ip("192.0.2.254")));
        assertThat(survey().nextHop(LOCAL, ip("192.0.2.200"))).contains(new Survey.Route("eth0", null));
        assertThat(survey().nextHop(LOCAL, ip("2001:db8:1::2"))).contains(new Survey.Route("eth0", ip("2001:db8::fe")));
        assertThat(survey().nextHop(LOCAL, ip("2001:db8:2::2"))).isEmpty();
    }

    @Test
    void whatCannotBeReadIsLeftOut() {
        host.write("proc/self/net/route", "eth0 nonsense")
                .port("mlx5_0", "counters/port_xmit_packets", "N/A (no PMA)")
                .port("mlx5_0", "counters/port_rcv_packets", "7");
        assertThat(survey().nextHop(LOCAL, ip("192.0.2.2"))).isEmpty();
        assertThat(survey().packets("mlx5_0", 1)).isEmpty();
        host.port("mlx5_0", "counters/port_xmit_packets", "9");
        assertThat(survey().packets("mlx5_0", 1)).contains(new Survey.Packets(9, 7));
    }

    @Test
    void aKnockCountsAsAnsweredWhenItIsAccepted() throws IOException {
        InetAddress loopback = InetAddress.getLoopbackAddress();
        try (ServerSocket server = new ServerSocket(0, 1, loopback);
                Survey.TcpProbe probeTcp = survey().probeTcp(
                                loopback, new InetSocketAddress(loopback, server.getLocalPort()))
                        .orElseThrow()) {
            await().pollInSameThread().until(probeTcp::isAnswered);
        }
    }
}
