package dev.tensorrepl.tensor;

import static java.util.Objects.requireNonNull;

import dev.tensorrepl.memory.Buffer;
import dev.tensorrepl.tensor.backend.Backend;
import dev.tensorrepl.tensor.backend.Backends;
import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.Operand;
import org.jspecify.annotations.Nullable;

/**
 * An n-dimensional array on a device, with PyTorch's semantics. Views share a buffer; the buffer is freed by itself
 * once no tensor on it is reachable, so {@link #close} is never needed.
 *
 * <p>Tensors may be read from many threads. Methods that end in {@code _}, and {@code set}, write in place.
 */
public final class Tensor implements AutoCloseable {
    final Buffer buffer;
    final Layout layout;
    final DType dtype;
    private final Device device;

    private Tensor(Buffer buffer, Layout layout, DType dtype, Device device) {
        this.buffer = buffer;
        this.layout = layout;
        this.dtype = dtype;
        this.device = device;
    }

    /** The size of each dimension. */
    public long[] shape() {
        return layout.shape.clone();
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

    /** Writes a number to every element that {@code get(index)} views. */
    public void set(String index, long value) {
        Copies.fill("set", Indexing.select("set", this, index), value);
    }

    /** Writes a number to every element that {@code get(index)} views. */
    public void set(String index, double value) {
        Copies.fill("set", Indexing.select("set", this, index), value);
    }

    /** Writes values, broadcast and converted, to the elements that {@code get(index)} views. */
    public void set(String index, Tensor values) {
        Copies.assign("set", values, Indexing.select("set", this, index));
    }

    /** Writes a number to every element, and returns this tensor. */
    public Tensor fill_(long value) {
        return Copies.fill("fill_", this, value);
    }

    /** Writes a number to every element, and returns this tensor. */
    public Tensor fill_(double value) {
        return Copies.fill("fill_", this, value);
    }

    /** The same elements in another shape, of which one size may be -1. A view where possible, or else a copy. */
    public Tensor reshape(long... shape) {
        return Views.reshape(this, shape);
    }

    /** A view with two dimensions swapped. */
    public Tensor transpose(int first, int second) {
        return Views.transpose(this, first, second);
    }

    /** A view of a matrix with rows and columns swapped. */
    public Tensor t() {
        return Views.transposeMatrix(this);
    }

    /** This tensor if its elements are in row-major order without gaps, or else such a copy. */
    public Tensor contiguous() {
        return open("contiguous").layout.isDense() ? this : copy();
    }

    /** This tensor if it has that dtype, or else a converted copy. Floats are cut toward zero. */
    public Tensor to(DType dtype) {
        return requireNonNull(dtype, "to: the dtype is null") == this.dtype
                ? open("to")
                : Copies.copy("to", this, dtype);
    }

    /** This tensor on a device. Every tensor is on the CPU, the only device of this build. */
    public Tensor to(Device device) {
        requireNonNull(device, "to: the device is null");
        return open("to");
    }

    /** The elements in a new buffer of exactly their size. This is how a small view lets go of a large buffer. */
    public Tensor copy() {
        return Copies.copy("copy", this, dtype);
    }

    /** Another tensor on the same buffer. */
    public Tensor detach() {
        return open("detach").view(layout);
    }

    /** Whether the shapes and all values are the same. NaN equals nothing. */
    public boolean equal(Tensor other) {
        return Reduction.equal(this, other);
    }

    /** The sum, element by element, with broadcasting. */
    public Tensor add(Tensor other) {
        return Elementwise.apply(Op.ADD, this, other);
    }

    /** The sum of each element and a whole number. */
    public Tensor add(long number) {
        return Elementwise.apply(Op.ADD, this, Operand.of(number));
    }

    /** The sum of each element and a number. Integers give FLOAT32. */
    public Tensor add(double number) {
        return Elementwise.apply(Op.ADD, this, Operand.of(number));
    }

    /** Adds a tensor in place, and returns this one. */
    public Tensor add_(Tensor other) {
        return Elementwise.applyInPlace(Op.ADD, this, other);
    }

    /** Adds a number in place, and returns this tensor. */
    public Tensor add_(long number) {
        return Elementwise.applyInPlace(Op.ADD, this, Operand.of(number));
    }

    /** Adds a number in place, and returns this tensor. */
    public Tensor add_(double number) {
        return Elementwise.applyInPlace(Op.ADD, this, Operand.of(number));
    }

    /** The difference, element by element, with broadcasting. */
    public Tensor sub(Tensor other) {
        return Elementwise.apply(Op.SUB, this, other);
    }

    /** The difference of each element and a whole number. */
    public Tensor sub(long number) {
        return Elementwise.apply(Op.SUB, this, Operand.of(number));
    }

    /** The difference of each element and a number. Integers give FLOAT32. */
    public Tensor sub(double number) {
        return Elementwise.apply(Op.SUB, this, Operand.of(number));
    }

    /** Subtracts a tensor in place, and returns this one. */
    public Tensor sub_(Tensor other) {
        return Elementwise.applyInPlace(Op.SUB, this, other);
    }

    /** Subtracts a number in place, and returns this tensor. */
    public Tensor sub_(long number) {
        return Elementwise.applyInPlace(Op.SUB, this, Operand.of(number));
    }

    /** Subtracts a number in place, and returns this tensor. */
    public Tensor sub_(double number) {
        return Elementwise.applyInPlace(Op.SUB, this, Operand.of(number));
    }

    /** The product, element by element, with broadcasting. */
    public Tensor mul(Tensor other) {
        return Elementwise.apply(Op.MUL, this, other);
    }

    /** The product of each element and a whole number. */
    public Tensor mul(long number) {
        return Elementwise.apply(Op.MUL, this, Operand.of(number));
    }

    /** The product of each element and a number. Integers give FLOAT32. */
    public Tensor mul(double number) {
        return Elementwise.apply(Op.MUL, this, Operand.of(number));
    }

    /** Multiplies by a tensor in place, and returns this one. */
    public Tensor mul_(Tensor other) {
        return Elementwise.applyInPlace(Op.MUL, this, other);
    }

    /** Multiplies by a number in place, and returns this tensor. */
    public Tensor mul_(long number) {
        return Elementwise.applyInPlace(Op.MUL, this, Operand.of(number));
    }

    /** Multiplies by a number in place, and returns this tensor. */
    public Tensor mul_(double number) {
        return Elementwise.applyInPlace(Op.MUL, this, Operand.of(number));
    }

    /** The quotient, element by element, with broadcasting. Integers give FLOAT32. */
    public Tensor div(Tensor other) {
        return Elementwise.apply(Op.DIV, this, other);
    }

    /** The quotient of each element and a whole number. Integers give FLOAT32. */
    public Tensor div(long number) {
        return Elementwise.apply(Op.DIV, this, Operand.of(number));
    }

    /** The quotient of each element and a number. Integers give FLOAT32. */
    public Tensor div(double number) {
        return Elementwise.apply(Op.DIV, this, Operand.of(number));
    }

    /** Divides by a tensor in place, and returns this one. */
    public Tensor div_(Tensor other) {
        return Elementwise.applyInPlace(Op.DIV, this, other);
    }

    /** Divides by a number in place, and returns this tensor. */
    public Tensor div_(long number) {
        return Elementwise.applyInPlace(Op.DIV, this, Operand.of(number));
    }

    /** Divides by a number in place, and returns this tensor. */
    public Tensor div_(double number) {
        return Elementwise.applyInPlace(Op.DIV, this, Operand.of(number));
    }

    /** Each element to the power of the matching one, with broadcasting. */
    public Tensor pow(Tensor exponents) {
        return Elementwise.apply(Op.POW, this, exponents);
    }

    /** Each element to a whole power. */
    public Tensor pow(long exponent) {
        return Elementwise.power(this, exponent);
    }

    /** Each element to a power. Integers give FLOAT32. */
    public Tensor pow(double exponent) {
        return Elementwise.power(this, exponent);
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

    /** The sum along these dimensions, or of all elements if none is given. Integers give INT64. */
    public Tensor sum(int... dims) {
        return Reduction.SUM.apply(this, dims);
    }

    /** The mean along these dimensions, or of all elements if none is given. Needs a float dtype. */
    public Tensor mean(int... dims) {
        return Reduction.MEAN.apply(this, dims);
    }

    /** The largest value along these dimensions, or of all elements if none is given. NaN wins. */
    public Tensor max(int... dims) {
        return Reduction.MAX.apply(this, dims);
    }

    /** The smallest value along these dimensions, or of all elements if none is given. NaN wins. */
    public Tensor min(int... dims) {
        return Reduction.MIN.apply(this, dims);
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
        Layout layout = Layout.dense(op, shape);
        Buffer buffer = Backends.of(device).allocator().allocate(layout.count * dtype.itemSize());
        return new Tensor(buffer, layout, dtype, device);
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
        return new IllegalStateException(op + ": this " + dtype + layout
                + " tensor is closed: close() was called on it, or on a view of its buffer");
    }

    /** A new tensor on the same device, with undefined elements. */
    Tensor blank(String op, DType dtype, long[] shape) {
        return allocate(op, device, dtype, shape);
    }

    Tensor view(Layout layout) {
        return new Tensor(buffer, layout, dtype, device);
    }

    Backend backend() {
        return Backends.of(device);
    }

    long address() {
        return buffer.address() + layout.offset * dtype.itemSize();
    }

    Operand operand(int rank) {
        return new Operand(Operand.Kind.MEMORY, dtype, address(), layout.byteStrides(rank, dtype.itemSize()));
    }

    /** Overwrites the elements with a formula's results. The caller has pinned every buffer. */
    void compute(Formula formula, DType compute, Operand... inputs) {
        backend().map(formula, compute.arithmetic(), layout.shape, operand(layout.rank()), inputs);
    }

    private Tensor setUserLock(String op, boolean locked) {
        try (var _ = new Pins(op, this)) {
            buffer.setUserLock(locked);
        }
        return this;
    }
}
