package dev.tensorrepl.nn;

import static dev.tensorrepl.tensor.core.TensorImpl.unwrap;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import dev.tensorrepl.common.PlainText;
import dev.tensorrepl.memory.Buffer;
import dev.tensorrepl.memory.context.Role;
import dev.tensorrepl.nn.ops.Bridge;
import dev.tensorrepl.nn.ops.Convolution;
import dev.tensorrepl.tensor.DType;
import dev.tensorrepl.tensor.Device;
import dev.tensorrepl.tensor.Tensor;
import dev.tensorrepl.tensor.Tensors;
import dev.tensorrepl.tensor.backend.ScalarType;
import dev.tensorrepl.tensor.convert.StateDicts;
import dev.tensorrepl.tensor.core.Activity;
import dev.tensorrepl.tensor.core.Autograd;
import dev.tensorrepl.tensor.core.Backends;
import dev.tensorrepl.tensor.core.Copies;
import dev.tensorrepl.tensor.core.Layout;
import dev.tensorrepl.tensor.core.OpScope;
import dev.tensorrepl.tensor.core.TensorImpl;
import dev.tensorrepl.tensor.core.Transfers;
import dev.tensorrepl.tensor.counting.Calls;
import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A part of a model, as PyTorch's {@code nn.Module}. Its layers and tensors are found from its fields, also inside arrays,
 * lists, maps and records. A {@code transient} field is left out of the parameters and the state.
 *
 * {@snippet :
 * class Net extends Layer {
 *     Linear hidden = new Linear(784, 128), out = new Linear(128, 10);
 *     public Tensor forward(Tensor x) { return out.forward(hidden.forward(x).relu()); }
 * }
 * }
 */
public abstract class Layer extends Activity.Part {
    static final String FORWARD =
            "forward" + MethodType.methodType(Tensor.class, Tensor.class).descriptorString();

    /** Marks the parameters of layers, whose place in a model is not known when they are made. */
    private static final Role PARAMETER = new Role(Role.Kind.PARAMETERS, new Role.Layer(null, ""));

    private static final Set<Class<?>> DECLARED = ConcurrentHashMap.newKeySet();

    private boolean training = true;

    /** The role of its activations when it is called as a whole model. */
    private final Role own = new Role(Role.Kind.ACTIVATIONS, new Role.Layer(null, name()));

    /** The role that its activations had when another layer last called it. */
    private volatile Role inner = own;

    static {
        Calls.declare(Layer.class.getClassLoader(), Layer.class.getName(), Map.of());
    }

    /** Only subclasses call this. */
    protected Layer() {
        Class<?> type = getClass();
        // Woven code then knows that it may lend its tensors to ours.
        if (isBuiltIn() && !DECLARED.contains(type)) {
            Map<String, Integer> modes = new HashMap<>();
            for (Method method : type.getDeclaredMethods()) {
                if (method.getName().equals("forward")) {
                    modes.put(Calls.signature(method), Calls.HANDS_OVER);
                }
            }
            Calls.declare(type.getClassLoader(), type.getName(), modes);
            DECLARED.add(type);
        }
    }

    /** Computes the layer's result. Yours may have other parameters instead. */
    public Tensor forward(Tensor x) {
        throw new UnsupportedOperationException(name() + " has no public Tensor forward(Tensor)");
    }

    /** The tensors that collect a gradient, or did before they were frozen. Each comes once, in PyTorch's order. */
    public final List<Tensor> parameters() {
        Set<Object> seen = new HashSet<>();
        List<Member> tensors = tensors();
        List<Tensor> parameters = tensors.stream()
                .map(member -> (Tensor) member.value())
                .filter(tensor -> isParameter(tensor) && seen.add(unwrap(tensor).identity()))
                .collect(Collectors.toCollection(ArrayList::new));
        tensors.forEach(member -> refuseUntrainable(member, parameters));
        return parameters;
    }

    /** Returns all tensors by PyTorch's keys, for {@code saveAll}. They are not copied. */
    public final Map<String, Tensor> stateDict() {
        Map<String, Tensor> dict = byKey();
        dict.replaceAll((_, tensor) -> tensor.detach());
        return dict;
    }

