package dev.rdmaspring.transport.internal.peer;

import dev.rdmaspring.transport.internal.channel.SessionChannels;
import dev.rdmaspring.transport.internal.dispatch.AcceptedStream;
import dev.rdmaspring.transport.internal.dispatch.Opening;
import dev.rdmaspring.transport.internal.session.ChannelFrames;
import dev.rdmaspring.transport.internal.stream.Streams;

/** The channels of one session, which are its endpoint's streams and topics. */
final class PeerChannels extends SessionChannels {
    private final Shard shard;

    PeerChannels(Shard shard, ChannelFrames frames) {
        super(shard.channels, frames);
        this.shard = shard;
    }

    @Override
    public AcceptedStream accept(Opening opening) {
        return shard.endpoint.streams.accept(this, opening);
    }

    @Override
    protected void onAccepted(long sequence) {
        Streams.onAccepted(this, sequence);
    }

    @Override
    protected void onSubscribe(long id, String pattern) {
        shard.subscribers.onSubscribe(this, id, pattern);
    }
}
