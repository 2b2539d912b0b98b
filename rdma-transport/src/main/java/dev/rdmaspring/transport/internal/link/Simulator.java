package dev.rdmaspring.transport.internal.link;

/** The service through which {@code rdma-simulator}, which production does without, supplies the {@code simulated} provider. */
public interface Simulator {
    /** A view of the JVM's default simulated host. */
    Fabric open();
}
