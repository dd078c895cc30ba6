package dev.tensorrepl.launcher;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.List;
import org.junit.jupiter.api.Test;

class ModuleArrowsTest {
    private static final JavaClasses CLASSES = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages("dev.tensorrepl");

    @Test
    void modulesDependOnlyDownward() {
        var layers = layeredArchitecture()
                .consideringOnlyDependenciesInLayers()
                .ensureAllClassesAreContainedInArchitecture();
        for (String module : List.of(
                "common",
                "holders",
                "report",
                "memory",
                "tensor",
                "cuda",
                "display",
                "session",
                "magics",
                "repl",
                "kernel",
                "launcher")) {
            layers = layers.layer(module).definedBy("dev.tensorrepl." + module + "..");
        }
        layers.whereLayer("memory")
                .mayNotAccessAnyLayer()
                .whereLayer("common")
                .mayNotAccessAnyLayer()
                .whereLayer("display")
                .mayOnlyAccessLayers("common")
                .whereLayer("holders")
                .mayOnlyAccessLayers("common")
                .whereLayer("report")
                .mayOnlyAccessLayers("common", "memory", "holders", "display")
                .whereLayer("session")
                .mayOnlyAccessLayers("display", "common")
                .whereLayer("tensor")
                .mayOnlyAccessLayers("memory", "common")
                .whereLayer("cuda")
                .mayOnlyAccessLayers("tensor", "memory", "common")
                .whereLayer("cuda")
                .mayNotBeAccessedByAnyLayer()
                .whereLayer("repl")
                .mayOnlyAccessLayers("common", "display", "session")
                .whereLayer("kernel")
                .mayOnlyAccessLayers("common", "display", "session")
                .whereLayer("magics")
                .mayOnlyAccessLayers("display", "session", "tensor", "memory", "common", "holders", "report")
                .whereLayer("launcher")
                .mayNotBeAccessedByAnyLayer()
                .check(CLASSES);
    }

    @Test
    void onlyTheTerminalKnowsJLine() {
        noClasses()
                .that()
                .resideOutsideOfPackage("dev.tensorrepl.repl..")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("org.jline..")
                .check(CLASSES);
    }

    @Test
    void magicsAndTheAllocatorNeverPrint() {
        noClasses()
                .that()
                .resideInAnyPackage("dev.tensorrepl.magics..", "dev.tensorrepl.memory..")
                .and()
                .doNotHaveSimpleName("Prelude")
                .should()
                .accessField(System.class, "out")
                .check(CLASSES);
    }
}
