package dev.rdmaspring.cli;

import dev.rdmaspring.transport.CidrBlock;
import dev.rdmaspring.transport.EndpointSettings;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The option that says whom a server answers. */
final class AdmissionOptions {
    @Option(
            names = "--allowed-peers",
            paramLabel = "BLOCKS",
            description =
                    "Addresses and CIDR blocks to admit, with commas, or any. Default: this host, its subnets and the private ranges.")
    @Nullable
    String allowedPeers;

    EndpointSettings.Builder apply(EndpointSettings.Builder builder) {
        return allowedPeers == null
                ? builder
                : builder.allowedPeers(Arrays.stream(allowedPeers.split(",", -1))
                        .map(CidrBlock::parse)
                        .toList());
    }
}
