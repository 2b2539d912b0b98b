package dev.rdmaspring.cli;

import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.PortSpace;
import dev.rdmaspring.transport.QpType;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;
import picocli.CommandLine.TypeConversionException;

/** The options on which the two ends of one connection must agree. */
final class TypeOptions {
    @Option(names = "--qp-type", paramLabel = "TYPE", description = "rc (default), uc or ud.")
    @Nullable
    QpType qpType;

    @Option(
            names = "--port-space",
            paramLabel = "SPACE",
            description = "tcp, ib, udp or ipoib. Default: tcp for rc, ib for uc, udp for ud.")
    @Nullable
    PortSpace portSpace;

    @Option(
            names = "--secret-file",
            paramLabel = "FILE",
            converter = SecretFile.class,
            description = "A file whose first line is the endpoint's secret, of at least 16 characters.")
    @Nullable
    String secret;

    EndpointSettings.Builder apply(EndpointSettings.Builder builder) {
        builder.portSpace(portSpace);
        if (secret != null) {
            builder.secrets(List.of(secret));
        }
        return qpType == null ? builder : builder.qpType(qpType);
    }

    /** From a file, because anyone on the host can read a command line. */
    static final class SecretFile implements ITypeConverter<String> {
        // What an application ignores around the same secret: spaces of any kind, and an editor's byte-order mark.
        private static final String MARGINS = "^[\\h\\uFEFF]+|[\\h\\uFEFF]+$";

        @Override
        public String convert(String file) {
            try (InputStream in = Files.newInputStream(Path.of(file))) {
                return new String(in.readNBytes(4096), StandardCharsets.UTF_8)
                        .lines()
                        .findFirst()
                        .orElse("")
                        .replaceAll(MARGINS, "")
                        .strip();
            } catch (IOException e) {
                throw new TypeConversionException(
                        "cannot read %s (%s)".formatted(file, e.getClass().getSimpleName()));
            }
        }
    }
}
