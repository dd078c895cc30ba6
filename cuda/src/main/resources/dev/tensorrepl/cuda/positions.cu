// Writes each true element's position at its rank among them, which a running sum of the mask has given.

struct Arguments { i64 count, mask, ranks, output, room; };

extern "C" __global__ void __launch_bounds__(THREADS) KERNEL(const Arguments a) {
  const i64 i = thread_index();
  if (i >= a.count || !((const u8*) a.mask)[i]) return;
  const i64 rank = ((const i64*) a.ranks)[i];
  if (rank >= 1 && rank <= a.room) ((i64*) a.output)[rank - 1] = i;
}
