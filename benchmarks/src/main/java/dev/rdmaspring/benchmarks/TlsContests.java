package dev.rdmaspring.benchmarks;

import dev.rdmaspring.benchmarks.Row.Bound;
import dev.rdmaspring.benchmarks.Row.Peer;
import dev.rdmaspring.certificates.Certificates;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.springframework.util.FileSystemUtils;

/** Requests and large messages on sockets, with the same mutual {@link Tls} for every contender. */
final class TlsContests {
    private TlsContests() {}

    private interface Body {
        void run(Plan plan, Samples samples, String option) throws IOException, InterruptedException;
    }

    static List<Contest> all() {
        return List.of(
                new Contest(
                        "tls",
                        withCertificates(TlsContests::requests),
                        new Row(
                                        "TLS: Spring, 64 B round trip",
                                        "us",
                                        "tls.spring.median",
                                        Bound.AT_MOST,
                                        0.3,
                                        HostSuite.springPeers("tls.", "median"))
                                .whereOnlyWeSpin(),
                        new Row(
                                        "TLS: Spring, 256 in flight",
                                        "requests/s",
                                        "tls.spring.pipelined.rate",
                                        Bound.AT_LEAST,
                                        7,
                                        HostSuite.springPeers("tls.", "pipelined.rate"))
                                .whereOnlyWeSpin()),
                new Contest(
                        "tls-large",
                        withCertificates(TlsContests::large),
                        new Row(
                                "TLS: 1 MiB messages",
                                "MiB/s",
                                "tls.arrays.rate",
                                Bound.AT_LEAST,
                                0.8,
                                new Peer("bare SSLEngine", "tls.socket.arrays.rate"))));
    }

    private static Contest.Body withCertificates(Body body) {
        return (plan, samples) -> {
            Path directory = Files.createTempDirectory("benchmark-tls");
            try {
                new Certificates().issue("benchmark", Site.LOOPBACK.server()).writeTo(directory);
                body.run(plan, samples, Tls.OPTION + directory);
            } finally {
                FileSystemUtils.deleteRecursively(directory);
            }
        };
    }

    private static void requests(Plan plan, Samples samples, String option) throws IOException, InterruptedException {
        try (Pair spring = new Pair("SpringEnd", option)) {
            HostSuite.requests(plan, samples, "tls.", spring, option);
        }
    }

    private static void large(Plan plan, Samples samples, String option) throws IOException, InterruptedException {
        try (Pair spring = new Pair("SpringEnd", option);
                Pair socket = new Pair("SocketStreamEnd", option)) {
            // The JDK's AES-GCM is many times slower until the JIT compiler has reached it.
            plan.warmUp(spring.rehearsal("arrays", 8), socket.rehearsal("arrays", 8));
            plan.interleave(List.of(
                    spring.turn("arrays", plan.seconds(), samples, "tls.arrays"),
                    socket.turn("arrays", plan.seconds(), samples, "tls.socket.arrays")));
        }
    }
}
