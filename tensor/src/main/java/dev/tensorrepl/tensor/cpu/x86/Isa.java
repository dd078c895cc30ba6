package dev.tensorrepl.tensor.cpu.x86;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tensorrepl.memory.host.HostMemory;
import java.io.BufferedReader;
import java.io.FileReader;
import java.io.IOException;
import java.util.List;

/** The vector instructions that a processor has. */
public enum Isa {
    NONE(0, 0),
    AVX2(32, 16),
    AVX512(64, 32);

    /** This machine's, unless the property {@code tensorrepl.simd} names a lower one. */
    public static final Isa HERE = detect();

    public final int vectorBytes;
    public final int registers;

    Isa(int vectorBytes, int registers) {
        this.vectorBytes = vectorBytes;
        this.registers = registers;
    }

    private static Isa detect() {
        String most = System.getProperty("tensorrepl.simd", "avx512");
        if (!List.of("none", "avx2", "avx512").contains(most)) {
            throw new IllegalArgumentException("tensorrepl.simd is none, avx2 or avx512, not " + most);
        } else if (most.equals("none")
                || !System.getProperty("os.arch").equals("amd64")
                || !has("avx2", "fma", "f16c", "bmi2")
                || !mayRunCode()) {
            return NONE;
        }
        return most.equals("avx512") && has("avx512f", "avx512vl", "avx512dq", "avx512bw") ? AVX512 : AVX2;
    }

    /** A security policy may forbid it. */
    private static boolean mayRunCode() {
        try {
            return HostMemory.executable(new byte[1]) != 0;
        } catch (UnsupportedOperationException e) {
            return false;
        }
    }

    /** Whether Linux lists these features, which it does only if it also saves their registers. */
    public static boolean has(String... features) {
        try (BufferedReader facts = new BufferedReader(new FileReader("/proc/cpuinfo", UTF_8))) {
            for (String line = facts.readLine(); line != null; line = facts.readLine()) {
                if (line.startsWith("flags")) {
                    return List.of(line.split(" ")).containsAll(List.of(features));
                }
            }
            return false;
        } catch (IOException e) {
            return false;
        }
    }
}
