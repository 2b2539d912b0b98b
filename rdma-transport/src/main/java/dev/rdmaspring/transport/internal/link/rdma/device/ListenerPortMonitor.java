package dev.rdmaspring.transport.internal.link.rdma.device;

import dev.rdmaspring.transport.PortSpace;
import dev.rdmaspring.transport.QpType;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RdmaFailure.Cause;
import dev.rdmaspring.transport.RdmaFailure.Stage;
import dev.rdmaspring.transport.internal.link.rdma.diagnosis.LinkFailures;
import dev.rdmaspring.transport.internal.link.rdma.diagnosis.SetupFailures;
import dev.rdmaspring.transport.internal.verbs.CmId;
import dev.rdmaspring.transport.internal.verbs.Device;
import dev.rdmaspring.transport.internal.verbs.Errno;
import dev.rdmaspring.transport.internal.verbs.EventChannel;
import dev.rdmaspring.transport.internal.verbs.Remedies;
import dev.rdmaspring.transport.internal.verbs.Verbs;
import dev.rdmaspring.transport.internal.verbs.VerbsException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Checks what a listener depends on: its device and address, or for a wildcard any active port. The connection manager says nothing
 * when a port goes down or an address leaves, so this asks.
 */
final class ListenerPortMonitor {
    private final Verbs verbs;
    private final EventChannel channel;
    private final DevicePin pin;
    private final InetAddress address;
    private final @Nullable Device device;
    private final int port;

    ListenerPortMonitor(Verbs verbs, EventChannel channel, DevicePin pin, CmId bound, InetAddress address) {
        this.verbs = verbs;
        this.channel = channel;
        this.pin = pin;
        this.address = address;
        this.device = bound.device();
        this.port = bound.port();
    }

    /** Why the bound id will never hear a request again, or null. Only binding anew mends that. */
    @Nullable
    RdmaFailure loss() {
        if (device == null) {
            return null;
        }
        try {
            // A device that leaves and comes back is a new one under the old name.
            if (!verbs.deviceNames().contains(device.name()) || !device.equals(verbs.device(device.name()))) {
                return LinkFailures.deviceGone(Stage.BIND, "is not among the host's devices")
                        .onDevice(device.name());
            }
            if (device.port(port).isActive() && !hasAddress(device)) {
                return new RdmaFailure(
                                Stage.BIND,
                                Cause.BAD_ADDRESS,
                                "The address %s has left the device.".formatted(address.getHostAddress()),
                                "Put it back on an RDMA interface, or listen on 0.0.0.0.")
                        .onDevice(device.name())
                        .about("listen");
            }
            return null;
        } catch (VerbsException inconclusive) {
            return null;
        }
    }

    /** Why no peer can reach the listener for now, or null. The devices that decide it are watched from here on. */
    @Nullable
    RdmaFailure outage() {
        try {
            if (device == null) {
                return verbs.deviceNames().stream().anyMatch(this::hasLivePort) ? null : noLivePort();
            }
            channel.watch(device);
            Device.Port state = device.port(port);
            return state.isActive()
                    ? null
                    : Remedies.inactivePort(
                                    Stage.BIND,
                                    "Port %d, which has %s, is %s."
                                            .formatted(port, address.getHostAddress(), state.state()),
                                    state)
                            .onDevice(device.name());
        } catch (VerbsException e) {
            return SetupFailures.of(Stage.OPEN_DEVICE, e).onDevice(device == null ? null : device.name());
        }
    }

    private RdmaFailure noLivePort() {
        return LinkFailures.noActivePort(
                Stage.BIND,
                "No port is active on %s.".formatted(pin.place()),
                verbs.deviceNames().stream()
                        .flatMap(name -> portsOf(name).stream())
                        .toList());
    }

    private List<Device.Port> portsOf(String name) {
        try {
            Device candidate = verbs.device(name);
            return IntStream.rangeClosed(1, candidate.limits().ports())
                    .filter(number -> pin.isOn(candidate, number))
                    .mapToObj(candidate::port)
                    .toList();
        } catch (VerbsException e) {
            // A container often sees devices that it may not open.
            return List.of();
        }
    }

    private boolean hasLivePort(String name) {
        try {
            Device candidate = verbs.device(name);
            channel.watch(candidate);
            return IntStream.rangeClosed(1, candidate.limits().ports())
                    .anyMatch(number -> pin.isOn(candidate, number)
                            && candidate.port(number).isActive());
        } catch (VerbsException e) {
            // A container often sees devices that it may not open.
            return false;
        }
    }

    /** Asks by binding, since on InfiniBand the GID table holds no IP addresses. */
    private boolean hasAddress(Device holder) {
        try (CmId probe = channel.createId(PortSpace.TCP, QpType.RC)) {
            probe.bind(new InetSocketAddress(address, 0));
            return holder.equals(probe.device()) && probe.port() == port;
        } catch (VerbsException e) {
            return e.errno() != Errno.EADDRNOTAVAIL && e.errno() != Errno.ENODEV;
        }
    }
}