    /**
     * Copies tensors in, from any device and dtype. A layer on {@code meta} takes them instead, so make the optimizer
     * afterwards. If any key is missing, unexpected or misshapen, it lists all and changes nothing.
     */
    public final void loadStateDict(Map<String, Tensor> dict) {
        Map<String, Tensor> targets = byKey();
        Map<String, long[]> shapes = new LinkedHashMap<>();
        targets.forEach((key, tensor) -> shapes.put(key, tensor.shape()));
        boolean needsValues = targets.values().stream()
                .anyMatch(tensor -> unwrap(tensor).device.hasElements());
        StateDicts.check(name(), shapes, dict, needsValues);
        Map<Object, TensorImpl> taken = new HashMap<>();
        targets.forEach((key, tensor) -> {
            TensorImpl given = unwrap(requireNonNull(dict.get(key)));
            if (unwrap(tensor).device.hasElements()) {
                OpScope.run(() ->
                        Copies.requireWritable("loadStateDict", unwrap(tensor).detach()));
            } else if (given.device.hasElements()) {
                taken.put(unwrap(tensor).identity(), given);
            }
        });
        if (!taken.isEmpty()) {
            take(taken);
        }
        targets.forEach((key, tensor) -> {
            if (unwrap(tensor).device.hasElements()) {
                OpScope.run(() -> Copies.assign(
                        "loadStateDict",
                        unwrap(requireNonNull(dict.get(key))).detach(),
                        unwrap(tensor).detach()));
            }
        });
    }

    /** A tensor is copied only if it has another dtype, or could not be trained apart from the others. */
    private void take(Map<Object, TensorImpl> given) {
        Set<Buffer> used = new HashSet<>();
        Conversion.apply("loadStateDict", all(), tensor -> {
            TensorImpl old = unwrap(tensor);
            TensorImpl values = given.getOrDefault(old.identity(), old).detach().to(old.dtype);
            return values.buffer.equals(old.buffer)
                    ? values
                    : used.add(values.buffer) ? values.contiguous() : values.copy();
        });
    }

    /** Drops every parameter's gradient. */
    public final void zeroGrad() {
        parameters().forEach(Tensor::zeroGrad);
    }

    /** Turns dropout on and has batch norms learn, as at first. Returns this layer. */
    public final Layer train() {
        return setTraining(true);
    }

    /**
     * Turns dropout off, and has batch norms use their running statistics. Gradients are still recorded, unless it runs in
     * {@code noGrad}. Returns this layer.
     */
    public final Layer eval() {
        return setTraining(false);
    }

    /** Returns false after {@link #eval}. */
    public final boolean isTraining() {
        return training;
    }

    /**
     * Has this layer's {@code forward} go through {@code checkpoint}, or no longer. It then keeps only its input for the
     * backward pass, which runs it again. Returns this layer.
     */
    public Layer checkpointing(boolean on) {
        if (on && !isBuiltIn()) {
            Checkpointing.requireWovenForward(this);
        }
        Activity.setCheckpointer(this, on ? Checkpointing::run : null);
        return this;
    }

    /** The layers inside this one at a path as reports write it, where {@code *} is any number: {@code blocks[*].attention}. */
    public List<Layer> layersAt(String path) {
        String pattern = "\\.?" + Pattern.quote(path).replace("*", "\\E\\d+\\Q");
        List<Layer> found = layers().stream()
                .filter(member -> member.step().matches(pattern))
                .map(member -> (Layer) member.value())
                .toList();
        if (found.isEmpty()) {
            throw new IllegalArgumentException("layersAt: " + name() + " has no layer at " + PlainText.quoted(path)
                    + "; println lists its layers");
        }
        return found;
    }

    /** Replaces each tensor by a copy on a device, so make the optimizer afterwards. Returns this layer. */
    public final Layer to(Device device) {
        return convert(tensor -> Transfers.to("to", tensor, Backends.named(device.toString())));
    }

    /** Replaces each tensor of floats by a copy in another dtype, so make the optimizer afterwards. Returns this layer. */
    public final Layer to(DType dtype) {
        if (!dtype.isFloatingPoint()) {
            throw new IllegalArgumentException("to: a layer needs floats, not " + dtype);
        }
        return convert(tensor -> tensor.dtype.isFloatingPoint() ? tensor.to(ScalarType.valueOf(dtype.name())) : tensor);
    }

