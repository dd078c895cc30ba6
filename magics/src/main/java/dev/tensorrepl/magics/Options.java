package dev.tensorrepl.magics;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.memory.Stat;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Spelling;
import dev.tensorrepl.tensor.Device;
import dev.tensorrepl.tensor.backend.Backends;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The flags that memory reports share.
 *
 * @param rest the arguments without those flags
 */
record Options(Device device, boolean deviceGiven, boolean json, boolean all, MagicCall rest) {
    static final String USUAL = "[--json] [--device D]";

    /** Or a Java string, with no groups, so that nothing inside one is taken for a flag. */
    private static final Pattern FLAG = Pattern.compile(
            "\"(?:[^\"\\\\]|\\\\.)*+\"|(?<=^|\\s)--(json|all|device(?:=|\\s+|$)([^\\s;]*))(?=[\\s;]|$)");

    static Options of(MagicCall call) {
        List<MatchResult> flags = FLAG.matcher(call.arguments())
                .results()
                .filter(match -> match.group(1) != null)
                .toList();
        Device device = flags.stream()
                .filter(flag -> flag.group(2) != null)
                .map(flag -> Device.of(flag.group(2)))
                .reduce(Backends.defaultDevice(), (_, later) -> later);
        String rest = FLAG.matcher(call.arguments())
                .replaceAll(match -> match.group(1) == null ? "$0" : "")
                .strip();
        if (rest.matches("--[a-z].*")) {
            String flag = rest.split("\\s")[0];
            throw new IllegalArgumentException(
                    "there is no flag " + flag + Spelling.suggestion(flag, List.of("--json", "--all", "--device")));
        }
        return new Options(
                device,
                flags.stream().anyMatch(flag -> flag.group(2) != null),
                flags.stream().anyMatch(flag -> flag.group(1).equals("json")),
                flags.stream().anyMatch(flag -> flag.group(1).equals("all")),
                call.withArguments(rest));
    }

    /** For a report that takes nothing else. */
    static Options only(MagicCall call) {
        Options options = of(call);
        if (!options.rest.words().isEmpty()) {
            throw new IllegalArgumentException(
                    "does not take '" + options.rest.arguments() + "'; see %help " + call.name());
        }
        return options;
    }

    /** Reads a positive whole number. */
    static int count(String what, String text) {
        if (!text.matches("[1-9]\\d{0,8}")) {
            throw new IllegalArgumentException(what + " must be a whole number from 1 on, not '" + text + "'");
        }
        return Integer.parseInt(text);
    }

    Allocator allocator() {
        return Backends.of(device).allocator();
    }

    /** A report as JSON, which starts with the format and the device. */
    Json report() {
        return report(device);
    }

    /** These options for each device that a report is about: also for others that hold memory, unless one was named. */
    List<Options> forEachDevice() {
        return Stream.concat(
                        Stream.of(device),
                        Backends.opened().stream()
                                .filter(other -> !deviceGiven
                                        && Backends.of(other).allocator().current(Stat.RESERVED_BYTES) > 0))
                .distinct()
                .map(each -> new Options(each, deviceGiven, json, all, rest))
                .toList();
    }

    /** A report on each device in turn. JSON is about one device. */
    Display onEachDevice(Function<Options, Display> report) {
        List<Display> parts = new ArrayList<>();
        for (Options each : json ? List.of(this) : forEachDevice()) {
            if (!parts.isEmpty()) {
                parts.add(Display.text(""));
            }
            parts.add(report.apply(each));
        }
        return parts.size() == 1 ? parts.getFirst() : new Display.Group(parts);
    }

    static Json report(Device device) {
        return new Json().with("format", Json.FORMAT).with("device", device.toString());
    }
}
