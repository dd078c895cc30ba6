package dev.tensorrepl.nn;

import static dev.tensorrepl.tensor.core.TensorImpl.unwrap;
import static java.util.stream.Collectors.toSet;

import dev.tensorrepl.nn.ops.Bridge;
import dev.tensorrepl.tensor.Tensor;
import dev.tensorrepl.tensor.core.Autograd;
import dev.tensorrepl.tensor.core.OpScope;
import dev.tensorrepl.tensor.core.TensorImpl;
import dev.tensorrepl.tensor.core.Transfers;
import dev.tensorrepl.tensor.counting.CountedFields;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Gives layers other tensors in place of theirs. All are made before any field is written, so a failure changes nothing. */
final class Conversion {
    private record Write(Layer layer, Field field, Object value) {}

    private final Function<Tensor, TensorImpl> conversion;

    /** The key is {@link TensorImpl#identity}, so that tied tensors stay tied. */
    private final Map<Object, Tensor> converted = new HashMap<>();

    private final List<TensorImpl> replaced = new ArrayList<>();

    /** @param conversion returns a tensor on the same buffer for one that is to stay */
    private Conversion(Function<Tensor, TensorImpl> conversion) {
        this.conversion = conversion;
    }

    static void apply(String op, List<Layer> layers, Function<Tensor, TensorImpl> conversion) {
        Conversion all = new Conversion(conversion);
        IdentityHashMap<Object, Object> copies = new IdentityHashMap<>();
        List<Write> writes = new ArrayList<>();
        for (Layer layer : layers) {
            for (Field field : Member.fields(layer)) {
                // Layers that share an array must go on sharing it, so a copy will do only for an empty one.
                boolean isEmpty = Member.read(field, layer) instanceof Object[] array
                        && Containers.contents(array).findAny().isEmpty();
                Object old = CountedFields.read(field, layer, isEmpty);
                try {
                    Object fresh = Containers.withTensors(old, all::convert, copies);
                    if (fresh != null && !isSame(old, fresh)) {
                        writes.add(new Write(layer, field, field.getType().cast(fresh)));
                    }
                } catch (ReflectiveOperationException | ClassCastException | ArrayStoreException e) {
                    throw new IllegalArgumentException(
                            op + ": cannot copy the " + field.getType().getSimpleName() + " in " + layer.name() + "."
                                    + field.getName()
                                    + ", so nothing is changed; keep its tensors in an array, a List or a Map",
                            e);
                }
            }
        }
        all.refuseCutTies(op, layers);
        writes.forEach(write -> CountedFields.write(write.field, write.layer, write.value));
        for (TensorImpl old : all.replaced) {
            old.autograd.replaced = true;
            // With it, an older optimizer would go on stepping a tensor that the model no longer has.
            Autograd.dropGrad(old);
        }
    }

    /** A view of a parameter, or a lambda that has captured one, would go on with values that are never trained. */
    private void refuseCutTies(String op, List<Layer> layers) {
        Set<Object> parameters = replaced.stream()
                .filter(old -> old.isParameter)
                .map(old -> old.autograd)
                .collect(toSet());
        for (Layer layer : layers) {
            for (Member member : Member.of(layer)) {
                boolean isReplaced = member.value() instanceof Tensor tensor && Layer.isParameter(tensor);
                if (!isReplaced
                        && member.leadsTo(part ->
                                part instanceof Tensor tensor && parameters.contains(unwrap(tensor).autograd))) {
                    throw new IllegalStateException(
                            op + ": " + layer.name() + member.step()
                                    + " would no longer be tied to its parameter, so nothing is changed; read the parameter's field in forward instead");
                }
            }
        }
    }

    private Tensor convert(Tensor tensor) {
        TensorImpl old = unwrap(tensor);
        return converted.computeIfAbsent(
                old.identity(),
                _ -> OpScope.call(() -> {
                    TensorImpl copy = conversion.apply(tensor);
                    if (copy.buffer.equals(old.buffer)) {
                        return tensor;
                    }
                    boolean collects = Autograd.leaf(old) != null;
                    Autograd.setRequired(copy, collects).buffer.setRole(old.buffer.role());
                    copy.isParameter = old.isParameter;
                    TensorImpl grad = collects ? Autograd.grad(old) : null;
                    if (grad != null && grad.device.hasElements() == copy.device.hasElements()) {
                        Autograd.setGrad(
                                copy,
                                Transfers.to("to", grad.detach(), copy.device).to(copy.dtype));
                    }
                    replaced.add(old);
                    return Bridge.escaped(copy);
                }));
    }

    @SuppressWarnings("ReferenceEquality") // Equal lists may have different tensors.
    private static boolean isSame(@Nullable Object a, Object b) {
        return a == b;
    }
}
