package dev.tensorrepl.tensor;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.memory.Buffer;
import dev.tensorrepl.tensor.backend.Backend;
import dev.tensorrepl.tensor.backend.Operand;
import java.util.Collections;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An n-dimensional array on a device, with PyTorch's semantics. Views share a buffer; the buffer is freed by itself
 * once no tensor on it is reachable, so {@link #close} is never needed.
 *
 * <p>Tensors may be read from many threads. Methods that end in {@code _}, and {@code set}, write in place.
 */
public final class Tensor implements AutoCloseable, Term {
    final Buffer buffer;
    final Layout layout;
    final DType dtype;
    private final Device device;
    Lineage lineage;

    /** Whether no other tensor has ever been on the buffer. */
    boolean alone;

    /** The only thread that has seen this in a variable of the REPL, if any. See {@link ReplSupport}. */
    volatile long owner;

    /** Where the elements are in the lineage's whole. Mostly the very same object as the layout. */
    Layout place;

    private Tensor(Buffer buffer, Layout layout, DType dtype, Device device, Lineage lineage, Layout place) {
        this.lineage = lineage;
        this.place = place;
        this.buffer = buffer;
        this.layout = layout;
        this.dtype = dtype;
        this.device = device;
    }

    /** The size of each dimension. */
    public long[] shape() {
        return layout.shape.clone();
    }

    /** The size of one dimension. */
    public long size(int dim) {
        return layout.shape[Layout.dimension("size", dim, Views.requireDimensions("size", this, 1))];
    }

    /** The number of dimensions. */
    public int dim() {
        return layout.rank();
    }

    /** The type of the elements. */
    public DType dtype() {
        return dtype;
    }

    /** Where the elements are. */
    public Device device() {
        return device;
    }

    /** The number of elements. */
    public long numel() {
        return layout.count;
    }

    /** The bytes in this tensor's own elements. A view's buffer may be larger. */
    public long nbytes() {
        return layout.count * dtype.itemSize();
    }

    /** The address of the first element. It takes no lock: see {@link #lock}. */
    public long pointer() {
        return open("pointer").address();
    }

    /** The value of a tensor that has one element. */
    public double item() {
        return JavaArrays.item(this);
    }

    /** All elements as doubles, in row-major order. */
    public double[] toDoubleArray() {
        return JavaArrays.toArray("toDoubleArray", this, DType.FLOAT64, double[]::new);
    }

    /** All elements as floats, in row-major order. */
    public float[] toFloatArray() {
        return JavaArrays.toArray("toFloatArray", this, DType.FLOAT32, float[]::new);
    }

    /** All elements as longs, in row-major order. */
    public long[] toLongArray() {
        return JavaArrays.toArray("toLongArray", this, DType.INT64, long[]::new);
    }

    /** A view chosen with NumPy's syntax, such as {@code "1:3, ::2, -1"} or {@code "..., None"}. */
    public Tensor get(String index) {
        return Indexing.select("get", this, index);
    }

    /** A view with one position picked in each of the leading dimensions. Negative ones count from the end. */
    public Tensor get(long... indices) {
        return Indexing.select("get", this, indices);
    }

    /** A copy of what masks and index tensors pick in the leading dimensions, as {@code x[mask]} and {@code x[i, j]} do. */
    public Tensor get(Tensor index, Tensor... more) {
        return Selection.get(
                this, Stream.concat(Stream.of(index), Stream.of(more)).toList());
    }

    /** Writes a number to every element that {@code get(index)} views. */
    public void set(String index, long value) {
        Copies.assign("set", Literal.of(value), Indexing.select("set", this, index));
    }

    /** Writes a number to every element that {@code get(index)} views. */
    public void set(String index, double value) {
        Copies.assign("set", Literal.of(value), Indexing.select("set", this, index));
    }

    /** Writes values, broadcast and converted, to the elements that {@code get(index)} views. */
    public void set(String index, Tensor values) {
        Copies.assign("set", values, Indexing.select("set", this, index));
    }

    /** Writes a number to the elements that a mask or an index tensor picks. */
    public void set(Tensor index, Number value) {
        Selection.set(this, index, value);
    }

    /** Writes values, broadcast and converted, to the elements that a mask or an index tensor picks. */
    public void set(Tensor index, Tensor values) {
        set(Collections.singletonList(index), values);
    }

    /** Writes values, broadcast and converted, to the elements that several masks or index tensors pick. */
    public void set(List<Tensor> indices, Tensor values) {
        Selection.set(this, indices, values);
    }

    /** Writes values, broadcast and converted, to all elements, and returns this tensor. */
    public Tensor copy_(Tensor values) {
        return Copies.assign("copy_", values, this);
    }

    /** Writes 0 to every element, and returns this tensor. */
    public Tensor zero_() {
        return Copies.assign("zero_", Literal.of(0), this);
    }

    /** Writes a number to every element, and returns this tensor. */
    public Tensor fill_(long value) {
        return Copies.assign("fill_", Literal.of(value), this);
    }

    /** Writes a number to every element, and returns this tensor. */
    public Tensor fill_(double value) {
        return Copies.assign("fill_", Literal.of(value), this);
    }

    /** The same elements in another shape, of which one size may be -1. A view where possible, or else a copy. */
    public Tensor reshape(long... shape) {
        return Reshaping.reshape("reshape", this, shape, true);
    }

    /** Like {@code reshape}, but always a view. Throws where that would take a copy. */
    public Tensor view(long... shape) {
        return Reshaping.reshape("view", this, shape, false);
    }

    /** All elements as a vector. A view where possible, or else a copy. */
    public Tensor flatten() {
        return flatten(0);
    }

    /** With the dimensions from this one on as one. */
    public Tensor flatten(int from) {
        return flatten(from, -1);
    }

    /** With these two dimensions and those between them as one. */
    public Tensor flatten(int from, int to) {
        return Reshaping.flatten(this, from, to);
    }

    /** A view with two dimensions swapped. */
    public Tensor transpose(int first, int second) {
        return Views.transpose(this, first, second);
    }

    /** A view of a matrix with rows and columns swapped. */
    public Tensor t() {
        return Views.transposeMatrix(this);
    }

    /** A view with the last two dimensions swapped. */
    public Tensor mT() {
        return transpose(Views.requireDimensions("mT", this, 2) - 2, -1);
    }

    /** A view with the dimensions in this order. */
    public Tensor permute(int... dims) {
        return Views.permute(this, dims);
    }

    /** A view with one dimension moved to another place. */
    public Tensor moveDim(int from, int to) {
        return Views.moveDim(this, from, to);
    }

    /** A view without those of these dimensions that have size 1, or without all that do if none is given. */
    public Tensor squeeze(int... dims) {
        return Views.squeeze(this, dims);
    }

    /** A view with a new dimension of size 1 at this place. */
    public Tensor unsqueeze(int dim) {
        return Views.unsqueeze(this, dim);
    }

    /** A view that is broadcast to a shape, in which -1 keeps a size. It takes no memory. */
    public Tensor expand(long... shape) {
        return Views.expand(this, shape);
    }

    /** A view of a stretch of one dimension. */
    public Tensor narrow(int dim, long start, long length) {
        return Views.narrow(this, dim, start, length);
    }

    /** A view with one position picked in one dimension. */
    public Tensor select(int dim, long index) {
        return Views.select(this, dim, index);
    }

    /** A view of the diagonal of the last two dimensions. */
    public Tensor diagonal() {
        return diagonal(0);
    }

    /** A view of the diagonal that is this far above the main one, in the last two dimensions. */
    public Tensor diagonal(long offset) {
        return Views.diagonal(this, offset);
    }

    /** Views of this size along the first dimension. The last may be smaller. */
    public List<Tensor> split(long size) {
        return split(size, 0);
    }

    /** Views of this size along a dimension. The last may be smaller. */
    public List<Tensor> split(long size, int dim) {
        return Joining.split(this, size, dim);
    }

    /** Views of these sizes along a dimension. */
    public List<Tensor> split(long[] sizes, int dim) {
        return Joining.split(this, sizes, dim);
    }

    /** At most this many views along a dimension, of one size but for the last. */
    public List<Tensor> chunk(int count, int dim) {
        return Joining.chunk(this, count, dim);
    }

    /** A view for each position in a dimension. */
    public List<Tensor> unbind(int dim) {
        return Joining.unbind(this, dim);
    }

    /** A copy in reverse order along these dimensions, or along all if none is given. */
    public Tensor flip(int... dims) {
        return Rearranging.flip(this, dims);
    }

    /** A copy with elements moved on along a dimension. The last ones come round to the start. */
    public Tensor roll(long shift, int dim) {
        return Rearranging.roll(this, shift, dim);
    }

    /** The whole tensor, this many times along each dimension. PyTorch also calls it {@code repeat}. */
    public Tensor tile(long... counts) {
        return Rearranging.tile(this, counts);
    }

    /** Each element this many times in a row, along a dimension. */
    public Tensor repeatInterleave(long count, int dim) {
        return Rearranging.repeatInterleave(this, count, dim);
    }

    /** A copy with 0 above the diagonal. */
    public Tensor tril() {
        return tril(0);
    }

    /** A copy with 0 above the diagonal that is this far above the main one. */
    public Tensor tril(long diagonal) {
        return Rearranging.triangle("tril", this, diagonal, true);
    }

    /** A copy with 0 below the diagonal. */
    public Tensor triu() {
        return triu(0);
    }

    /** A copy with 0 below the diagonal that is this far above the main one. */
    public Tensor triu(long diagonal) {
        return Rearranging.triangle("triu", this, diagonal, false);
    }

    /** The matrix that has this vector as its diagonal, or a copy of the diagonal of this matrix. */
    public Tensor diag() {
        return Rearranging.diag(this);
    }

    /** Whether the elements are in row-major order without gaps. */
    public boolean isContiguous() {
        return layout.isDense();
    }

    /** This tensor if its elements are in row-major order without gaps, or else such a copy. */
    public Tensor contiguous() {
        return open("contiguous").layout.isDense() ? this : copy();
    }

    /** This tensor if it has that dtype, or else a converted copy. Floats are cut toward zero. */
    public Tensor to(DType dtype) {
        return Elementwise.convert(this, requireNonNull(dtype, "to: the dtype is null"));
    }

    /** This tensor if it is on that device, or else a copy there. */
    public Tensor to(Device device) {
        return Transfers.to("to", this, requireNonNull(device, "to: the device is null"));
    }

    /** The elements in a new buffer of exactly their size. This is how a small view lets go of a large buffer. */
    public Tensor copy() {
        return Copies.convert("copy", this, dtype);
    }

    /** Another tensor on the same buffer, which needs no gradient and keeps no autograd graph alive. */
    public Tensor detach() {
        return open("detach").alias(layout);
    }

    /** Whether the shapes and all values are the same. NaN equals nothing. */
    public boolean equal(Tensor other) {
        return Closeness.equal(this, other);
    }

    /** Whether all elements are within {@code 1e-8 + 1e-5 * abs(other)} of the matching ones. */
    public boolean allClose(Tensor other) {
        return allClose(other, Closeness.RELATIVE, Closeness.ABSOLUTE);
    }

    /** Whether all elements are within {@code atol + rtol * abs(other)} of the matching ones. */
    public boolean allClose(Tensor other, double rtol, double atol) {
        return Closeness.allClose(this, other, rtol, atol);
    }

    /** Whether each element is within {@code 1e-8 + 1e-5 * abs(other)} of the matching one. */
    public Tensor isClose(Tensor other) {
        return isClose(other, Closeness.RELATIVE, Closeness.ABSOLUTE);
    }

    /** Whether each element is within {@code atol + rtol * abs(other)} of the matching one. */
    public Tensor isClose(Tensor other, double rtol, double atol) {
        return Closeness.isClose("isClose", this, other, rtol, atol);
    }

    /** The sum, element by element, with broadcasting. */
    public Tensor add(Tensor other) {
        return Elementwise.apply(Op.ADD, this, other);
    }

    /** The sum of each element and a whole number. */
    public Tensor add(long number) {
        return Elementwise.apply(Op.ADD, this, Literal.of(number));
    }

    /** The sum of each element and a number. Integers give FLOAT32. */
    public Tensor add(double number) {
        return Elementwise.apply(Op.ADD, this, Literal.of(number));
    }

    /** Adds a tensor in place, and returns this one. */
    public Tensor add_(Tensor other) {
        return Elementwise.applyInPlace(Op.ADD, this, other);
    }

    /** Adds a number in place, and returns this tensor. */
    public Tensor add_(long number) {
        return Elementwise.applyInPlace(Op.ADD, this, Literal.of(number));
    }

    /** Adds a number in place, and returns this tensor. */
    public Tensor add_(double number) {
        return Elementwise.applyInPlace(Op.ADD, this, Literal.of(number));
    }

    /** The difference, element by element, with broadcasting. */
    public Tensor sub(Tensor other) {
        return Elementwise.apply(Op.SUB, this, other);
    }

    /** The difference of each element and a whole number. */
    public Tensor sub(long number) {
        return Elementwise.apply(Op.SUB, this, Literal.of(number));
    }

    /** The difference of each element and a number. Integers give FLOAT32. */
    public Tensor sub(double number) {
        return Elementwise.apply(Op.SUB, this, Literal.of(number));
    }

    /** Subtracts a tensor in place, and returns this one. */
    public Tensor sub_(Tensor other) {
        return Elementwise.applyInPlace(Op.SUB, this, other);
    }

    /** Subtracts a number in place, and returns this tensor. */
    public Tensor sub_(long number) {
        return Elementwise.applyInPlace(Op.SUB, this, Literal.of(number));
    }

    /** Subtracts a number in place, and returns this tensor. */
    public Tensor sub_(double number) {
        return Elementwise.applyInPlace(Op.SUB, this, Literal.of(number));
    }

    /** The product, element by element, with broadcasting. */
    public Tensor mul(Tensor other) {
        return Elementwise.apply(Op.MUL, this, other);
    }

    /** The product of each element and a whole number. */
    public Tensor mul(long number) {
        return Elementwise.apply(Op.MUL, this, Literal.of(number));
    }

    /** The product of each element and a number. Integers give FLOAT32. */
    public Tensor mul(double number) {
        return Elementwise.apply(Op.MUL, this, Literal.of(number));
    }

    /** Multiplies by a tensor in place, and returns this one. */
    public Tensor mul_(Tensor other) {
        return Elementwise.applyInPlace(Op.MUL, this, other);
    }

    /** Multiplies by a number in place, and returns this tensor. */
    public Tensor mul_(long number) {
        return Elementwise.applyInPlace(Op.MUL, this, Literal.of(number));
    }

    /** Multiplies by a number in place, and returns this tensor. */
    public Tensor mul_(double number) {
        return Elementwise.applyInPlace(Op.MUL, this, Literal.of(number));
    }

    /** The quotient, element by element, with broadcasting. Integers give FLOAT32. */
    public Tensor div(Tensor other) {
        return Elementwise.apply(Op.DIV, this, other);
    }

    /** The quotient of each element and a whole number. Integers give FLOAT32. */
    public Tensor div(long number) {
        return Elementwise.apply(Op.DIV, this, Literal.of(number));
    }

    /** The quotient of each element and a number. Integers give FLOAT32. */
    public Tensor div(double number) {
        return Elementwise.apply(Op.DIV, this, Literal.of(number));
    }

    /** Divides by a tensor in place, and returns this one. */
    public Tensor div_(Tensor other) {
        return Elementwise.applyInPlace(Op.DIV, this, other);
    }

    /** Divides by a number in place, and returns this tensor. */
    public Tensor div_(long number) {
        return Elementwise.applyInPlace(Op.DIV, this, Literal.of(number));
    }

    /** Divides by a number in place, and returns this tensor. */
    public Tensor div_(double number) {
        return Elementwise.applyInPlace(Op.DIV, this, Literal.of(number));
    }

    /** Each element to the power of the matching one, with broadcasting. */
    public Tensor pow(Tensor exponents) {
        return Elementwise.apply(Op.POW, this, exponents);
    }

    /** Each element to a whole power. */
    public Tensor pow(long exponent) {
        return Elementwise.power(this, Literal.of(exponent));
    }

    /** Each element to a power. Integers give FLOAT32. */
    public Tensor pow(double exponent) {
        return Elementwise.power(this, Literal.of(exponent));
    }

    /** Each element negated. */
    public Tensor neg() {
        return Elementwise.apply(Op.NEG, this);
    }

    /** The absolute value of each element. */
    public Tensor abs() {
        return Elementwise.apply(Op.ABS, this);
    }

    /** Each element, or 0 where it is negative. */
    public Tensor relu() {
        return Elementwise.apply(Op.RELU, this);
    }

    /** The square root of each element. */
    public Tensor sqrt() {
        return Elementwise.apply(Op.SQRT, this);
    }

    /** e to the power of each element. */
    public Tensor exp() {
        return Elementwise.apply(Op.EXP, this);
    }

    /** The natural logarithm of each element. */
    public Tensor log() {
        return Elementwise.apply(Op.LOG, this);
    }

    /** The hyperbolic tangent of each element. */
    public Tensor tanh() {
        return Elementwise.apply(Op.TANH, this);
    }

    /** {@code 1 / (1 + exp(-x))} of each element. */
    public Tensor sigmoid() {
        return Elementwise.apply(Op.SIGMOID, this);
    }

    /** Each element divided by the matching element, rounded down. */
    public Tensor floorDiv(Tensor other) {
        return Elementwise.apply(Op.FLOOR_DIV, this, other);
    }

    /** Each element divided by a number, rounded down. */
    public Tensor floorDiv(Number number) {
        return Elementwise.withNumber(Op.FLOOR_DIV, this, number);
    }

    /** What is left of each element after {@code floorDiv} by the matching element. It has the divisor's sign. */
    public Tensor remainder(Tensor other) {
        return Elementwise.apply(Op.REMAINDER, this, other);
    }

    /** What is left of each element after {@code floorDiv} by a number. It has the divisor's sign. */
    public Tensor remainder(Number number) {
        return Elementwise.withNumber(Op.REMAINDER, this, number);
    }

    /** What is left of each element after division by the matching element, with the element's sign, as in Java. */
    public Tensor fmod(Tensor other) {
        return Elementwise.apply(Op.FMOD, this, other);
    }

    /** What is left of each element after division by a number, with the element's sign, as in Java. */
    public Tensor fmod(Number number) {
        return Elementwise.withNumber(Op.FMOD, this, number);
    }

    /** The larger of each element and the matching element. NaN wins. */
    public Tensor maximum(Tensor other) {
        return Elementwise.apply(Op.MAXIMUM, this, other);
    }

    /** The smaller of each element and the matching element. NaN wins. */
    public Tensor minimum(Tensor other) {
        return Elementwise.apply(Op.MINIMUM, this, other);
    }

    /** Each element, or the bound that it is beyond. */
    public Tensor clamp(Number min, Number max) {
        return Elementwise.apply(Op.CLAMP, this, Literal.of("clamp", min), Literal.of("clamp", max));
    }

    /** Moves each element within the bounds in place, and returns this tensor. */
    public Tensor clamp_(Number min, Number max) {
        return Elementwise.applyInPlace(Op.CLAMP, this, Literal.of("clamp_", min), Literal.of("clamp_", max));
    }

    /** Each element, or the bound where it is smaller. */
    public Tensor clampMin(Number min) {
        return Elementwise.withNumber(Op.CLAMP_MIN, this, min);
    }

    /** Each element, or the bound where it is larger. */
    public Tensor clampMax(Number max) {
        return Elementwise.withNumber(Op.CLAMP_MAX, this, max);
    }

    /** A copy with a number wherever the mask is true. */
    public Tensor maskedFill(Tensor mask, Number value) {
        return Elementwise.maskedFill("maskedFill", this, mask, value);
    }

    /** The angle of each point whose y is in this tensor and whose x is in the other. */
    public Tensor atan2(Tensor other) {
        return Elementwise.apply(Op.ATAN2, this, other);
    }

    /** {@code sqrt(x * x + y * y)} of each pair, without overflow. */
    public Tensor hypot(Tensor other) {
        return Elementwise.apply(Op.HYPOT, this, other);
    }

    /** {@code log(exp(x) + exp(y))} of each pair, without overflow. */
    public Tensor logAddExp(Tensor other) {
        return Elementwise.apply(Op.LOG_ADD_EXP, this, other);
    }

    /** Each element with the sign of the matching element. */
    public Tensor copySign(Tensor other) {
        return Elementwise.apply(Op.COPY_SIGN, this, other);
    }

    /** The float that follows each element, toward the matching element. */
    public Tensor nextAfter(Tensor other) {
        return Elementwise.apply(Op.NEXT_AFTER, this, other);
    }

    /** Each element times itself. */
    public Tensor square() {
        return Elementwise.apply(Op.SQUARE, this, Literal.of(2));
    }

    /** 1 over the square root of each element. */
    public Tensor rsqrt() {
        return Elementwise.apply(Op.RSQRT, this);
    }

    /** 1 over each element. */
    public Tensor reciprocal() {
        return Elementwise.apply(Op.RECIPROCAL, this);
    }

    /** -1, 0 or 1 for each element. NaN gives 0. */
    public Tensor sign() {
        return Elementwise.apply(Op.SIGN, this);
    }

    /** Each element rounded down. */
    public Tensor floor() {
        return Elementwise.apply(Op.FLOOR, this);
    }

    /** Each element rounded up. */
    public Tensor ceil() {
        return Elementwise.apply(Op.CEIL, this);
    }

    /** Each element rounded toward 0. */
    public Tensor trunc() {
        return Elementwise.apply(Op.TRUNC, this);
    }

    /** Each element rounded to the nearest whole number, with halves to the even one. */
    public Tensor round() {
        return Elementwise.apply(Op.ROUND, this);
    }

    /** {@code exp(x) - 1} of each element, accurate near 0. */
    public Tensor expm1() {
        return Elementwise.apply(Op.EXPM1, this);
    }

    /** {@code log(1 + x)} of each element, accurate near 0. */
    public Tensor log1p() {
        return Elementwise.apply(Op.LOG1P, this);
    }

    /** The logarithm of each element to base 2. */
    public Tensor log2() {
        return Elementwise.apply(Op.LOG2, this);
    }

    /** The logarithm of each element to base 10. */
    public Tensor log10() {
        return Elementwise.apply(Op.LOG10, this);
    }

    /** The sine of each element. */
    public Tensor sin() {
        return Elementwise.apply(Op.SIN, this);
    }

    /** The cosine of each element. */
    public Tensor cos() {
        return Elementwise.apply(Op.COS, this);
    }

    /** The tangent of each element. */
    public Tensor tan() {
        return Elementwise.apply(Op.TAN, this);
    }

    /** The arcsine of each element. */
    public Tensor asin() {
        return Elementwise.apply(Op.ASIN, this);
    }

    /** The arccosine of each element. */
    public Tensor acos() {
        return Elementwise.apply(Op.ACOS, this);
    }

    /** The arctangent of each element. */
    public Tensor atan() {
        return Elementwise.apply(Op.ATAN, this);
    }

    /** The hyperbolic sine of each element. */
    public Tensor sinh() {
        return Elementwise.apply(Op.SINH, this);
    }

    /** The hyperbolic cosine of each element. */
    public Tensor cosh() {
        return Elementwise.apply(Op.COSH, this);
    }

    /** The inverse hyperbolic sine of each element. */
    public Tensor asinh() {
        return Elementwise.apply(Op.ASINH, this);
    }

    /** The inverse hyperbolic cosine of each element. */
    public Tensor acosh() {
        return Elementwise.apply(Op.ACOSH, this);
    }

    /** The inverse hyperbolic tangent of each element. */
    public Tensor atanh() {
        return Elementwise.apply(Op.ATANH, this);
    }

    /** The error function of each element. */
    public Tensor erf() {
        return Elementwise.apply(Op.ERF, this);
    }

    /** Each element times the normal distribution function of it. */
    public Tensor gelu() {
        return Elementwise.apply(Op.GELU, this);
    }

    /** Each element times its sigmoid. */
    public Tensor silu() {
        return Elementwise.apply(Op.SILU, this);
    }

    /** Each element, times the slope where it is negative. */
    public Tensor leakyRelu(double slope) {
        return Elementwise.apply(Op.LEAKY_RELU, this, Literal.of(slope));
    }

    /** Writes 0 over the negative elements, and returns this tensor. */
    public Tensor relu_() {
        return Elementwise.applyInPlace(Op.RELU, this);
    }

    /** Whether each element equals the matching element. */
    public Tensor eq(Tensor other) {
        return Elementwise.apply(Op.EQ, this, other);
    }

    /** Whether each element equals a number. */
    public Tensor eq(Number number) {
        return Elementwise.withNumber(Op.EQ, this, number);
    }

    /** Whether each element differs from the matching element. */
    public Tensor ne(Tensor other) {
        return Elementwise.apply(Op.NE, this, other);
    }

    /** Whether each element differs from a number. */
    public Tensor ne(Number number) {
        return Elementwise.withNumber(Op.NE, this, number);
    }

    /** Whether each element is less than the matching element. */
    public Tensor lt(Tensor other) {
        return Elementwise.apply(Op.LT, this, other);
    }

    /** Whether each element is less than a number. */
    public Tensor lt(Number number) {
        return Elementwise.withNumber(Op.LT, this, number);
    }

    /** Whether each element is at most the matching element. */
    public Tensor le(Tensor other) {
        return Elementwise.apply(Op.LE, this, other);
    }

    /** Whether each element is at most a number. */
    public Tensor le(Number number) {
        return Elementwise.withNumber(Op.LE, this, number);
    }

    /** Whether each element is greater than the matching element. */
    public Tensor gt(Tensor other) {
        return Elementwise.apply(Op.GT, this, other);
    }

    /** Whether each element is greater than a number. */
    public Tensor gt(Number number) {
        return Elementwise.withNumber(Op.GT, this, number);
    }

    /** Whether each element is at least the matching element. */
    public Tensor ge(Tensor other) {
        return Elementwise.apply(Op.GE, this, other);
    }

    /** Whether each element is at least a number. */
    public Tensor ge(Number number) {
        return Elementwise.withNumber(Op.GE, this, number);
    }

    /** Whether each element is NaN. */
    public Tensor isNaN() {
        return Elementwise.apply(Op.IS_NAN, this);
    }

    /** Whether each element is infinite. */
    public Tensor isInf() {
        return Elementwise.apply(Op.IS_INF, this);
    }

    /** Whether each element is neither NaN nor infinite. */
    public Tensor isFinite() {
        return Elementwise.apply(Op.IS_FINITE, this);
    }

    /** Whether each element has its sign bit set, as negative numbers and -0.0 do. */
    public Tensor signBit() {
        return dtype.isFloatingPoint() ? Elementwise.apply(Op.SIGN_BIT, this) : lt(0);
    }

    /** Whether both of each pair are not 0. */
    public Tensor logicalAnd(Tensor other) {
        return Elementwise.apply(Op.LOGICAL_AND, this, other);
    }

    /** Whether either of each pair is not 0. */
    public Tensor logicalOr(Tensor other) {
        return Elementwise.apply(Op.LOGICAL_OR, this, other);
    }

    /** Whether exactly one of each pair is not 0. */
    public Tensor logicalXor(Tensor other) {
        return Elementwise.apply(Op.LOGICAL_XOR, this, other);
    }

    /** Whether each element is 0. */
    public Tensor logicalNot() {
        return Elementwise.apply(Op.LOGICAL_NOT, this);
    }

    /** Each element {@code &} the matching element. */
    public Tensor bitwiseAnd(Tensor other) {
        return Elementwise.apply(Op.BITWISE_AND, this, other);
    }

    /** Each element {@code &} a number. */
    public Tensor bitwiseAnd(Number number) {
        return Elementwise.withNumber(Op.BITWISE_AND, this, number);
    }

    /** Each element {@code |} the matching element. */
    public Tensor bitwiseOr(Tensor other) {
        return Elementwise.apply(Op.BITWISE_OR, this, other);
    }

    /** Each element {@code |} a number. */
    public Tensor bitwiseOr(Number number) {
        return Elementwise.withNumber(Op.BITWISE_OR, this, number);
    }

    /** Each element {@code ^} the matching element. */
    public Tensor bitwiseXor(Tensor other) {
        return Elementwise.apply(Op.BITWISE_XOR, this, other);
    }

    /** Each element {@code ^} a number. */
    public Tensor bitwiseXor(Number number) {
        return Elementwise.withNumber(Op.BITWISE_XOR, this, number);
    }

    /** Each element with its bits inverted. */
    public Tensor bitwiseNot() {
        return Elementwise.apply(dtype == DType.BOOL ? Op.LOGICAL_NOT : Op.BITWISE_NOT, this);
    }

    /** Each element {@code <<} the matching element. */
    public Tensor shiftLeft(Tensor other) {
        return Elementwise.apply(Op.SHIFT_LEFT, this, other);
    }

    /** Each element {@code <<} a number. */
    public Tensor shiftLeft(Number number) {
        return Elementwise.withNumber(Op.SHIFT_LEFT, this, number);
    }

    /** Each element {@code >>} the matching element. */
    public Tensor shiftRight(Tensor other) {
        return Elementwise.apply(Op.SHIFT_RIGHT, this, other);
    }

    /** Each element {@code >>} a number. */
    public Tensor shiftRight(Number number) {
        return Elementwise.withNumber(Op.SHIFT_RIGHT, this, number);
    }

    /** The sum along these dimensions, or of all elements if none is given. Integers give INT64. */
    public Tensor sum(int... dims) {
        return Reduction.SUM.apply(this, false, dims);
    }

    /** The sum along a dimension, which stays with size 1 if {@code keepdim} is true. */
    public Tensor sum(int dim, boolean keepdim) {
        return Reduction.SUM.apply(this, keepdim, dim);
    }

    /** The sum along dimensions, which stay with size 1 if {@code keepdim} is true. */
    public Tensor sum(int[] dims, boolean keepdim) {
        return Reduction.SUM.apply(this, keepdim, dims);
    }

    /** The mean along these dimensions, or of all elements if none is given. Needs a float dtype. */
    public Tensor mean(int... dims) {
        return Reduction.MEAN.apply(this, false, dims);
    }

    /** The mean along a dimension, which stays with size 1 if {@code keepdim} is true. */
    public Tensor mean(int dim, boolean keepdim) {
        return Reduction.MEAN.apply(this, keepdim, dim);
    }

    /** The mean along dimensions, which stay with size 1 if {@code keepdim} is true. */
    public Tensor mean(int[] dims, boolean keepdim) {
        return Reduction.MEAN.apply(this, keepdim, dims);
    }

    /** The product along these dimensions, or of all elements if none is given. Integers give INT64. */
    public Tensor prod(int... dims) {
        return Reduction.PROD.apply(this, false, dims);
    }

    /** The product along a dimension, which stays with size 1 if {@code keepdim} is true. */
    public Tensor prod(int dim, boolean keepdim) {
        return Reduction.PROD.apply(this, keepdim, dim);
    }

    /** The product along dimensions, which stay with size 1 if {@code keepdim} is true. */
    public Tensor prod(int[] dims, boolean keepdim) {
        return Reduction.PROD.apply(this, keepdim, dims);
    }

    /** The largest value along these dimensions, or of all elements if none is given. NaN wins. */
    public Tensor max(int... dims) {
        return Reduction.MAX.apply(this, false, dims);
    }

    /** The largest value along a dimension, which stays with size 1 if {@code keepdim} is true. */
    public Tensor max(int dim, boolean keepdim) {
        return Reduction.MAX.apply(this, keepdim, dim);
    }

    /** The largest value along dimensions, which stay with size 1 if {@code keepdim} is true. */
    public Tensor max(int[] dims, boolean keepdim) {
        return Reduction.MAX.apply(this, keepdim, dims);
    }

    /** The smallest value along these dimensions, or of all elements if none is given. NaN wins. */
    public Tensor min(int... dims) {
        return Reduction.MIN.apply(this, false, dims);
    }

    /** The smallest value along a dimension, which stays with size 1 if {@code keepdim} is true. */
    public Tensor min(int dim, boolean keepdim) {
        return Reduction.MIN.apply(this, keepdim, dim);
    }

    /** The smallest value along dimensions, which stay with size 1 if {@code keepdim} is true. */
    public Tensor min(int[] dims, boolean keepdim) {
        return Reduction.MIN.apply(this, keepdim, dims);
    }

    /** The logical or along these dimensions, or of all elements if none is given. */
    public Tensor any(int... dims) {
        return Reduction.ANY.apply(this, false, dims);
    }

    /** The logical or along a dimension, which stays with size 1 if {@code keepdim} is true. */
    public Tensor any(int dim, boolean keepdim) {
        return Reduction.ANY.apply(this, keepdim, dim);
    }

    /** The logical or along dimensions, which stay with size 1 if {@code keepdim} is true. */
    public Tensor any(int[] dims, boolean keepdim) {
        return Reduction.ANY.apply(this, keepdim, dims);
    }

    /** The logical and along these dimensions, or of all elements if none is given. */
    public Tensor all(int... dims) {
        return Reduction.ALL.apply(this, false, dims);
    }

    /** The logical and along a dimension, which stays with size 1 if {@code keepdim} is true. */
    public Tensor all(int dim, boolean keepdim) {
        return Reduction.ALL.apply(this, keepdim, dim);
    }

    /** The logical and along dimensions, which stay with size 1 if {@code keepdim} is true. */
    public Tensor all(int[] dims, boolean keepdim) {
        return Reduction.ALL.apply(this, keepdim, dims);
    }

    /** How many elements are not 0, along these dimensions or in all. */
    public Tensor countNonzero(int... dims) {
        return Reduction.COUNT_NONZERO.apply(this, false, dims);
    }

    /** The sample variance along these dimensions, or of all elements if none is given. */
    public Tensor var(int... dims) {
        return Statistics.variance(this, 1, false, dims);
    }

    /** The sample variance along a dimension, which stays with size 1 if {@code keepdim} is true. */
    public Tensor var(int dim, boolean keepdim) {
        return Statistics.variance(this, 1, keepdim, dim);
    }

    /** The sample variance along dimensions, which stay with size 1 if {@code keepdim} is true. */
    public Tensor var(int[] dims, boolean keepdim) {
        return Statistics.variance(this, 1, keepdim, dims);
    }

    /** Like {@code var(dims, keepdim)}, dividing by {@code n - correction}. NumPy's default is 0, and ours 1. */
    public Tensor var(int[] dims, long correction, boolean keepdim) {
        return Statistics.variance(this, correction, keepdim, dims);
    }

    /** The sample standard deviation along these dimensions, or of all elements if none is given. */
    public Tensor std(int... dims) {
        return Statistics.deviation(this, 1, false, dims);
    }

    /** The sample standard deviation along a dimension, which stays with size 1 if {@code keepdim} is true. */
    public Tensor std(int dim, boolean keepdim) {
        return Statistics.deviation(this, 1, keepdim, dim);
    }

    /** The sample standard deviation along dimensions, which stay with size 1 if {@code keepdim} is true. */
    public Tensor std(int[] dims, boolean keepdim) {
        return Statistics.deviation(this, 1, keepdim, dims);
    }

    /** Like {@code std(dims, keepdim)}, dividing by {@code n - correction}. NumPy's default is 0, and ours 1. */
    public Tensor std(int[] dims, long correction, boolean keepdim) {
        return Statistics.deviation(this, correction, keepdim, dims);
    }

    /** The Euclidean norm of all elements. */
    public Tensor norm() {
        return norm(2);
    }

    /** The p-norm along these dimensions, or of all elements if none is given. */
    public Tensor norm(double p, int... dims) {
        return Statistics.norm(this, p, false, dims);
    }

    /** The p-norm along a dimension, which stays with size 1 if {@code keepdim} is true. */
    public Tensor norm(double p, int dim, boolean keepdim) {
        return Statistics.norm(this, p, keepdim, dim);
    }

    /** The p-norm along dimensions, which stay with size 1 if {@code keepdim} is true. */
    public Tensor norm(double p, int[] dims, boolean keepdim) {
        return Statistics.norm(this, p, keepdim, dims);
    }

    /** The logarithm of the sum of exponentials along these dimensions, or of all elements if none is given. */
    public Tensor logSumExp(int... dims) {
        return Softmax.logSumExp(this, false, dims);
    }

    /** The logarithm of the sum of exponentials along a dimension, which stays with size 1 if {@code keepdim} is true. */
    public Tensor logSumExp(int dim, boolean keepdim) {
        return Softmax.logSumExp(this, keepdim, dim);
    }

    /** The logarithm of the sum of exponentials along dimensions, which stay with size 1 if {@code keepdim} is true. */
    public Tensor logSumExp(int[] dims, boolean keepdim) {
        return Softmax.logSumExp(this, keepdim, dims);
    }

    /** The middle of all elements, or the lower of the two in the middle. */
    public Tensor median() {
        return flatten().median(0);
    }

    /** The middle element along a dimension, or the lower of the two in the middle. */
    public Tensor median(int dim) {
        return median(dim, false);
    }

    /** The median along a dimension, which stays with size 1 if {@code keepdim} is true. */
    public Tensor median(int dim, boolean keepdim) {
        return Ordering.median(this, dim, keepdim);
    }

    /** The row-major position of the first largest element. */
    public Tensor argmax() {
        return Ordering.positionOf("argmax", Reduction.MAX, this, false);
    }

    /** The index of the first largest element along a dimension. */
    public Tensor argmax(int dim) {
        return argmax(dim, false);
    }

    /** The index of the first largest element along a dimension, which stays if {@code keepdim} is true. */
    public Tensor argmax(int dim, boolean keepdim) {
        return Ordering.positionOf("argmax", Reduction.MAX, this, keepdim, dim);
    }

    /** The row-major position of the first smallest element. */
    public Tensor argmin() {
        return Ordering.positionOf("argmin", Reduction.MIN, this, false);
    }

    /** The index of the first smallest element along a dimension. */
    public Tensor argmin(int dim) {
        return argmin(dim, false);
    }

    /** The index of the first smallest element along a dimension, which stays if {@code keepdim} is true. */
    public Tensor argmin(int dim, boolean keepdim) {
        return Ordering.positionOf("argmin", Reduction.MIN, this, keepdim, dim);
    }

    /** Exponentials that add up to 1 along a dimension. */
    public Tensor softmax(int dim) {
        return Softmax.softmax(this, dim);
    }

    /** The logarithm of {@code softmax}, without its underflow. */
    public Tensor logSoftmax(int dim) {
        return Softmax.logSoftmax("logSoftmax", this, dim);
    }

    /** The running sum along a dimension. Integers give INT64. */
    public Tensor cumsum(int dim) {
        return Scans.cumsum(this, dim);
    }

    /** The running product along a dimension. Integers give INT64. */
    public Tensor cumprod(int dim) {
        return Scans.cumprod(this, dim);
    }

    /** Each element less the one before it, along a dimension. */
    public Tensor diff(int dim) {
        return Scans.diff(this, dim);
    }

    /** The values in rising order along a dimension, with NaN last. */
    public Tensor sort(int dim) {
        return sort(dim, false);
    }

    /** The values in order along a dimension. NaN counts as the largest. */
    public Tensor sort(int dim, boolean descending) {
        return Ordering.sort(this, dim, descending);
    }

    /** The indices that sort a dimension in rising order. Equal elements keep their order. */
    public Tensor argsort(int dim) {
        return argsort(dim, false);
    }

    /** The indices that sort a dimension. Equal elements keep their order. */
    public Tensor argsort(int dim, boolean descending) {
        return Ordering.argsort("argsort", this, dim, descending);
    }

    /** The k largest elements along the last dimension, the largest first. */
    public TopK topk(long k) {
        return topk(k, -1);
    }

    /** The k largest elements along a dimension, the largest first. */
    public TopK topk(long k, int dim) {
        return topk(k, dim, true);
    }

    /** The k largest or smallest elements along a dimension, the most extreme first. */
    public TopK topk(long k, int dim, boolean largest) {
        return Ordering.topk(this, k, dim, largest);
    }

    /** The distinct elements, in rising order. */
    public Tensor unique() {
        return Searching.unique(this);
    }

    /** How often each element of {@code unique()} occurs. */
    public Tensor uniqueCounts() {
        return Searching.uniqueCounts(this);
    }

    /** Each element's index in {@code unique()}. */
    public Tensor uniqueInverse() {
        return Searching.uniqueInverse(this);
    }

    /** For each value, the first place in this sorted vector where it could be inserted. */
    public Tensor searchSorted(Tensor values) {
        return searchSorted(values, false);
    }

    /** For each value, the first or the last place in this sorted vector where it could be inserted. */
    public Tensor searchSorted(Tensor values, boolean last) {
        return Searching.searchSorted(this, values, last);
    }

    /** Whether each element is among the candidates. */
    public Tensor isIn(Tensor candidates) {
        return Searching.isIn(this, candidates);
    }

    /** A row of indices for each element that is not 0. */
    public Tensor nonzero() {
        return Selection.nonzero(this);
    }

    /** For each element of the index, the one of this tensor that it names along a dimension. */
    public Tensor gather(int dim, Tensor index) {
        return Gathering.gather(this, dim, index);
    }

    /** The slices along a dimension that a vector of indices names. */
    public Tensor indexSelect(int dim, Tensor index) {
        return Gathering.indexSelect(this, dim, index);
    }

    /** A copy with values written where the index names along a dimension: the reverse of {@code gather}. */
    public Tensor scatter(int dim, Tensor index, Tensor values) {
        return Gathering.scatter("scatter", this, dim, index, values, false);
    }

    /** A copy with values added where the index names along a dimension. Indices may repeat. */
    public Tensor scatterAdd(int dim, Tensor index, Tensor values) {
        return Gathering.scatter("scatterAdd", this, dim, index, values, true);
    }

    /** The matrix product, of vectors, matrices, or batches of them that broadcast. */
    public Tensor matmul(Tensor other) {
        return Products.matmul("matmul", this, other);
    }

    /** The inner product of two vectors. */
    public Tensor dot(Tensor other) {
        return Products.dot(this, other);
    }

    /** The matrix of the products of each pair from two vectors. */
    public Tensor outer(Tensor other) {
        return Products.outer(this, other);
    }

    /** The x for which {@code matmul(x)} is b. This is a square matrix, or a batch of them. */
    public Tensor solve(Tensor b) {
        return Solving.solve(this, b);
    }

    /** The inverse of a square matrix, or of each in a batch. */
    public Tensor inv() {
        return Solving.inverse(this);
    }

    /** Makes {@code backward()} collect a gradient for this tensor, and returns it. */
    public Tensor requiresGrad_() {
        return requiresGrad_(true);
    }

    /** Starts or stops collecting a gradient for this tensor, and returns it. */
    public Tensor requiresGrad_(boolean required) {
        return Autograd.setRequired(this, required);
    }

    /** Whether this collects a gradient, or was computed from a tensor that does and so keeps a graph alive. */
    public boolean requiresGrad() {
        return lineage.step != null;
    }

    /** Whether this has no autograd graph behind it: it needs no gradient, or {@code requiresGrad_()} marked it. */
    public boolean isLeaf() {
        return lineage.step == null || Autograd.leaf(this) != null;
    }

    /** Adds this single value's gradient to every {@code grad()} that it depends on, and frees what the graph saved. */
    public void backward() {
        backward(false);
    }

    /** Like {@code backward()}. If the graph is retained, it keeps what it saved, for another pass. */
    public void backward(boolean retainGraph) {
        Backward.run(this, null, retainGraph);
    }

    /** Like {@code backward()}, for a tensor of any shape whose own gradient is given. */
    public void backward(Tensor gradient) {
        Backward.run(beside("backward", gradient), gradient, false);
    }

    /** The gradient that {@code backward()} has collected, or null if there is none. */
    public @Nullable Tensor grad() {
        return Autograd.grad(this);
    }

    /** Drops the gradient, and with it its memory. {@code grad()} is null until the next {@code backward()}. */
    public void zeroGrad() {
        Autograd.dropGrad(this);
    }

    /** Sets the user lock, which keeps the buffer after every tensor on it is gone. Returns this tensor. */
    public Tensor lock() {
        return setUserLock("lock", true);
    }

    /** Clears the user lock, and returns this tensor. With no tensor left, use {@code unlock(pointer)}. */
    public Tensor unlock() {
        return setUserLock("unlock", false);
    }

    /** Frees the buffer now, for its views too; later use throws. Optional: unreachable tensors are freed anyway. */
    @Override
    public void close() {
        buffer.close();
    }

    /** The elements as NumPy prints them, cut short if there are more than 1,000, with shape and dtype. */
    @Override
    public String toString() {
        return Printer.print(this);
    }

    static Tensor allocate(String op, Device device, DType dtype, long[] shape) {
        return allocate(device, dtype, Layout.dense(op, shape));
    }

    private static Tensor allocate(Device device, DType dtype, Layout layout) {
        Buffer buffer = device.backend.allocator().allocate(layout.count * dtype.itemSize());
        Tensor tensor = new Tensor(buffer, layout, dtype, device, new Lineage(layout), layout);
        tensor.alone = true;
        return tensor;
    }

    /** Checks a tensor that a user passed to {@code op}. */
    static Tensor argument(String op, @Nullable Tensor tensor) {
        if (tensor == null) {
            throw new NullPointerException(op + ": the tensor is null");
        }
        return tensor.open(op);
    }

    Tensor open(String op) {
        if (buffer.isClosed()) {
            throw usedAfterClose(op);
        }
        return this;
    }

    IllegalStateException usedAfterClose(String op) {
        if (lineage.traced != null) {
            return Trace.refusal(op, lineage.traced);
        }
        return new IllegalStateException(op + ": this " + dtype + layout
                + " tensor is closed: close() was called on it, or on a view of its buffer");
    }

    /** A new tensor on the same device, with undefined elements. */
    @SuppressWarnings("ReferenceEquality")
    Tensor blank(String op, DType dtype, long[] shape) {
        return allocate(device, dtype, shape == layout.shape && layout.isRowMajor ? layout : Layout.dense(op, shape));
    }

    /** Checks a second tensor that a user passed to {@code op}, and returns this one. */
    Tensor beside(String op, @Nullable Tensor other) {
        return onOneDeviceWith(op, argument(op, other));
    }

    Tensor onOneDeviceWith(String op, Tensor other) {
        Device elsewhere = other.device;
        if (!device.equals(elsewhere)) {
            throw new IllegalArgumentException(
                    op + ": one tensor is on " + device + " and another on " + elsewhere + "; move one, as with to("
                            + (device.isHost() ? elsewhere : device).toString().replaceAll(":(.*)", "($1)") + ")");
        }
        return this;
    }

    /** A view that autograd knows as part of this tensor, unless it is made inside {@code noGrad}. */
    @SuppressWarnings("ReferenceEquality")
    Tensor view(UnaryOperator<Layout> change) {
        Layout changed = change.apply(layout);
        alone = false;
        return lineage.step != null && !Autograd.tracks(this)
                ? alias(changed)
                : new Tensor(buffer, changed, dtype, device, lineage, place == layout ? changed : change.apply(place));
    }

    /** A view that takes the place of a new tensor, which the caller then forgets. */
    Tensor succeededBy(UnaryOperator<Layout> change) {
        boolean wasAlone = alone;
        Tensor successor = view(change);
        successor.alone = wasAlone;
        return successor;
    }

    /** A tensor on the same buffer that autograd does not connect with this one. */
    Tensor alias(Layout layout) {
        Layout whole = layout.packed();
        alone = false;
        return new Tensor(buffer, layout, dtype, device, new Lineage(whole), whole);
    }

    /** Its buffer is closed, so every op refuses it but those that know of tracing. */
    Tensor standIn(DType dtype, long[] shape, Trace.Value value) {
        Tensor standIn = new Tensor(
                Buffer.closed(buffer.allocator()),
                Layout.dense("fuse", shape),
                dtype,
                device,
                new Lineage(layout),
                layout);
        standIn.lineage.traced = value;
        return standIn;
    }

    /** For code that keeps an argument after its call has returned. */
    Tensor shared() {
        alone = false;
        return this;
    }

    /** Parts this tensor, as autograd sees it, from the views that it has had so far. */
    void startLineage() {
        place = layout.packed();
        lineage = new Lineage(place);
    }

    Backend backend() {
        return device.backend;
    }

    long address() {
        return buffer.address() + layout.offset * dtype.itemSize();
    }

    Operand flatOperand() {
        return new Operand(Operand.Kind.MEMORY, dtype, address(), dtype.flatStrides);
    }

    void pin(String op) {
        if (!buffer.pin()) {
            throw usedAfterClose(op);
        }
    }

    Operand operand(int rank) {
        return new Operand(Operand.Kind.MEMORY, dtype, address(), layout.byteStrides(rank, dtype.itemSize()));
    }

    private Tensor setUserLock(String op, boolean locked) {
        try (var _ = new Pins(op, this)) {
            buffer.setUserLock(locked);
        }
        return this;
    }
}