    /** Lists its layers, one to a line. */
    @Override
    public String toString() {
        return layers().stream()
                .skip(1)
                .map(member ->
                        "\n  " + member.step().replaceFirst("^\\.", "") + ": " + ((Layer) member.value()).title())
                .collect(joining("", title(), ""));
    }

    @Override
    protected final Role roleIn(Activity caller) {
        for (Activity outer = caller; outer != null; outer = outer.outer()) {
            if (outer.part() instanceof Layer parent) {
                Role.Layer place = requireNonNull(outer.role().layer());
                if (parent.own.equals(own)) {
                    return outer.role();
                }
                Role known = inner;
                if (!place.equals(requireNonNull(known.layer()).parent)) {
                    String step = parent.layers().stream()
                            .filter(member -> ((Layer) member.value()).own.equals(own))
                            .map(Member::step)
                            .findFirst()
                            .orElse(" -> " + name());
                    inner = known = new Role(Role.Kind.ACTIVATIONS, new Role.Layer(place, step));
                }
                return known;
            }
        }
        return own;
    }

    /** Runs the forward pass of a built-in layer, which its errors then name. */
    final Tensor pass(Tensor x, UnaryOperator<TensorImpl> body) {
        return Bridge.op(() -> {
            boolean checkpointed = Activity.isCheckpointed(this);
            return within(() -> checkpointed ? Checkpointing.run(body, unwrap(x)) : body.apply(unwrap(x)));
        });
    }

    final <T> T within(Supplier<T> body) {
        Activity.enter(this);
        Role.Layer place = requireNonNull(OpScope.current().activity.role().layer());
        try {
            T result = body.get();
            if (result instanceof TensorImpl tensor) {
                Activity.noteOutput(place, tensor);
            }
            return result;
        } catch (IllegalArgumentException | IndexOutOfBoundsException e) {
            if (this instanceof Sequential) {
                throw e;
            }
            String message = (place.parent == null ? "" : place.model().step + place.path() + ", ") + title() + ": "
                    + String.valueOf(e.getMessage()).replaceFirst("^\\w+: ", "");
            throw e instanceof IllegalArgumentException
                    ? new IllegalArgumentException(message)
                    : new IndexOutOfBoundsException(message);
        } finally {
            Activity.leave(null);
        }
    }

    /** Returns the name, to which a built-in layer adds its sizes. */
    String title() {
        return name();
    }

    /** The built-in layers' fields have Java's spelling of PyTorch's names. */
    String keyOf(String field) {
        return isBuiltIn() ? field.replaceAll("[A-Z]", "_$0").toLowerCase(Locale.ROOT) : field;
    }

    /** A built-in layer overrides this where PyTorch numbers its members in another way. */
    String keyOf(Member member) {
        return member.key();
    }

    /** Returns a parameter that is uniform from {@code -bound} to {@code bound}. */
    static Tensor uniform(double bound, long... shape) {
        return parameter(Tensors.rand(shape).mul_(2 * bound).sub_(bound));
    }

    /** Returns the first weight of a convolution. */
    final Tensor kernel(long in, long out, long size, Convolution.Options options) {
        long groups = positive("groups", options.groups());
        if (positive("input channels", in) % groups != 0 || positive("output channels", out) % groups != 0) {
            throw new IllegalArgumentException(
                    name() + ": " + in + " and " + out + " channels cannot both be split into " + groups + " groups");
        }
        long[] shape = Arrays.copyOf(new long[] {out, in / groups, size, size}, 2 + options.dims());
        return uniform(boundOf(shape), shape);
    }

    /** Returns the bound of a weight's first values, which depends on how many inputs each output has. */
    static double boundOf(long[] weight) {
        return 1 / Math.sqrt((double) Layout.count(weight) / (double) weight[0]);
    }

    static Tensor parameter(Tensor values) {
        unwrap(values.requiresGrad_()).buffer.setRole(PARAMETER);
        return values;
    }

    final long positive(String what, long size) {
        if (size < 1) {
            throw new IllegalArgumentException(name() + ": the " + what + " must be 1 or more, not " + size);
        }
        return size;
    }

