package dev.rdmaspring.transport.internal.engine;

import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.Framing;
import dev.rdmaspring.transport.internal.link.Text;
import dev.rdmaspring.transport.internal.send.Outbound;
import dev.rdmaspring.transport.internal.wire.Frame;
import java.util.HashSet;
import java.util.Set;

/** The routes that an endpoint's lanes have taken. Thread-safe. */
final class Routes {
    private final EndpointSettings settings;
    private final Set<String> routes = new HashSet<>();

    Routes(EndpointSettings settings) {
        this.settings = settings;
    }

    /** Takes all of them, or throws {@link IllegalArgumentException} and takes none. */
    synchronized void claim(Set<String> wanted) {
        for (String route : wanted) {
            if (route.equals(Outbound.REGIONS_ROUTE) || (settings.framing() == Framing.RAW && !route.isEmpty())) {
                throw new IllegalArgumentException(
                        "No message on endpoint '%s' can have the route '%s'. A raw endpoint takes one listener with no route."
                                .formatted(settings.name(), Text.printable(route)));
            }
            if (routes.contains(route)) {
                throw new IllegalArgumentException(
                        "Endpoint '%s' already has a listener for route '%s'. Rename one of them."
                                .formatted(settings.name(), route));
            }
        }
        if (routes.size() + wanted.size() >= Frame.MAX_ROUTES) {
            throw new IllegalArgumentException(
                    "Endpoint '%s' would have more than %d routes. Use a listener with no route, which takes them all."
                            .formatted(settings.name(), Frame.MAX_ROUTES - 1));
        }
        routes.addAll(wanted);
    }
}
