package dev.rdmaspring;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaMember;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.List;
import org.junit.jupiter.api.Test;

class LayeringTest {
    private static final JavaClasses CLASSES = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages("dev.rdmaspring.messaging", "dev.rdmaspring.actuate", "dev.rdmaspring.autoconfigure");

    @Test
    void eachLayerUsesOnlyThoseBelowIt() {
        layeredArchitecture()
                .consideringOnlyDependenciesInLayers()
                .layer("autoconfigure")
                .definedBy("dev.rdmaspring.autoconfigure")
                .layer("actuate")
                .definedBy("dev.rdmaspring.actuate..")
                .layer("client")
                .definedBy("dev.rdmaspring.messaging.client..")
                .layer("messaging")
                .definedBy("dev.rdmaspring.messaging", "dev.rdmaspring.messaging.internal..")
                .whereLayer("client")
                .mayOnlyAccessLayers("messaging")
                .whereLayer("messaging")
                .mayNotAccessAnyLayer()
                .whereLayer("autoconfigure")
                .mayNotBeAccessedByAnyLayer()
                .whereLayer("actuate")
                .mayOnlyBeAccessedByLayers("autoconfigure")
                .check(CLASSES);
    }

    @Test
    void onlyThePublicTransportIsUsed() {
        noClasses()
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("dev.rdmaspring.transport.internal..", "com.sun.jna..")
                .check(CLASSES);
    }

    @Test
    void messagingNeedsNeitherBootNorOptionalLibraries() {
        noClasses()
                .that()
                .resideInAPackage("dev.rdmaspring.messaging..")
                .and()
                .doNotHaveSimpleName("JacksonPayloadCodec")
                .and()
                .resideOutsideOfPackage("dev.rdmaspring.messaging.internal.json")
                .and()
                .doNotHaveSimpleName("ReactorTraces") // Spring itself brings the Observation that it uses.
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("org.springframework.boot..", "io.micrometer..", "tools.jackson..")
                .check(CLASSES);
    }

    @Test
    void noPublicSignatureNamesAnInternalType() {
        List<JavaMember> published = CLASSES.stream()
                .filter(type -> type.getModifiers().contains(JavaModifier.PUBLIC) && !isInternal(type))
                .flatMap(type -> type.getMembers().stream())
                .filter(member -> member.getModifiers().contains(JavaModifier.PUBLIC))
                .toList();

        assertThat(published)
                .isNotEmpty()
                .noneMatch(member -> member.getAllInvolvedRawTypes().stream().anyMatch(LayeringTest::isInternal));
    }

    private static boolean isInternal(JavaClass type) {
        return type.getPackageName().contains(".internal");
    }
}
