// How kernels find their elements. Every argument is an i64, in the order in which Arguments.java writes them.

#define THREADS 256

inline i64 thread_index() { return (i64) blockIdx.x * THREADS + threadIdx.x; }

// Merged dimensions, outermost first, with each operand's strides in bytes.
template <int RANK, int OPERANDS> struct Grid {
  i64 sizes[RANK];
  i64 strides[RANK][OPERANDS];

  // Moves every operand to the position with this row-major index. The inner dimension is counted in steps of
  // `width` elements, of which it has `steps`. Returns how many elements there are from that position on in its row.
  i64 seek(i64 (&at)[OPERANDS], i64 index, i64 steps, int width) const {
    i64 left = 0;
#pragma unroll
    for (int dim = RANK - 1; dim >= 0; dim--) {
      i64 outer = dim == 0 ? 0 : index / (dim == RANK - 1 ? steps : sizes[dim]);
      i64 position = dim == RANK - 1 ? (index - outer * steps) * width : index - outer * sizes[dim];
      if (dim == RANK - 1) left = sizes[dim] - position;
#pragma unroll
      for (int k = 0; k < OPERANDS; k++) at[k] += position * strides[dim][k];
      index = outer;
    }
    return left;
  }

  void seek(i64 (&at)[OPERANDS], i64 index) const { seek(at, index, sizes[RANK - 1], 1); }

  i64 inner_stride(int operand) const { return strides[RANK - 1][operand]; }
};

template <int COUNT> struct Addresses { i64 at[COUNT]; };

// Neighbouring elements that move in one instruction, or in as few as there can be.
template <class T, int WIDTH> struct alignas(sizeof(T) * WIDTH < 16 ? sizeof(T) * WIDTH : 16) Pack { T lanes[WIDTH]; };

template <class T, int WIDTH> inline bool is_pack(i64 at, i64 stride, i64 count) {
  return stride == sizeof(T) && count >= WIDTH && (at & (alignof(Pack<T, WIDTH>) - 1)) == 0;
}

// The kinds of Operand.java. Lanes from `count` on repeat the first, so that they are safe to compute with.
template <class T> struct Memory {
  template <int WIDTH> static Pack<T, WIDTH> load(i64 at, i64 stride, i64 count) {
    if (is_pack<T, WIDTH>(at, stride, count)) return *(const Pack<T, WIDTH>*) at;
    Pack<T, WIDTH> pack;
#pragma unroll
    for (int i = 0; i < WIDTH; i++) pack.lanes[i] = *(const T*) (at + (i < count ? i : 0) * stride);
    return pack;
  }

  template <int WIDTH> static void store(i64 at, i64 stride, i64 count, const Pack<T, WIDTH>& pack) {
    if (is_pack<T, WIDTH>(at, stride, count)) {
      *(Pack<T, WIDTH>*) at = pack;
      return;
    }
#pragma unroll
    for (int i = 0; i < WIDTH; i++) {
      if (i < count) *(T*) (at + i * stride) = pack.lanes[i];
    }
  }
};

template <class T> struct Immediate {
  template <int WIDTH> static Pack<T, WIDTH> load(i64 bits, i64, i64) {
    Pack<T, WIDTH> pack;
#pragma unroll
    for (int i = 0; i < WIDTH; i++) pack.lanes[i] = with_bits(T(), bits);
    return pack;
  }
};

template <class T> struct Counter {
  template <int WIDTH> static Pack<T, WIDTH> load(i64 first, i64 step, i64) {
    Pack<T, WIDTH> pack;
#pragma unroll
    for (int i = 0; i < WIDTH; i++) pack.lanes[i] = add(first, mul((i64) i, step));
    return pack;
  }
};

// Reads operand K into column COLUMN of `values`, as the compute type. It needs `grid`, `here` and `count`.
#define LOAD_OPERAND(grid, K, COLUMN, Kind)                                                                      \
  {                                                                                                              \
    auto pack = Kind::template load<WIDTH>(here.at[K], grid.inner_stride(K), count);                             \
    _Pragma("unroll") for (int i = 0; i < WIDTH; i++) values[i][COLUMN] = widen(convert<Compute>(pack.lanes[i])); \
  }
