package dev.tensorrepl.tensor.weaving;

import static dev.tensorrepl.tensor.Tensors.cat;
import static dev.tensorrepl.tensor.Tensors.ones;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tensorrepl.tensor.Tensor;
import dev.tensorrepl.tensor.Tensors;
import dev.tensorrepl.tensor.core.Backends;
import java.io.IOException;
import java.io.InputStream;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassModel;
import java.lang.classfile.CodeModel;
import java.lang.classfile.MethodModel;
import java.lang.classfile.instruction.InvokeInstruction;
import java.lang.reflect.AccessFlag;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;

class CountingWeaverTest {
    /** Woven and run. Each method returns how many tensors of 4 KiB it has alive at its end, with no collection. */
    public static final class Program {
        private static final long START = allocated();

        private Program() {}

        public static long viewsAndVarargs() {
            Tensor head = cat(0, ones(512).t(), ones(512).neg()).get(":4");
            return (allocated() - START) * head.dim();
        }

        public static long graph() {
            Tensor w = ones(1024).requiresGrad_();
            Tensor y = w.exp().exp().exp();
            y = y.detach();
            return (allocated() - START) * y.dim();
        }

        public static long exception() {
            try {
                return ones(1024).neg().add(ones(1024).reshape(3)).numel();
            } catch (IllegalArgumentException e) {
                return allocated() - START;
            }
        }

        public static long lambda() {
            UnaryOperator<Tensor> twice = x -> x.add(x);
            Tensor y = twice.apply(twice.apply(ones(1024)));
            return (allocated() - START) * y.dim();
        }

        private static long allocated() {
            return Backends.CPU.allocator().used() / 4096;
        }
    }

    @Test
    void wovenCodeFreesEachTensorWithItsLastReference() throws Exception {
        var loader = new ClassLoader(getClass().getClassLoader()) {
            Class<?> define(byte[] bytes) {
                return defineClass(null, bytes, 0, bytes.length);
            }
        };
        Backends.CPU.allocator().collect();
        Class<?> program = loader.define(
                new CountingWeaver(BorrowingMethods.USUAL, () -> {}).weaveCompiled(bytesOf(Program.class), loader));
        Map<String, Object> alive = new TreeMap<>();
        for (String method : List.of("viewsAndVarargs", "graph", "exception", "lambda")) {
            alive.put(method, program.getMethod(method).invoke(null));
        }
        assertThat(alive).isEqualTo(Map.of("viewsAndVarargs", 1L, "graph", 2L, "exception", 0L, "lambda", 1L));
    }

    /** Woven code releases the result of such a method, so one that did not count it would have it freed too early. */
    @Test
    void everyMethodIsDeclaredAndReturnsATensorOnlyFromAnOp() throws IOException {
        Set<String> undeclared = new TreeSet<>();
        for (Class<?> type : List.of(Tensor.class, Tensors.class)) {
            ClassModel model = ClassFile.of().parse(bytesOf(type));
            for (MethodModel method : model.methods()) {
                String name = method.methodName().stringValue();
                if (!method.flags().has(AccessFlag.PUBLIC)
                        || !(type == Tensor.class
                                || method.methodType().stringValue().contains("/Tensor;"))) {
                    continue;
                }
                if (!BorrowingMethods.USUAL.has(model.thisClass().asInternalName(), name)) {
                    undeclared.add(name);
                } else if (method.methodTypeSymbol().returnType().equals(BorrowingMethods.TENSOR)
                        && !name.equals("grad")) {
                    assertThat(method.code().stream().flatMap(CodeModel::elementStream))
                            .filteredOn(element -> element instanceof InvokeInstruction call
                                    && call.typeSymbol().returnType().equals(BorrowingMethods.TENSOR))
                            .as(name)
                            .singleElement()
                            .matches(element -> element instanceof InvokeInstruction call
                                    && (call.name().equalsString("op")
                                            || BorrowingMethods.USUAL.has(
                                                    call.owner().asInternalName(),
                                                    call.name().stringValue())));
                }
            }
        }
        assertThat(undeclared).as("not in BorrowingMethods").containsExactly("pointer");
    }

    /** The JDK's collections have every kind of instruction. */
    @Test
    void theDepthOfTheStackIsFollowedAsTheCompilerHasIt() throws IOException {
        int frames = 0;
        for (Class<?> type : List.of(
                java.util.concurrent.ConcurrentHashMap.class,
                java.math.BigDecimal.class,
                Arrays.class,
                String.class,
                Math.class)) {
            ClassModel model = ClassFile.of().parse(bytesOf(type));
            for (CodeModel code : model.methods().stream()
                    .flatMap(method -> method.code().stream())
                    .toList()) {
                DataFlow flow = new DataFlow(
                        code,
                        new CallingConvention(
                                model,
                                BorrowingMethods.USUAL,
                                CountedTypes.of(getClass().getClassLoader())),
                        0);
                for (int at = 0; at < flow.code.size(); at++) {
                    if (flow.code.get(at) instanceof java.lang.classfile.instruction.LabelTarget target
                            && flow.frames.containsKey(target.label())) {
                        assertThat(flow.before(at).depth())
                                .isEqualTo(flow.frames.get(target.label()).stack().stream()
                                        .mapToInt(DataFlow::slots)
                                        .sum());
                        frames++;
                    }
                }
            }
        }
        assertThat(frames).isGreaterThan(2000);
    }

    private static byte[] bytesOf(Class<?> type) throws IOException {
        try (InputStream in = type.getResourceAsStream("/" + type.getName().replace('.', '/') + ".class")) {
            return in.readAllBytes();
        }
    }
}