    static boolean isParameter(Tensor tensor) {
        return tensor.requiresGrad() ? Autograd.leaf(unwrap(tensor)) != null : unwrap(tensor).isParameter;
    }

    final String name() {
        return getClass().isAnonymousClass() ? "Layer" : getClass().getSimpleName();
    }

    private boolean isBuiltIn() {
        return getClass().getPackageName().equals(Layer.class.getPackageName());
    }

    /** Returns the tensors of this layer and of all inside it, with their whole keys. */
    private List<Member> tensors() {
        List<Member> tensors = new ArrayList<>();
        List<Member> others = new ArrayList<>();
        Set<Object> found = new HashSet<>();
        for (Member owner : layers()) {
            Layer layer = (Layer) owner.value();
            found.add(layer.own);
            for (Member member : Member.of(layer)) {
                if (member.value() instanceof Tensor tensor) {
                    tensors.add(new Member(owner.key() + layer.keyOf(member), owner.step() + member.step(), tensor));
                    found.add(unwrap(tensor).identity());
                } else if (!(member.value() instanceof Layer)) {
                    others.add(new Member(member.key(), owner.step() + member.step(), member.value()));
                }
            }
        }
        for (Member other : others) {
            if (other.leadsTo(part -> part instanceof Layer layer
                    ? !found.contains(layer.own)
                    : isParameter((Tensor) part)
                            && !found.contains(unwrap((Tensor) part).identity()))) {
                throw new IllegalStateException(
                        name() + other.step()
                                + " has layers or parameters that would be neither trained nor saved. Keep them in a field, an array, a List, a Map, a record or a Layer, or make the field transient");
            }
        }
        return tensors;
    }

    /** A weight such as {@code randn(3).requiresGrad_().mul(.02)} is computed from a tensor that no optimizer will get. */
    private void refuseUntrainable(Member member, List<Tensor> parameters) {
        Tensor tensor = (Tensor) member.value();
        if (tensor.requiresGrad()
                && !isParameter(tensor)
                && unwrap(tensor).buffer.role().layer() == null
                && Autograd.comesOnlyFromOthers(
                        unwrap(tensor),
                        parameters.stream()
                                .flatMap(each -> Stream.ofNullable(Autograd.leaf(unwrap(each))))
                                .collect(toSet()))) {
            throw new IllegalStateException(name() + member.step()
                    + " would never be trained, since it was computed from a tensor that needs a gradient."
                    + " Make requiresGrad_() the last call on it, or else detach() it");
        }
    }

    private Map<String, Tensor> byKey() {
        Map<String, Tensor> tensors = new LinkedHashMap<>();
        for (Member member : tensors()) {
            Tensor other = tensors.put(member.key(), (Tensor) member.value());
            if (other != null && !other.equals(member.value())) {
                throw new IllegalStateException(name() + " has two tensors with the key " + PlainText.line(member.key())
                        + "; rename one's field");
            }
        }
        return tensors;
    }

    private List<Layer> all() {
        return layers().stream().map(member -> (Layer) member.value()).toList();
    }

    /** This one and all inside it, each before its own. Their keys end in a dot. */
    private List<Member> layers() {
        List<Member> layers = new ArrayList<>();
        addTo(layers, "", "", Collections.newSetFromMap(new IdentityHashMap<>()));
        return layers;
    }

    private void addTo(List<Member> layers, String key, String step, Set<Layer> above) {
        if (above.add(this)) {
            layers.add(new Member(key, step, this));
            for (Member member : Member.of(this)) {
                if (member.value() instanceof Layer layer) {
                    layer.addTo(layers, key + member.key() + ".", step + member.step(), above);
                }
            }
            above.remove(this);
        }
    }

    private Layer setTraining(boolean on) {
        // It refuses a model in which some layer would stay in the other mode.
        var _ = tensors();
        all().forEach(layer -> layer.training = on);
        return this;
    }

    private Layer convert(UnaryOperator<TensorImpl> conversion) {
        // It refuses a model of which some part would be left as it is.
        var _ = tensors();
        Conversion.apply("to", all(), tensor -> conversion.apply(unwrap(tensor).detach()));
        return this;
    }
}
