package dev.rdmaspring.test;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.rdmaspring.messaging.PayloadCodec;
import dev.rdmaspring.transport.CidrBlock;
import dev.rdmaspring.transport.DeviceSettings;
import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.PortSpace;
import dev.rdmaspring.transport.Provider;
import dev.rdmaspring.transport.RdmaDevice;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaTransport;
import dev.rdmaspring.transport.RoceMode;
import dev.rdmaspring.transport.SslSettings;
import dev.rdmaspring.transport.TransportSettings;
import dev.rdmaspring.transport.internal.engine.Engine;
import dev.rdmaspring.transport.internal.engine.Platform;
import dev.rdmaspring.transport.internal.link.rdma.RdmaFabric;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The real engine on a simulated host, with each setting that only real hardware could meet made to fit. */
final class AdaptedTransport implements RdmaTransport {
    private final Network network;
    private final Machine machine;
    private final List<DeviceSettings> devices;
    private final RdmaTransport engine;
    private final String principal;

    /** @param principal who it is under TLS, or null to go by its instance id or else its host */
    AdaptedTransport(
            Network network,
            Machine machine,
            TransportSettings wanted,
            Supplier<PayloadCodec> codec,
            @Nullable String principal) {
        this.principal = principal != null ? principal : requireNonNullElse(wanted.instanceId(), machine.name);
        this.network = network;
        this.machine = machine;
        machine.codec = codec;
        devices = wanted.devices().stream()
                .map(device -> new DeviceSettings(
                        device.id(), network.device(machine, device.name()).name(), null, null, RoceMode.AUTO))
                .toList();
        network.device(machine, null);
        devices.forEach(device -> machine.deviceNames.put(device.id(), requireNonNull(device.name())));
        TransportSettings settings = TransportSettings.builder()
                .provider(Provider.SIMULATED)
                .threads(wanted.threads())
                .instanceId(wanted.instanceId())
                .devices(devices)
                .build();
        Platform real = Platform.of(settings);
        engine = new Engine(
                settings,
                new Platform(
                        machine.name,
                        provider -> new RdmaFabric(machine.host.open()),
                        network.clock::newLoop,
                        real.workers(),
                        real.secrets(),
                        name -> new InetAddress[] {network.resolve(name)}));
    }

    @Override
    public RdmaEndpoint endpoint(EndpointSettings wanted) {
        String device = devices.stream()
                .filter(each -> devices.size() == 1 || each.id().equals(wanted.device()))
                .map(DeviceSettings::name)
                .findAny()
                .orElse(null);
        SslSettings ssl = wanted.ssl();
        EndpointSettings settings = wanted.toBuilder(wanted.name())
                .provider(null)
                .fallback(false)
                .ssl(ssl == null ? null : SimulatedTls.settings(principal, ssl.clientAuth()))
                .allowedPeers(List.of(CidrBlock.ANY))
                .portSpace(wanted.portSpace() == PortSpace.IPOIB ? PortSpace.UDP : wanted.portSpace())
                .listen(own(wanted.listen(), device))
                .localAddress(own(wanted.localAddress(), device))
                .connect(wanted.connect().stream().map(AdaptedTransport::remote).toList())
                .build();
        RdmaEndpoint endpoint = engine.endpoint(settings);
        network.register(machine, settings);
        return endpoint;
    }

    private @Nullable InetSocketAddress own(@Nullable InetSocketAddress address, @Nullable String device) {
        if (address == null || network.resolve(address).isAnyLocalAddress()) {
            return address;
        }
        if (isLoopback(address)) {
            return new InetSocketAddress("0.0.0.0", address.getPort());
        }
        network.assign(machine, device, network.resolve(address));
        return new InetSocketAddress(network.resolve(address), address.getPort());
    }

    private static InetSocketAddress remote(InetSocketAddress address) {
        return isLoopback(address)
                ? new InetSocketAddress(Network.standInForLoopback(address.getPort()), address.getPort())
                : address;
    }

    private static boolean isLoopback(InetSocketAddress address) {
        return address.isUnresolved()
                ? address.getHostString().equalsIgnoreCase("localhost")
                : address.getAddress().isLoopbackAddress();
    }

    @Override
    public List<RdmaEndpoint> endpoints() {
        return engine.endpoints();
    }

    @Override
    public List<RdmaDevice> devices() {
        return engine.devices();
    }

    @Override
    public Provider provider() {
        return engine.provider();
    }

    @Override
    public String providerReason() {
        return "The test runs on a simulated fabric.";
    }

    @Override
    public void close() {
        engine.close();
    }
}
