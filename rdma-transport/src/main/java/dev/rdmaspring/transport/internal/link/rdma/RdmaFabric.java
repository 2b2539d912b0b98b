package dev.rdmaspring.transport.internal.link.rdma;

import dev.rdmaspring.transport.DeviceStatus;
import dev.rdmaspring.transport.Provider;
import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.internal.link.Fabric;
import dev.rdmaspring.transport.internal.link.LinkProvider;
import dev.rdmaspring.transport.internal.link.rdma.device.DeviceUsage;
import dev.rdmaspring.transport.internal.link.rdma.device.PinBudget;
import dev.rdmaspring.transport.internal.link.rdma.diagnosis.SetupFailures;
import dev.rdmaspring.transport.internal.loop.Loop;
import dev.rdmaspring.transport.internal.verbs.Verbs;
import dev.rdmaspring.transport.internal.verbs.VerbsException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Makes RDMA links on any implementation of the verbs. */
public final class RdmaFabric implements Fabric {
    private final Verbs verbs;
    private final PinBudget budget;
    private final Map<String, DeviceUsage> usages = new ConcurrentHashMap<>();

    /** Takes over the verbs, and closes them with itself. */
    public RdmaFabric(Verbs verbs) {
        this.verbs = verbs;
        this.budget = new PinBudget(verbs);
    }

    @Override
    public Provider provider() {
        return verbs.provider();
    }

    @Override
    public LinkProvider attach(Loop loop) {
        RdmaLinkProvider provider;
        try {
            provider = new RdmaLinkProvider(verbs, verbs.openChannel(), loop, this::usage, budget);
        } catch (VerbsException e) {
            throw new RdmaException(SetupFailures.of(RdmaFailure.Stage.OPEN_DEVICE, e), e);
        }
        loop.add(provider);
        return provider;
    }

    @Override
    public List<String> deviceNames() {
        try {
            return verbs.deviceNames();
        } catch (VerbsException e) {
            throw new RdmaException(SetupFailures.of(RdmaFailure.Stage.OPEN_DEVICE, e), e);
        }
    }

    @Override
    public DeviceStatus deviceStatus(String name) {
        return usage(name).status(verbs);
    }

    @Override
    public void close() {
        verbs.close();
    }

    private DeviceUsage usage(String name) {
        return usages.computeIfAbsent(name, DeviceUsage::new);
    }
}
