package dev.tensorrepl.nn.ops;

/** How a window slides along one dimension. */
public record Window(long size, long stride, long padding, long dilation) {
    /** The window along the dimension that a sequence lacks. */
    public static final Window NONE = new Window(1, 1, 0, 1);

    /** Returns the windows that fit into a length. */
    long positions(String op, long length) {
        if (size < 1
                || stride < 1
                || dilation < 1
                || padding < 0
                || (size | stride | padding | dilation) > Integer.MAX_VALUE) {
            throw new IllegalArgumentException(
                    op + ": the size, stride and dilation must be 1 or more, and the padding 0 or more, not " + size
                            + ", " + stride + ", " + dilation + " and " + padding);
        } else if (length + 2 * padding < span() || length == 0) {
            throw new IllegalArgumentException(
                    op + ": a window of " + span() + " does not fit into " + length + " with a padding of " + padding);
        }
        return (length + 2 * padding - span()) / stride + 1;
    }

    long span() {
        return dilation * (size - 1) + 1;
    }
}
