package dev.rdmaspring.autoconfigure;

import dev.rdmaspring.messaging.internal.EndpointObserver;
import dev.rdmaspring.transport.EndpointSettings;
import dev.rdmaspring.transport.RdmaEndpoint;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ApplicationListener;
import org.springframework.context.event.ContextRefreshedEvent;

/** Holds the JVM open while an endpoint listens, as a web server does. The transport's own threads are daemons. */
final class KeepAlive implements EndpointObserver, ApplicationListener<ContextRefreshedEvent>, DisposableBean {
    private final ApplicationContext context;
    private final ContextEndpoints endpoints;
    private final Set<String> listening = new HashSet<>();
    private @Nullable Thread holder;
    private boolean destroyed;

    KeepAlive(ApplicationContext context, ContextEndpoints endpoints) {
        this.context = context;
        this.endpoints = endpoints;
    }

    @Override
    public void onApplicationEvent(ContextRefreshedEvent event) {
        if (event.getApplicationContext().equals(context)
                && Binder.get(context.getEnvironment())
                        .bind("spring.main.keep-alive", Boolean.class)
                        .orElseGet(() -> true)) {
            endpoints.observe(this);
        }
    }

    @Override
    public synchronized void added(RdmaEndpoint endpoint) {
        EndpointSettings settings = endpoint.settings();
        if (destroyed || (settings.listen() == null && settings.multicast().isEmpty())) {
            return;
        }
        listening.add(endpoint.name());
        if (holder == null) {
            Thread thread = new Thread(KeepAlive::hold, "rdma-keep-alive");
            thread.setDaemon(false);
            thread.start();
            holder = thread;
        }
    }

    @Override
    public synchronized void removed(RdmaEndpoint endpoint) {
        listening.remove(endpoint.name());
        if (listening.isEmpty()) {
            release();
        }
    }

    @Override
    public synchronized void destroy() {
        destroyed = true;
        release();
    }

    private void release() {
        if (holder != null) {
            holder.interrupt();
            holder = null;
        }
    }

    private static void hold() {
        while (!Thread.interrupted()) {
            LockSupport.park();
        }
    }
}
