package dev.tensorrepl.holders.census;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.holders.heap.HeapClass;
import dev.tensorrepl.holders.heap.HeapField;
import dev.tensorrepl.holders.jdk.JdkLayout;
import java.util.Arrays;
import java.util.Comparator;
import org.jspecify.annotations.Nullable;

/** What one census needs to know of a class, worked out once for all its objects. */
final class ClassTraits {
    /** Finds the traits of an object's class. */
    static final class Table {
        private final JdkLayout jdk;
        private final Census.Rules rules;
        private @Nullable ClassTraits[] byIndex = new ClassTraits[1 << 10];

        Table(JdkLayout jdk, Census.Rules rules) {
            this.jdk = jdk;
            this.rules = rules;
        }

        ClassTraits of(int object) {
            HeapClass type = jdk.heap.classOf(object);
            ClassTraits traits = type.index < byIndex.length ? byIndex[type.index] : null;
            return traits != null ? traits : add(type);
        }

        /** Returns the traits of a class that has been met, by its index. */
        ClassTraits at(int index) {
            return requireNonNull(byIndex[index]);
        }

        private ClassTraits add(HeapClass type) {
            if (type.index >= byIndex.length) {
                byIndex = Arrays.copyOf(byIndex, 2 * type.index);
            }
            ClassTraits traits = new ClassTraits(type, jdk, rules);
            byIndex[type.index] = traits;
            return traits;
        }
    }

    final HeapClass type;

    /** Those that may lead to the same class come first, so that a walk gets to them last and its stack stays short. */
    final HeapField[] references;

    final boolean skipped;
    final boolean target;
    final boolean mayUseJvm;
    final boolean threadLocal;
    final boolean leaf;

    /** The bytes of this class's objects that the landmark being walked has reached. */
    long bytes;
    /** The last landmark for which one object of this class stands for all, as the holder of its loader. */
    @Nullable
    Landmark usedJvmIn;

    private ClassTraits(HeapClass type, JdkLayout jdk, Census.Rules rules) {
        this.type = type;
        this.target = rules.mayBeTarget(type);
        this.mayUseJvm = rules.mayUseJvmMemory(type);
        this.skipped = JdkLayout.isOpaque(type) || rules.skips(type);
        this.references = jdk.strongFields(type).stream()
                .sorted(Comparator.comparing(field -> field.type == Object.class || !type.isA(field.type)))
                .toArray(HeapField[]::new);
        this.threadLocal = type.isA(ThreadLocal.class);
        this.leaf = references.length == 0 && !threadLocal && !type.isObjectArray;
    }
}
