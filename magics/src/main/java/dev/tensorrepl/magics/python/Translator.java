package dev.tensorrepl.magics.python;

import static dev.tensorrepl.magics.python.TypeLookup.require;

import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** Picks the Java for each part of a statement. Tensors are PyTorch's, unless the statement has signs of NumPy. */
record Translator(TypeLookup scope, boolean numPy) {
    Translation operator(String name, List<Translation> operands) {
        String kinds = Translation.join(operands, Translation::kind);
        // No long holds a large power, NumPy multiplies matrices of mixed dtypes, and Java reads --n as a decrement.
        String first = operands.getFirst().java();
        String last = operands.getLast().java();
        boolean power = name.equals("**") && kinds.matches("(digits|minus), digits");
        require(!power || Math.abs(Math.pow(Double.parseDouble(first), Double.parseDouble(last))) < 0x1p63);
        require(!(numPy && name.equals("@")) && !(operands.size() == 1 && first.startsWith("-")));
        return scope.first(Rules.forms("op", name, kinds, operands));
    }

    Translation attribute(Translation target, String name) {
        if (target.kind().equals("Tensor")) {
            require(name.matches("shape|size|ndim|T|dtype|device|grad|requires_grad"));
            return scope.first(target.java() + "." + Rules.name(name.replace("size", "numel")) + "()");
        }
        String constant = name.matches("(b?float|u?int)\\d+") ? name.toUpperCase(Locale.ROOT) : Rules.name(name);
        boolean known = target.java().matches("np|torch|math") && constant.matches("[A-Z].+");
        return scope.orName(known ? constant : target.java() + "." + name);
    }

    /** The name is empty if the target itself is called. */
    Translation call(Translation target, String name, List<Translation> arguments) {
        String library = name.isEmpty() ? "py" : target.java();
        String list = "(" + Translation.join(arguments, Translation::value) + ")";
        if (target.kind().equals("Tensor") && !name.matches("get|.*\\p{Lu}.*")) {
            require(!(numPy && name.matches("std|var|transpose")));
            library = list.contains("axis:") || (numPy && name.equals("mean")) ? "np" : "torch";
            arguments.addFirst(target);
        } else if (!target.type().equals("name") || !library.matches("py|np.*|torch|F|plt|math")) {
            // Java's strings and lists have these methods too, with another meaning.
            require(!name.matches("split|join|format|remove|pop"));
            String ours = name.isEmpty() ? "forward" : Rules.name(name.replaceFirst("^append$", "add"));
            return scope.first(target.java() + "." + name + list, target.java() + "." + ours + list);
        }
        String end = arguments.removeIf(each -> each.java().equals("requires_grad:true")) ? ".requiresGrad_()" : "";
        String kinds = Translation.join(arguments, Translation::kind);
        String to = kinds.endsWith("=DType") ? ".to(" + arguments.removeLast().bare() + ")" : "";
        String[] forms = Rules.forms(library, name.isEmpty() ? target.java() : name, kinds, arguments);
        boolean unlisted = forms.length == 0 && name.isEmpty();
        return scope.first(unlisted ? target.java() + list : scope.first(forms).java() + to + end);
    }

    Translation get(Translation target, List<Translation> indices) {
        List<Translation> operands =
                Stream.concat(Stream.of(target), indices.stream()).toList();
        if (target.kind().equals("shape")) {
            return scope.first(target.java().replaceFirst("shape..$", "size(")
                    + Translation.join(indices, Translation::bare) + ")");
        } else if (Translation.join(operands, Translation::kind).matches("Tensor,.*(slice|name).*")) {
            return scope.first(target.java() + ".get(" + text(indices) + ")");
        }
        return operator("[]", operands);
    }

    Translation set(Translation target, List<Translation> indices, String operator, Translation value) {
        Translation written = operator.equals("=") ? value : assign(get(target, indices), operator, value);
        return scope.first(target.java() + ".set(" + text(indices) + ", " + written.value() + ")");
    }

    Translation assign(Translation target, String operator, Translation operand) {
        if (!operator.equals("=")) {
            return target.kind().equals("Tensor")
                    ? operator(operator, List.of(target, operand))
                    : assign(target, "=", operator(operator.replace("=", ""), List.of(target, operand)));
        }
        String java = target.java() + " = " + operand.value().replaceFirst("^None$", "null");
        // Python lets a name change its type, which takes a new declaration here.
        boolean fits = target.kind().equals("real") == operand.kind().equals("real");
        if (fits && scope.find(java).isPresent()) {
            return scope.first(java);
        }
        require(target.java().matches("[\\p{L}\\w]+") && scope.compiles("var $ = " + operand.java()));
        return new Translation("var " + java, "declaration", List.of());
    }

    /** A mask as it is, and other indices as one string. */
    private static String text(List<Translation> indices) {
        boolean mask = Translation.join(indices, Translation::kind).equals("Tensor");
        return mask
                ? indices.get(0).java()
                : ('"' + Translation.join(indices, Translator::text) + '"').replace(" + \"\"", "");
    }

    private static String text(Translation index) {
        boolean variable = index.kind().matches("int|long");
        require(variable || index.value().matches("-?\\d*|\\.{3}|None|:"));
        Stream<String> bounds = index.items().stream().map(bound -> bound.java().equals("None") ? "" : text(bound));
        String single = variable ? "\" + (" + index.value() + ") + \"" : index.value();
        return index.type().equals("slice") ? String.join(":", bounds.toList()) : single;
    }
}
