package dev.tensorrepl.magics;

import dev.tensorrepl.memory.Allocator;
import dev.tensorrepl.session.MagicCall;
import dev.tensorrepl.session.Spelling;
import dev.tensorrepl.tensor.Device;
import dev.tensorrepl.tensor.backend.Backends;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/**
 * The flags that memory reports share.
 *
 * @param rest the arguments without those flags
 */
record Options(Device device, boolean json, boolean all, MagicCall rest) {
    static final String USUAL = "[--json] [--device D]";
    private static final Pattern FLAG =
            Pattern.compile("(?<=^|\\s)--(json|all|device(?:=|\\s+|$)([^\\s;]*))(?=[\\s;]|$)");

    static Options of(MagicCall call) {
        List<MatchResult> flags = FLAG.matcher(call.arguments()).results().toList();
        Device device = flags.stream()
                .filter(flag -> flag.group(2) != null)
                .map(flag -> Device.of(flag.group(2)))
                .reduce(Backends.defaultDevice(), (_, later) -> later);
        String rest = FLAG.matcher(call.arguments()).replaceAll("").strip();
        if (rest.matches("--[a-z].*")) {
            String flag = rest.split("\\s")[0];
            throw new IllegalArgumentException(
                    "there is no flag " + flag + Spelling.suggestion(flag, List.of("--json", "--all", "--device")));
        }
        return new Options(
                device,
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
        return new Json().with("format", Json.FORMAT).with("device", device.toString());
    }
}
