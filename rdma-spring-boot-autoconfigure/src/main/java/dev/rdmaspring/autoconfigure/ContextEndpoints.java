package dev.rdmaspring.autoconfigure;

import dev.rdmaspring.messaging.RdmaEndpoints;
import dev.rdmaspring.messaging.RdmaSendInterceptor;
import dev.rdmaspring.messaging.RdmaTracing;
import dev.rdmaspring.messaging.internal.EndpointObserver;
import dev.rdmaspring.messaging.internal.Wiring;
import dev.rdmaspring.transport.RdmaEndpoint;
import dev.rdmaspring.transport.RdmaTransport;
import java.util.List;
import org.springframework.beans.factory.ListableBeanFactory;

/** The endpoints that one context starts and stops. Those of its parent and its siblings are not among them. */
final class ContextEndpoints {
    private final RdmaEndpoints endpoints;
    private final ListableBeanFactory beans;
    private final boolean ownsTransport;
    private final boolean ownsEndpoints;

    ContextEndpoints(RdmaEndpoints endpoints, ListableBeanFactory beans) {
        this.endpoints = endpoints;
        this.beans = beans;
        // These look-ups do not go on to the parent.
        ownsTransport = beans.getBeanNamesForType(RdmaTransport.class).length > 0;
        ownsEndpoints = beans.getBeanNamesForType(RdmaEndpoints.class).length > 0;
    }

    List<RdmaEndpoint> all() {
        if (!ownsEndpoints) {
            return List.copyOf(beans.getBeansOfType(RdmaEndpoint.class).values());
        }
        return ownsTransport ? endpoints.all() : Wiring.get().own(endpoints);
    }

    /** Tells an observer of each that there is now, and then of each change. */
    void observe(EndpointObserver observer) {
        if (!ownsEndpoints) {
            all().forEach(observer::added);
            return;
        }
        Wiring.get().observe(endpoints, new EndpointObserver() {
            @Override
            public void added(RdmaEndpoint endpoint) {
                if (all().contains(endpoint)) {
                    observer.added(endpoint);
                }
            }

            @Override
            public void removed(RdmaEndpoint endpoint) {
                observer.removed(endpoint);
            }
        });
    }

    void intercept(List<RdmaSendInterceptor> interceptors) {
        if (ownsEndpoints) {
            Wiring.get().intercept(endpoints, interceptors);
        }
    }

    void trace(RdmaTracing tracing) {
        if (ownsEndpoints) {
            Wiring.get().trace(endpoints, tracing);
        }
    }
}
