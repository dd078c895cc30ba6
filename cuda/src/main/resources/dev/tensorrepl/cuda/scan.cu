// Each thread runs along one stretch of one line. Operand 0 is the output, and 1 the input.

struct Arguments {
  i64 lines, length, stretch, stretches;
  i64 output_stride, input_stride, identity;
  // By stretch and line: where to write each stretch's own total instead of any output, or 0.
  i64 totals;
  // Likewise: the total up to each stretch's end, or 0.
  i64 carries;
  Addresses<2> bases;
  Grid<RANK, 2> grid;
};

extern "C" __global__ void __launch_bounds__(THREADS) KERNEL(const Arguments a) {
  const i64 index = thread_index(), first = index / a.lines * a.stretch;
  if (index >= a.lines * a.stretches) return;
  Addresses<2> here = a.bases;
  a.grid.seek(here.at, index % a.lines);
  Value pair[2];
  pair[0] = a.carries != 0 && first > 0 ? ((const Value*) a.carries)[index - a.lines] : (Value) a.identity;
  for (i64 i = first; i < smaller(a.length, first + a.stretch); i++) {
    pair[1] = convert<Compute>(*(const Input*) (here.at[1] + i * a.input_stride));
    pair[0] = step(pair);
    if (a.totals == 0) *(Output*) (here.at[0] + i * a.output_stride) = convert<Output>(pair[0]);
  }
  if (a.totals != 0) ((Value*) a.totals)[index] = pair[0];
}
