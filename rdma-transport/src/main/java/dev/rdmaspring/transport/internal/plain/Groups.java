package dev.rdmaspring.transport.internal.plain;

import static java.util.Objects.requireNonNull;

import dev.rdmaspring.transport.EndpointStatus;
import dev.rdmaspring.transport.RdmaCall;
import dev.rdmaspring.transport.RdmaException;
import dev.rdmaspring.transport.RdmaFailure;
import dev.rdmaspring.transport.RdmaFailure.Cause;
import dev.rdmaspring.transport.RdmaFailure.Stage;
import dev.rdmaspring.transport.internal.link.DatagramPort;
import dev.rdmaspring.transport.internal.link.Text;
import dev.rdmaspring.transport.internal.loop.Timer;
import dev.rdmaspring.transport.internal.session.Environment;
import dev.rdmaspring.transport.internal.wire.Headers;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The groups that an endpoint has joined. Joins are counted here, because the kernel's queue pair does not count them. */
final class Groups {
    private static final int MAX_GROUPS = 1024;

    private final Environment environment;
    private final List<Group> groups = new ArrayList<>();
    private @Nullable DatagramPort port;
    private volatile List<EndpointStatus.Group> status = List.of();

    Groups(Environment environment) {
        this.environment = environment;
    }

    void start(DatagramPort started) {
        port = started;
        groups.forEach(group -> started.join(group.address));
        environment
                .settings()
                .multicast()
                .forEach(address -> add(environment.settings().group(address)));
        review();
    }

    @SuppressWarnings("CollectionUndefinedEquality") // The set compares identities.
    void join(InetSocketAddress address, CompletableFuture<Void> joined) {
        Group group = add(address);
        group.waiting.add(joined);
        environment
                .loop()
                .schedule(
                        Timer.of(() -> {
                            if (group.waiting.remove(joined)) {
                                RdmaFailure last = environment.faults().last();
                                end(joined, last != null ? last : notJoined(address, "within connect-timeout"));
                            }
                        }),
                        environment.loop().now()
                                + environment.settings().connectTimeout().toNanos());
        review();
    }

    private Group add(InetSocketAddress address) {
        Group group = at(address.getAddress(), address.getPort());
        if (group == null) {
            if (groups.size() == MAX_GROUPS) {
                throw new RdmaException(notJoined(address, "because the endpoint has " + MAX_GROUPS + " groups"));
            }
            if (port != null) {
                port.join(address);
            }
            group = new Group(address);
            groups.add(group);
        }
        group.joins++;
        return group;
    }

    void leave(InetSocketAddress address) {
        Group group = at(address.getAddress(), address.getPort());
        if (group == null) {
            throw new IllegalStateException(
                    "The group %s was left more often than it was joined.".formatted(Text.address(address)));
        }
        if (--group.joins == 0) {
            remove(group);
        }
        review();
    }

    private void remove(Group group) {
        groups.remove(group);
        if (port != null) {
            port.leave(group.address);
        }
        group.waiting.forEach(joined -> end(joined, notJoined(group.address, "before it was left")));
        group.waiting.clear();
    }

    /** Looks at which groups reach the endpoint now. */
    void review() {
        List<EndpointStatus.Group> now = new ArrayList<>();
        for (Group group : groups) {
            boolean member = port != null && port.isMember(group.address);
            now.add(new EndpointStatus.Group(group.address, group.joins, member));
            if (member) {
                group.waiting.forEach(joined -> end(joined, null));
                group.waiting.clear();
            }
        }
        status = List.copyOf(now);
    }

    /** Any thread. */
    List<EndpointStatus.Group> status() {
        return status;
    }

    @Nullable
    InetSocketAddress find(InetAddress address, int number) {
        Group group = at(address, number);
        return group == null ? null : group.address;
    }

    byte[] headerOf(InetSocketAddress address) {
        return requireNonNull(at(address.getAddress(), address.getPort())).header;
    }

    void close() {
        List.copyOf(groups).forEach(this::remove);
        // A start that failed may be tried again, and a join before then must not reach the closed port.
        port = null;
        review();
    }

    private @Nullable Group at(InetAddress address, int number) {
        for (int i = 0; i < groups.size(); i++) {
            if (groups.get(i).address.getPort() == number
                    && groups.get(i).address.getAddress().equals(address)) {
                return groups.get(i);
            }
        }
        return null;
    }

    private void end(CompletableFuture<Void> joined, @Nullable RdmaFailure failure) {
        environment
                .workers()
                .execute(
                        failure == null
                                ? () -> joined.complete(null)
                                : () -> joined.completeExceptionally(new RdmaException(failure)));
    }

    private static RdmaFailure notJoined(InetSocketAddress address, String why) {
        return new RdmaFailure(
                Stage.CONNECT,
                Cause.UNREACHABLE,
                "The group %s was not joined %s.".formatted(Text.address(address), why),
                "Check that the endpoint has started, that its port is up, and which groups it is in.");
    }

    private static final class Group {
        final InetSocketAddress address;
        final byte[] header;
        final Set<CompletableFuture<Void>> waiting = Collections.newSetFromMap(new IdentityHashMap<>());
        int joins;

        Group(InetSocketAddress address) {
            this.address = address;
            header = Headers.encode(Map.of(RdmaCall.GROUP_HEADER, Text.address(address)));
        }
    }
}
