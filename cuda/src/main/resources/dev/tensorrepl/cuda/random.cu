// The same draws as the CPU backend's RandomFill.java. Each thread writes WIDTH neighbours.

struct Arguments { i64 count, output, key, low, span, precision; };

const u64 STEP = 0x9e3779b97f4a7c15ULL;

inline u64 mix(u64 z) {
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ULL;
  z = (z ^ z >> 27) * 0x94d049bb133111ebULL;
  return z ^ z >> 31;
}

inline Value uniform(u64 bits, const Arguments& a) {
  return (Value) (bits >> (64 - a.precision)) * ((Value) 1 / (Value) (1LL << a.precision));
}

inline float normal(u64 bits, float) {
  float u = ((float) (i32) (bits >> 33) + 0.5f) * 0x1p-31f, t = (float) (i32) bits * 0x1p-32f;
  return sqrtf(-2 * logf(u)) * sinpif(t);
}
inline double normal(u64 bits, double) {
  double u = ((double) (bits >> 1) + 0.5) * 0x1p-63, t = (double) (i64) mix(bits) * 0x1p-64;
  return sqrt(-2 * log(u)) * sinpi(t);
}
inline Value normal(u64 bits, const Arguments&) { return normal(bits, Value()); }

inline i64 integer(u64 bits, const Arguments& a) {
  const u64 span = a.span;
  while (bits * span < span && bits * span < -span % span) bits = mix(bits + STEP);
  return (i64) ((u64) a.low + __umul64hi(bits, span));
}

extern "C" __global__ void __launch_bounds__(THREADS) KERNEL(const Arguments a) {
  const i64 first = thread_index() * WIDTH;
  if (first >= a.count) return;
  Pack<Output, WIDTH> results;
#pragma unroll
  for (int i = 0; i < WIDTH; i++) results.lanes[i] = convert<Output>(DRAW(mix(mix(a.key) + (first + i) * STEP), a));
  Memory<Output>::store(a.output + first * sizeof(Output), sizeof(Output), a.count - first, results);
}
