// Each thread computes WIDTH neighbours. Operand 0 is the output.

struct Arguments {
  i64 threads, steps;
  Addresses<OPERANDS> bases;
  Grid<RANK, OPERANDS> grid;
};

extern "C" __global__ void __launch_bounds__(THREADS) KERNEL(const Arguments a) {
  if (thread_index() >= a.threads) return;
  Addresses<OPERANDS> here = a.bases;
  i64 count = a.grid.seek(here.at, thread_index(), a.steps, WIDTH);
  Value values[WIDTH][OPERANDS];
#define LOAD(K, Kind) LOAD_OPERAND(a.grid, K, K - 1, Kind)
  INPUTS(LOAD)
  Pack<Output, WIDTH> results;
#pragma unroll
  for (int i = 0; i < WIDTH; i++) results.lanes[i] = convert<Output>(formula(values[i]));
  Memory<Output>::store(here.at[0], a.grid.inner_stride(0), count, results);
}
