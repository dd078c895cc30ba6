package dev.tensorrepl.magics.cells;

import dev.tensorrepl.common.Bytes;
import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.memory.Stat;
import dev.tensorrepl.report.view.Json;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.source.Spelling;
import dev.tensorrepl.tensor.Device;
import dev.tensorrepl.tensor.repl.Internals;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The flags that memory reports share.
 *
 * @param rest the arguments without those flags
 */
public record Options(Device device, boolean deviceGiven, boolean json, boolean all, MagicCall rest) {
    public static final String USUAL = "[--json] [--device D]";

    /** Matches a flag. It also matches a Java string, with no groups, so that nothing inside one is taken for a flag. */
    private static final Pattern FLAG = Pattern.compile(
            "\"(?:[^\"\\\\]|\\\\.)*+\"|(?<=^|\\s)--(json|all|device(?:=|\\s+|$)([^\\s;]*))(?=[\\s;]|$)");

    /** Matches a flag that only plain words precede, since within Java code {@code --x} could be a decrement. */
    private static final Pattern UNKNOWN_FLAG = Pattern.compile("(?:[\\w./:]++\\s++)*+(--[a-z]\\S*)");

    public static Options of(MagicCall call) {
        List<MatchResult> flags = FLAG.matcher(call.arguments())
                .results()
                .filter(match -> match.group(1) != null)
                .toList();
        Device device = flags.stream()
                .filter(flag -> flag.group(2) != null)
                .map(flag -> Device.of(flag.group(2)))
                .reduce(Internals.defaultDevice(), (_, later) -> later);
        String rest = FLAG.matcher(call.arguments())
                .replaceAll(match -> match.group(1) == null ? "$0" : "")
                .strip();
        Matcher unknown = UNKNOWN_FLAG.matcher(rest);
        if (unknown.lookingAt()) {
            String flag = unknown.group(1);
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

    /** Reads the options of a report that takes no other arguments. */
    public static Options only(MagicCall call) {
        Options options = of(call);
        if (!options.rest.words().isEmpty()) {
            throw new IllegalArgumentException(
                    "does not take '" + options.rest.arguments() + "'; see %help " + call.name());
        }
        return options;
    }

    /** Reads a positive whole number. */
    public static int count(String what, String text) {
        if (!text.matches("[1-9]\\d{0,8}")) {
            throw new IllegalArgumentException(what + " must be a whole number from 1 on, not '" + text + "'");
        }
        return Integer.parseInt(text);
    }

    /** The smallest change of memory besides tensors that a comparison lists. */
    public long leastChange() {
        return all ? 64 * Bytes.KIB : Bytes.MIB;
    }

    public Allocator allocator() {
        return Internals.backend(device).allocator();
    }

    /** Returns the start of a report as JSON. */
    public Json report() {
        return Json.about(device.toString());
    }

    /** This device, and unless it was named, the others that hold memory. */
    public List<Device> devices() {
        return Stream.concat(
                        Stream.of(device),
                        Internals.openDevices().stream()
                                .filter(other -> !deviceGiven
                                        && Internals.backend(other).allocator().current(Stat.RESERVED_BYTES) > 0))
                .distinct()
                .toList();
    }

    /** Returns the devices to show a report for. A JSON report is about only one. */
    public List<Device> shownDevices() {
        return json ? List.of(device) : devices();
    }
}
