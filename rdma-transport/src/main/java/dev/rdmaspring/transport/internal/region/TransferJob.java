package dev.rdmaspring.transport.internal.region;

import dev.rdmaspring.transport.Reason;
import dev.rdmaspring.transport.RegionKey;
import dev.rdmaspring.transport.internal.link.Transfer;
import dev.rdmaspring.transport.internal.plain.PlainConnection;
import dev.rdmaspring.transport.internal.send.Outbound;

/** One transfer on the loop. It rides on a message, for its share of the budget, its deadline and its future. */
final class TransferJob implements PlainConnection.Move {
    private final Handle handle;
    private final Transfer transfer;
    private final LocalRegion local;

    TransferJob(Handle handle, Transfer transfer, LocalRegion local) {
        this.handle = handle;
        this.transfer = transfer;
        this.local = local;
    }

    @Override
    public void start(Outbound message) {
        local.addTransfers(1);
        if (handle.closed || local.closed) {
            handle.fail(message, Reason.CLOSED, "The handle or the local region was closed first.", null);
        } else {
            handle.route(message);
        }
    }

    @Override
    public void onEnded(boolean succeeded) {
        local.closed |= local.borrowed && !succeeded;
        local.addTransfers(-1);
    }

    @Override
    public int weight() {
        return local.borrowed ? local.size() : 0;
    }

    @Override
    public Transfer transfer() {
        return transfer;
    }

    @Override
    public RegionKey key() {
        return handle.key();
    }
}
