package dev.tensorrepl.cuda;

import dev.tensorrepl.tensor.backend.Distribution;
import dev.tensorrepl.tensor.backend.HalfFloats;
import dev.tensorrepl.tensor.backend.ScalarType;

/** Random elements. The draw is a function in {@code random.cu}. */
record RandomKernel(String draw, ScalarType dtype) implements Variant {
    private static final int WIDTH = 4;

    static void run(
            KernelLauncher launcher, Distribution distribution, long key, ScalarType dtype, long address, long count) {
        Arguments arguments = new Arguments().add(count, address, key);
        String draw = switch (distribution) {
            case Distribution.Uniform _ -> {
                arguments.add(
                        0,
                        0,
                        dtype == ScalarType.FLOAT64
                                ? Double.PRECISION
                                : dtype == ScalarType.FLOAT32 ? Float.PRECISION : HalfFloats.precision(dtype));
                yield "uniform";
            }
            case Distribution.Normal _ -> "normal";
            case Distribution.Integers(long low, long high) -> {
                arguments.add(low, high - low);
                yield "integer";
            }
        };
        launcher.launch(new RandomKernel(draw, dtype), Math.ceilDiv(count, WIDTH), arguments);
    }

    @Override
    public KernelSource source() {
        return new KernelSource("random")
                .define("DRAW", draw)
                .define("WIDTH", WIDTH)
                .type("Output", dtype)
                .computeIn(dtype == ScalarType.FLOAT64 ? dtype : ScalarType.FLOAT32);
    }
}
