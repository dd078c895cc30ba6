package dev.tensorrepl.magics.general;

import dev.tensorrepl.common.Words;
import dev.tensorrepl.display.Display;
import dev.tensorrepl.magics.cells.Code;
import dev.tensorrepl.magics.cells.Options;
import dev.tensorrepl.magics.cells.Probe;
import dev.tensorrepl.session.Magic;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Session;
import dev.tensorrepl.tensor.Tensors;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.function.LongSupplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** Times many runs. */
record Timeit(String name) implements Magic {
    private static final Pattern FLAG = Pattern.compile("-([nr]) *(-?\\d\\S*)\\s*(.*)");
    private static final long RUN_NANOS = Duration.ofMillis(200).toNanos();
    private static final long WARM_UP_NANOS = Duration.ofSeconds(1).toNanos();
    private static final long MAX_LOOPS = 10_000_000_000L;
    private static final int USUAL_RUNS = 7;
    private static final String FINISH = " " + Tensors.class.getName() + ".synchronize();";
    private static final String LOOP =
            "for (long $loop = " + Probe.class.getName() + ".loops(); $loop > 0; $loop--) { ";

    @Override
    public Usage usage() {
        return new Usage(
                name,
                "[-n LOOPS] [-r RUNS]" + (name.startsWith("%%") ? "" : " CODE"),
                "Runs " + Code.what(name) + " many times, and shows the mean time",
                "Without -n it warms the JIT up for a second, and picks enough loops for 0.2 s a run.");
    }

    @Override
    public boolean takesJava() {
        return true;
    }

    @Override
    public Display run(MagicCall call, Session session) {
        Map<String, Integer> flags = new HashMap<>();
        String rest = call.arguments();
        for (Matcher flag = FLAG.matcher(rest); flag.matches(); flag = FLAG.matcher(rest)) {
            flags.put(flag.group(1), Options.count("-" + flag.group(1), flag.group(2)));
            rest = flag.group(3);
        }
        LongSupplier loop = Code.compile(Code.of(call.withArguments(rest)), LOOP, " }" + FINISH, session);
        Tensors.synchronize();
        Integer given = flags.get("n");
        long loops = given != null ? given : calibrate(loop);
        int runs = flags.getOrDefault("r", USUAL_RUNS);
        Probe.setLoops(loops);
        double[] times = IntStream.range(0, runs)
                .mapToDouble(_ -> (double) loop.getAsLong() / loops)
                .toArray();
        double mean = DoubleStream.of(times).sum() / runs;
        double deviation = Math.sqrt(DoubleStream.of(times)
                        .map(time -> (time - mean) * (time - mean))
                        .sum()
                / runs);
        return Display.text(Words.duration(mean) + " ± " + Words.duration(deviation) + " per loop (mean ± std. dev. of "
                + Words.count(runs, "run") + ", " + Words.count(loops, "loop") + " each)");
    }

    private static long calibrate(LongSupplier loop) {
        long loops = 1;
        long steadyNanos = 0;
        while (loops < MAX_LOOPS && steadyNanos < WARM_UP_NANOS) {
            Probe.setLoops(loops);
            long nanos = loop.getAsLong();
            // Code that is still getting faster falls under the mark again, and the warm-up starts anew.
            steadyNanos = nanos < RUN_NANOS ? 0 : steadyNanos + nanos;
            if (nanos < RUN_NANOS) {
                // The count goes 1, 2, 5, 10, and so on.
                loops = Long.toString(loops).startsWith("2") ? loops / 2 * 5 : loops * 2;
            }
        }
        return loops;
    }
}
