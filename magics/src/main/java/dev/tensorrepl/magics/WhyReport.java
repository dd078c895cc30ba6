package dev.tensorrepl.magics;

import static java.util.Comparator.comparingLong;
import static java.util.stream.Collectors.joining;

import dev.tensorrepl.display.Display;
import dev.tensorrepl.magics.holders.Cause;
import dev.tensorrepl.magics.holders.Diagnosis;
import dev.tensorrepl.magics.holders.Fix;
import dev.tensorrepl.memory.Bytes;
import dev.tensorrepl.memory.Capture.BlockInfo;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Writes a diagnosis, in full or in short. */
final class WhyReport {
    private static final int MOST_GROUPS = 6;
    private static final int MOST_PLACES = 2;
    private static final int MOST_PATHS = 8;
    private static final int MOST_STEPS = 4;
    private static final int MOST_IN_SHORT = 3;

    private final Diagnosis diagnosis;

    WhyReport(Diagnosis diagnosis) {
        this.diagnosis = diagnosis;
    }

    /** Every byte of the diagnosis, the largest entry first. */
    Display full(boolean all) {
        record Sized(long bytes, Display.Finding finding) {}
        List<Diagnosis.Group> groups = diagnosis.groups();
        int shown = all || groups.size() == MOST_GROUPS + 1 ? groups.size() : Math.min(MOST_GROUPS, groups.size());
        List<Sized> entries = new ArrayList<>();
        groups.subList(0, shown).forEach(group -> entries.add(new Sized(group.bytes(), finding(group, all))));
        for (Cause cause : List.of(Cause.REUSABLE, Cause.TRAPPED, Cause.ROUNDING)) {
            long bytes = diagnosis.bytes(cause);
            if (bytes > 0) {
                entries.add(new Sized(bytes, Words.finding(bytes, cause.key(), explain(cause))));
            }
        }
        entries.sort(comparingLong(entry -> -entry.bytes()));
        List<Display.Finding> findings =
                new ArrayList<>(entries.stream().map(Sized::finding).toList());
        findings.addAll(others(shown, "%why --all lists them"));
        List<Display> parts = new ArrayList<>(List.of(new Display.Findings(findings)));
        diagnosis.holders().caveats().forEach(caveat -> parts.add(Display.text(caveat)));
        return new Display.Group(parts);
    }

    /** The largest holders, one line each. */
    List<Display.Finding> largest(boolean withFixes) {
        List<Display.Finding> findings = new ArrayList<>();
        for (Diagnosis.Group group : diagnosis
                .groups()
                .subList(0, Math.min(MOST_IN_SHORT, diagnosis.groups().size()))) {
            String remark = (withFixes ? diagnosis.fix(group) : Optional.<Fix>empty())
                    .map(fix -> steps(fix, false) + " " + frees(fix))
                    .orElseGet(() -> remark(group)
                            + (diagnosis.isExplained(group)
                                    ? ""
                                    : ", made in "
                                            + Places.of(group.blocks(), BlockInfo::madeAt)
                                                    .getFirst()
                                                    .label()));
            findings.add(Words.finding(group.bytes(), Words.some(diagnosis.paths(group), 2), remark));
        }
        findings.addAll(others(findings.size(), "see %why"));
        return findings;
    }

    Json json(Json report) {
        Json classes = new Json();
        Stream.of(Cause.values()).forEach(cause -> classes.with(cause.key(), diagnosis.bytes(cause)));
        return report.with("classes", classes)
                .with("entries", diagnosis.groups().stream().map(this::json).toList())
                .with("caveats", diagnosis.holders().caveats());
    }

    /** Without the fixes, which cost a search each. */
    List<Json> holdersJson() {
        return diagnosis.groups().stream().map(this::holderJson).toList();
    }

    private Json holderJson(Diagnosis.Group group) {
        return new Json()
                .with("class", group.cause().key())
                .with("bytes", group.bytes())
                .with("buffers", group.blocks().size())
                .with("paths", diagnosis.paths(group));
    }

    private Json json(Diagnosis.Group group) {
        Json fix = diagnosis
                .fix(group)
                .map(found -> new Json()
                        .with("commands", found.commands())
                        .with("advice", found.advice())
                        .with("frees", found.frees()))
                .orElse(null);
        return holderJson(group)
                .with("remark", remark(group))
                .with(
                        "made",
                        Places.of(group.blocks(), BlockInfo::madeAt).stream()
                                .map(Places.Share::json)
                                .toList())
                .with("locked", locks(group).stream().map(Places.Share::json).toList())
                .with("fix", fix);
    }

