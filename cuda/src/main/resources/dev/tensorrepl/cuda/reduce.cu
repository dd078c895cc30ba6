// A block folds THREADS / lanes outputs, with `lanes` threads for each. Each row of blocks takes one part of the
// elements. Operand 0 is the output.

struct Arguments {
  i64 outputs, lanes;
  // Whether neighbouring threads work on one output, or on neighbouring ones. Either way they read neighbours.
  i64 along;
  // The folded elements in steps of WIDTH: in all, in a row, and in a part.
  i64 all_steps, row_steps, part_steps;
  // Where accumulators go, by part and output, instead of results; or 0.
  i64 partials;
  i64 identity, elements;
  Addresses<OPERANDS> bases;
  Grid<KEPT_RANK, OPERANDS> kept;
  Grid<FOLDED_RANK, OPERANDS> folded;
};

extern "C" __global__ void __launch_bounds__(THREADS) KERNEL(const Arguments a) {
  __shared__ Value totals[THREADS];
  const int lanes = (int) a.lanes, slots = THREADS / lanes;
  const int lane = a.along ? threadIdx.x % lanes : threadIdx.x / slots;
  const i64 output = (i64) blockIdx.x * slots + (a.along ? threadIdx.x / lanes : threadIdx.x % slots);
  const i64 first = blockIdx.y * a.part_steps;
  const i64 end = output < a.outputs ? smaller(a.all_steps, first + a.part_steps) : 0;

  Addresses<OPERANDS> start = a.bases;
  a.kept.seek(start.at, output < a.outputs ? output : 0);
  Value total = widen(convert<Compute>(with_bits(Identity(), a.identity)));
  i64 index = first + lane;
#ifdef ONLY_INPUT
  // With no test between them, several loads are under way at once, which memory needs for its full speed.
  if (is_pack<ONLY_INPUT, WIDTH>(start.at[1], a.folded.inner_stride(1), WIDTH)) {
    for (const i64 whole = smaller(end, a.folded.sizes[0] / WIDTH); index + 3 * lanes < whole; index += 4 * lanes) {
      Pack<ONLY_INPUT, WIDTH> packs[4];
#pragma unroll
      for (int k = 0; k < 4; k++) packs[k] = ((const Pack<ONLY_INPUT, WIDTH>*) start.at[1])[index + k * lanes];
#pragma unroll
      for (int i = 0; i < 4 * WIDTH; i++) {
        Value pair[] = {total, widen(convert<Compute>(packs[i / WIDTH].lanes[i % WIDTH]))};
        total = step(pair);
      }
    }
  }
#endif
  for (; index < end; index += lanes) {
    Addresses<OPERANDS> here = start;
    i64 count = a.folded.seek(here.at, index, a.row_steps, WIDTH);
    Value values[WIDTH][OPERANDS];
#define LOAD(K, Kind) LOAD_OPERAND(a.folded, K, K, Kind)
    INPUTS(LOAD)
#pragma unroll
    for (int i = 0; i < WIDTH; i++) {
      values[i][0] = total;
      if (i < count) total = step(values[i]);
    }
  }

  for (int distance = lanes / 2; distance > 0; distance /= 2) {
    if (lane >= distance && lane < 2 * distance) totals[threadIdx.x] = total;
    __syncthreads();
    if (lane < distance) {
      Value pair[] = {total, totals[threadIdx.x + distance * (a.along ? 1 : slots)]};
      total = merge(pair);
    }
  }

  if (lane > 0 || output >= a.outputs) return;
  if (a.partials != 0) {
    ((Value*) a.partials)[blockIdx.y * a.outputs + output] = total;
  } else {
    Value pair[] = {total, (Value) a.elements};
    *(Output*) start.at[0] = convert<Output>(finish(pair));
  }
}
