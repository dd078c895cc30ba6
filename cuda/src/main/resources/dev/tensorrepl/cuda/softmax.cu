// A block takes one contiguous row. It reads it twice, the second time mostly from the cache, and writes it once.

struct Arguments { i64 length, input, output; };

// The largest element so far, and the sum of the exponentials of the elements less that one.
struct Running {
  Value peak, sum;

  void add(Running other) {
    Value highest = larger(peak, other.peak);
    sum = (peak == highest ? sum : sum * EXP(peak - highest)) +
          (other.peak == highest ? other.sum : other.sum * EXP(other.peak - highest));
    peak = highest;
  }
};

extern "C" __global__ void __launch_bounds__(THREADS) KERNEL(const Arguments a) {
  __shared__ Running shared[THREADS];
  const i64 size = sizeof(Output), row = blockIdx.x * a.length * size;
  Running own = {(Value) __longlong_as_double(0xfff0000000000000ULL), 0};
  for (i64 first = threadIdx.x * WIDTH; first < a.length; first += THREADS * WIDTH) {
    auto pack = Memory<Output>::load<WIDTH>(a.input + row + first * size, size, a.length - first);
#pragma unroll
    for (int i = 0; i < WIDTH; i++) {
      if (first + i < a.length) own.add({widen(pack.lanes[i]), 1});
    }
  }

  for (int distance = THREADS / 2; distance > 0; distance /= 2) {
    if (threadIdx.x >= distance && threadIdx.x < 2 * distance) shared[threadIdx.x] = own;
    __syncthreads();
    if (threadIdx.x < distance) own.add(shared[threadIdx.x + distance]);
  }
  if (threadIdx.x == 0) shared[0] = own;
  __syncthreads();

  // An infinite peak makes the whole row NaN, as it does in a sum of the shifted exponentials.
  const Value peak = shared[0].peak, scale = 1 / (shared[0].sum + (peak - peak));
  for (i64 first = threadIdx.x * WIDTH; first < a.length; first += THREADS * WIDTH) {
    auto pack = Memory<Output>::load<WIDTH>(a.input + row + first * size, size, a.length - first);
#pragma unroll
    for (int i = 0; i < WIDTH; i++) pack.lanes[i] = convert<Output>(EXP(widen(pack.lanes[i]) - peak) * scale);
    Memory<Output>::store(a.output + row + first * size, size, a.length - first, pack);
  }
}
