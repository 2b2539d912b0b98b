package dev.rdmaspring.transport.internal.link.rdma;

import dev.rdmaspring.transport.DeviceSettings;
import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.Provider;
import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.internal.link.ConnectRequest;
import dev.rdmaspring.transport.internal.link.LinkListener;
import dev.rdmaspring.transport.internal.link.LinkProvider;
import dev.rdmaspring.transport.internal.link.rdma.device.DevicePin;
import dev.rdmaspring.transport.internal.link.rdma.device.Offer;
import dev.rdmaspring.transport.internal.link.rdma.diagnosis.Refusal;
import dev.rdmaspring.transport.internal.link.rdma.diagnosis.SetupFailures;
import dev.rdmaspring.transport.internal.link.rdma.diagnosis.Teardown;
import dev.rdmaspring.transport.internal.verbs.CmEvent;
import dev.rdmaspring.transport.internal.verbs.CmId;
import dev.rdmaspring.transport.internal.verbs.VerbsException;
import org.jspecify.annotations.Nullable;

/** A connect request on its way from the listener's event channel to that of the loop which answers it. */
final class RdmaConnectRequest implements ConnectRequest {
    private final CmEvent request;
    private final EndpointSettings settings;
    private final @Nullable DeviceSettings device;
    private final Provider provider;

    /** On the listener's loop. */
    RdmaConnectRequest(CmEvent request, EndpointSettings settings, @Nullable DeviceSettings device, Provider provider) {
        this.request = request;
        this.settings = settings;
        this.device = device;
        this.provider = provider;
        request.id().leaveChannel();
    }

    @Override
    public Provider provider() {
        return provider;
    }

    @Override
    public int affinity() {
        try {
            return Offer.decode(request.privateData()).affinity();
        } catch (RdmaException e) {
            // Any loop can tell the peer what is wrong with its offer.
            return 0;
        }
    }

    @Override
    public void admit(LinkProvider links, LinkListener.Admission admission) {
        RdmaLinkProvider target = (RdmaLinkProvider) links;
        CmId id = request.id();
        RdmaFailure refusal;
        try {
            id.joinChannel(target.channel());
            refusal = admission.refusal(id.remoteAddress());
        } catch (VerbsException e) {
            refusal = SetupFailures.of(RdmaFailure.Stage.CONNECT, e);
        }
        if (refusal == null) {
            target.answer(request, settings, new DevicePin(device), admission);
            return;
        }
        byte[] reason = Refusal.encode(refusal);
        Teardown.bestEffort(() -> id.reject(reason));
        discard();
    }

    @Override
    public void discard() {
        Teardown.attempt(request.id()::close);
    }
}
