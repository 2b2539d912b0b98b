package dev.rdmaspring.transport.internal.link.rdma;

import static com.tngtech.archunit.library.Architectures.layeredArchitecture;

import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import org.junit.jupiter.api.Test;

class RdmaPackagesTest {

    @Test
    void eachPackageUsesOnlyThoseBelowIt() {
        layeredArchitecture()
                .consideringOnlyDependenciesInLayers()
                .layer("fabric")
                .definedBy("..link.rdma")
                .layer("connected")
                .definedBy("..link.rdma.connected")
                .layer("datagram")
                .definedBy("..link.rdma.datagram")
                .layer("device")
                .definedBy("..link.rdma.device")
                .layer("diagnosis")
                .definedBy("..link.rdma.diagnosis")
                .whereLayer("connected")
                .mayOnlyAccessLayers("device", "diagnosis")
                .whereLayer("datagram")
                .mayOnlyAccessLayers("device", "diagnosis")
                .whereLayer("device")
                .mayOnlyAccessLayers("diagnosis")
                .whereLayer("diagnosis")
                .mayNotAccessAnyLayer()
                .check(new ClassFileImporter()
                        .withImportOption(new ImportOption.DoNotIncludeTests())
                        .importPackagesOf(RdmaFabric.class));
    }
}
