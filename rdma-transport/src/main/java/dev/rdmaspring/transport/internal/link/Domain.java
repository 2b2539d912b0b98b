package dev.rdmaspring.transport.internal.link;

import dev.rdmaspring.transport.DeviceSettings;
import dev.rdmaspring.transport.EndpointSettings;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/** Makes plain links, whose peers reach no memory that was exposed outside it. Loop only. */
public interface Domain {
    /** As {@link LinkProvider#listen}. The links are {@link PlainLink}s. */
    LinkListener listen(
            EndpointSettings settings,
            @Nullable DeviceSettings device,
            InetSocketAddress address,
            LinkListener.Acceptor acceptor);

    /** As {@link LinkProvider#connect}. */
    PlainLink connect(
            EndpointSettings settings, @Nullable DeviceSettings device, InetSocketAddress remote, LinkHandler handler);

    /** Unpins memory that no transfer of ours uses any more. */
    void release(Memory memory);

    /** Unpins all its memory, and frees itself once its links have closed. */
    void close();
}
