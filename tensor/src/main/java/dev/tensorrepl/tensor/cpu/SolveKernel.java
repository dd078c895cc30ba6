package dev.tensorrepl.tensor.cpu;

import static dev.tensorrepl.tensor.backend.Expr.Input.X;
import static dev.tensorrepl.tensor.backend.Expr.Input.Y;
import static dev.tensorrepl.tensor.backend.Expr.Input.Z;

import dev.tensorrepl.tensor.backend.Formula;
import dev.tensorrepl.tensor.backend.Operand;
import dev.tensorrepl.tensor.backend.ScalarType;
import dev.tensorrepl.tensor.cpu.loop.Raw;
import dev.tensorrepl.tensor.cpu.loop.StridedLoop;
import dev.tensorrepl.tensor.cpu.loop.Workers;

/** Solves a column-major system by Gauss's method with row pivoting, for machines where OpenBLAS does not load. */
final class SolveKernel {
    private static final Formula SUBTRACT = new Formula(X.minus(Y.times(Z)));

    private final ScalarType dtype;
    private final int n;
    private final int columns;
    private final long a;
    private final long b;
    private final StridedLoop subtract;
    private boolean singular;

    SolveKernel(ScalarType dtype, int n, int columns, long a, long b) {
        this.dtype = dtype;
        this.n = n;
        this.columns = n + columns;
        this.a = a;
        this.b = b;
        long size = dtype.itemSize();
        Operand any = Accumulators.operand(dtype, 1);
        this.subtract = new StridedLoop(SUBTRACT, dtype, new long[] {size, size, size, 0}, any, any, any, any);
    }

    /** Returns false if the matrix is singular. */
    boolean solve() {
        Workers.runInOrder(n, step -> eliminateBelow((int) step));
        if (!singular) {
            Workers.forEach(columns - n, (long) n * n, column -> substitute(n + (int) column));
        }
        return !singular;
    }

    private void eliminateBelow(int step) {
        int pivot = step;
        for (int row = step + 1; row < n; row++) {
            pivot = Math.abs(get(row, step)) > Math.abs(get(pivot, step)) ? row : pivot;
        }
        singular |= get(pivot, step) == 0;
        for (int column = step; column < columns && !singular; column++) {
            double value = get(pivot, column);
            put(pivot, column, get(step, column));
            put(step, column, value);
            if (column > step) {
                long rest = address(step + 1, column);
                subtract.run(n - step - 1, rest, rest, address(step + 1, step), address(step, column));
            } else {
                for (int row = step + 1; row < n; row++) {
                    put(row, step, get(row, step) / value);
                }
            }
        }
    }

    private void substitute(int column) {
        for (int row = n - 1; row >= 0; row--) {
            put(row, column, get(row, column) / get(row, row));
            subtract.run(row, address(0, column), address(0, column), address(0, row), address(row, column));
        }
    }

    /** The right-hand sides count as further columns. */
    private long address(int row, int column) {
        return (column < n ? a : b) + ((long) (column < n ? column : column - n) * n + row) * dtype.itemSize();
    }

    private double get(int row, int column) {
        long address = address(row, column);
        return dtype == ScalarType.FLOAT32 ? Raw.MEMORY.getFloat(address) : Raw.MEMORY.getDouble(address);
    }

    private void put(int row, int column, double value) {
        if (dtype == ScalarType.FLOAT32) {
            Raw.MEMORY.putFloat(address(row, column), (float) value);
        } else {
            Raw.MEMORY.putDouble(address(row, column), value);
        }
    }
}
