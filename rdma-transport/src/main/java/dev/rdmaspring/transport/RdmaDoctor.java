package dev.rdmaspring.transport;

import dev.rdmaspring.transport.internal.link.shm.ShmDirectory;
import dev.rdmaspring.transport.internal.verbs.jna.HostCheck;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Checks whether this process can use RDMA, and says what to do where it cannot. */
public final class RdmaDoctor {
    private RdmaDoctor() {}

    /**
     * Checks the libraries, kernel modules, device files, devices, ports, subnet manager, addresses, RoCE mode,
     * locked-memory limit and shared memory, in that order, except that a host with no device hears that first. It sends nothing and never
     * throws: a check that breaks is a finding too.
     */
    public static List<Finding> checkHost() {
        // With no device, the advice about its libraries and modules would only mislead.
        return Stream.concat(
                        HostCheck.ofThisHost().stream(),
                        Stream.of(ShmDirectory.ofThisHost().check()))
                .sorted(Comparator.comparing(finding -> !isAbsence(finding)))
                .toList();
    }

    private static boolean isAbsence(Finding finding) {
        RdmaFailure failure = finding.failure();
        return failure != null && failure.cause() == RdmaFailure.Cause.NO_DEVICE;
    }

    /** How much a finding matters. */
    public enum Level {
        /** As it should be. */
        OK,
        /** RDMA can work, but not on every device or not for every use. */
        WARNING,
        /** RDMA cannot work until this is put right. */
        PROBLEM
    }

    /**
     * The result of one check.
     *
     * @param check what was checked, such as {@code libraries} or {@code port mlx5_0/1}
     * @param level how much it matters
     * @param detail what was found; the failure's description if there is one
     * @param failure the evidence and the remedy, unless the level is {@code OK}
     */
    public record Finding(
            String check,
            Level level,
            String detail,
            @Nullable RdmaFailure failure) {}
}