    private Display.Finding finding(Diagnosis.Group group, boolean all) {
        List<String> paths = diagnosis.paths(group);
        List<Display.Detail> details = new ArrayList<>();
        if (paths.size() > 1) {
            details.add(new Display.Detail(
                    "also held by", Words.some(paths.subList(1, paths.size()), all ? paths.size() : MOST_PATHS)));
        }
        addPlaces(details, "made in ", Places.of(group.blocks(), BlockInfo::madeAt), all);
        addPlaces(details, "locked in ", locks(group), all);
        Optional<Fix> fix = diagnosis.fix(group);
        fix.ifPresent(found -> details.add(new Display.Detail("fix", steps(found, all) + "    " + frees(found))));
        if (group.cause() == Cause.AUTOGRAD_GRAPH
                && fix.filter(found -> found.advice().isEmpty()).isPresent()) {
            details.add(
                    new Display.Detail("to avoid it", "keep only item() or detach(), or compute in noGrad(() -> ...)"));
        }
        return new Display.Finding(Bytes.format(group.bytes()), paths.getFirst(), remark(group), details);
    }

    private String remark(Diagnosis.Group group) {
        int count = group.blocks().size();
        String tensors = diagnosis.holders().tensors(group.blocks());
        String what = tensors.isEmpty()
                ? Words.count(count, "buffer")
                : (count == 1 ? "" : Words.number(count) + " x ") + tensors;
        String first = switch (group.cause()) {
            case PINNED_BY_VIEW -> views(group);
            case USER_LOCKED ->
                group.blocks().getFirst().owned() ? what + ", and user-locked" : what + " that no tensor holds";
            case WORKSPACE -> "a library's workspace";
            case AUTOGRAD_GRAPH -> graphs(group);
            default ->
                what
                        + (diagnosis.endsGraphs(group)
                                ? count == 1 ? ", with an autograd graph" : ", with autograd graphs"
                                : "");
        };
        return Stream.concat(Stream.of(first), diagnosis.remarks(group).stream())
                .collect(joining(", "));
    }

    private String graphs(Diagnosis.Group group) {
        long gradients = diagnosis.gradientCount(group);
        long saved = group.blocks().size() - gradients;
        return Words.count(diagnosis.graphCount(group), "autograd graph")
                + (saved == 0 ? "" : ", " + Words.count(saved, "saved tensor"))
                + (gradients == 0 ? "" : ", " + Words.count(gradients, "gradient"));
    }

    private String views(Diagnosis.Group group) {
        String bytes = Bytes.format(diagnosis.viewBytes(group));
        if (group.blocks().size() > 1) {
            return "views of " + bytes + " in all keep these "
                    + Words.number(group.blocks().size()) + " buffers";
        }
        return diagnosis.viewCount(group) == 1
                ? "a " + bytes + " view keeps this whole buffer"
                : "views of " + bytes + " in all keep this whole buffer";
    }

    private List<Display.Finding> others(int shown, String advice) {
        List<Diagnosis.Group> rest =
                diagnosis.groups().subList(shown, diagnosis.groups().size());
        long bytes = rest.stream().mapToLong(Diagnosis.Group::bytes).sum();
        return rest.isEmpty()
                ? List.of()
                : List.of(Words.finding(bytes, Words.count(rest.size(), "smaller holder"), advice));
    }

    private static List<Places.Share> locks(Diagnosis.Group group) {
        return group.cause() == Cause.USER_LOCKED ? Places.of(group.blocks(), BlockInfo::lockedAt) : List.of();
    }

    private static void addPlaces(List<Display.Detail> details, String verb, List<Places.Share> places, boolean all) {
        int shown = all || places.size() == MOST_PLACES + 1 ? places.size() : Math.min(MOST_PLACES, places.size());
        places.subList(0, shown)
                .forEach(share -> details.add(new Display.Detail(verb + share.label(), share.code(), true)));
        if (shown < places.size()) {
            details.add(new Display.Detail("and in", Words.count(places.size() - shown, "other place")));
        }
    }

    private static String steps(Fix fix, boolean all) {
        List<String> steps =
                Stream.concat(fix.commands().stream(), fix.advice().stream()).toList();
        return all || steps.size() <= MOST_STEPS
                ? String.join("  and  ", steps)
                : steps.getFirst() + "  and " + Words.number(steps.size() - 1L) + " more steps (%why --all)";
    }

    private static String frees(Fix fix) {
        return "frees " + Bytes.format(fix.frees())
                + (fix.results().isEmpty() ? "" : ", with " + Words.some(fix.results(), 2));
    }

    private static String explain(Cause cause) {
        return switch (cause) {
            case REUSABLE -> "no tensor holds it; %gc returns it to the system";
            case TRAPPED -> "reusable, but in partly used segments, which %gc cannot return";
            default -> "blocks are a little larger than what was asked for";
        };
    }
}
