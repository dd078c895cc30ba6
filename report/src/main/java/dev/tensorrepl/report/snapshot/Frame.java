package dev.tensorrepl.report.snapshot;

import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.report.trace.Line;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A frame of a stack that PyTorch recorded. */
record Frame(String file, int line, String function, Kind kind, Line.Work work) {
    private static final int MAX_TEXT = 300;

    private static final Pattern NATIVE_FILE = Pattern.compile(
            "(?s)|\\?\\?|<invalid>|.*\\.(c|cc|cpp|cxx|cu|cuh|h|hpp|inl|tcc|rs|S|s|o|so[.\\d]*|dll|pyd)");
    private static final Pattern LIBRARY_FILE = Pattern.compile(
            "(site|dist)-packages/|/lib(64)?/python\\d|(/v?env|/envs/[^/]+|conda\\d*|python[\\d.]*)/lib/|^<(frozen|eval_with_key)|/torchinductor_|/debugpy/|/pydev/"
                    + "|(^|/)torch/(nn/|autograd/|optim/|utils/|cuda/|amp/|distributed/|fx/|_|functional\\.py)",
            Pattern.CASE_INSENSITIVE);
    private static final Pattern PACKAGE_ROOT = Pattern.compile("(?i).*(-packages|/lib(/python[\\d.]+)?)/|\\.py$");

    /** Matches the functions that only pass a call on. */
    private static final Pattern WRAPPER = Pattern.compile(
            "_*(\\w*wrap\\w*|call_impl|call__|decorate_\\w+|inner|fn|func|use_grad|new_forward|maybe_fallback)");

    private static final Set<String> SETUP = Set.of(
            "__init__", "_apply", "_init_group", "load_state_dict", "from_pretrained", "load_tensor", "deepcopy");
    private static final Pattern OP = Pattern.compile("at::_ops::(\\w+)::call");
    private static final Pattern NODE =
            Pattern.compile("torch::autograd::(?:generated::)?(\\w*Backward\\w*|AccumulateGrad)::apply");
    private static final Pattern WORKSPACE =
            Pattern.compile("at::cuda::.*(getCurrentCUDABlasHandle|(getNew|getCUDABlasLt|set)\\w*Workspace)");
    private static final Pattern OPTIMIZER_FILE =
            Pattern.compile("(?i)(^|[/\\\\])(torch[/\\\\]optim[/\\\\]\\w+|optim(izers?)?)\\.py$");

    enum Kind {
        USER,
        LIBRARY,
        /** In a library, and saying nothing of what is computed. */
        WRAPPER,
        /** C++ that runs an operator, whose name is the function. */
        OP,
        /** C++ of the backward pass. The function is that of a node, or empty. */
        BACKWARD,
        /** C++ that allocates the workspace of cuBLAS. */
        WORKSPACE,
        OTHER_NATIVE
    }

    static Frame of(String wholeFile, long line, String wholeFunction) {
        String file = wholeFile.substring(Math.max(0, wholeFile.length() - MAX_TEXT));
        String function = PlainText.cut(wholeFunction, MAX_TEXT);
        // Ours have a line of Java for a function, and a line number.
        if (NATIVE_FILE.matcher(file).matches() || (line == 0 && function.contains("::"))) {
            Matcher op = OP.matcher(function);
            Matcher node = NODE.matcher(function);
            boolean isNode = node.lookingAt();
            if (op.lookingAt()) {
                return new Frame("", 0, "aten::" + op.group(1), Kind.OP, Line.Work.OTHER);
            } else if (isNode || function.startsWith("torch::autograd::Engine::")) {
                return new Frame("", 0, isNode ? node.group(1) : "", Kind.BACKWARD, Line.Work.BACKWARD);
            }
            return new Frame(
                    "",
                    0,
                    "",
                    WORKSPACE.matcher(function).lookingAt() ? Kind.WORKSPACE : Kind.OTHER_NATIVE,
                    Line.Work.OTHER);
        }
        Kind kind = !LIBRARY_FILE.matcher(file.replace('\\', '/')).find()
                ? Kind.USER
                : WRAPPER.matcher(function).matches() ? Kind.WRAPPER : Kind.LIBRARY;
        Line.Work work = switch (function) {
            case "forward" -> Line.Work.FORWARD;
            case "backward" -> Line.Work.BACKWARD;
            case "step", "wrapper" -> OPTIMIZER_FILE.matcher(file).find() ? Line.Work.UPDATE : Line.Work.OTHER;
            default -> SETUP.contains(function) ? Line.Work.SETUP : Line.Work.OTHER;
        };
        return new Frame(file, Math.clamp(line, 0, Integer.MAX_VALUE), function, kind, work);
    }

    /** Such as {@code model.py:12}. */
    String label() {
        return file.substring(Math.max(file.lastIndexOf('/'), file.lastIndexOf('\\')) + 1) + ":" + line;
    }

    /** Such as {@code torch.nn.functional.relu}. */
    String qualified() {
        return file.isEmpty()
                ? function
                : PACKAGE_ROOT.matcher(file.replace('\\', '/')).replaceAll("").replace('/', '.') + "." + function;
    }
}
