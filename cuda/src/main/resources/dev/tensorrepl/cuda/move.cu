// Each thread moves one element. The operands are the plain elements, the picked ones, and the index.

struct Arguments {
  i64 count, stride, size;
  Addresses<3> bases;
  Grid<RANK, 3> grid;
};

template <class T> inline void gather(T* plain, T* picked) { *plain = *picked; }
template <class T> inline void scatter(T* plain, T* picked) { *picked = *plain; }
template <class T> inline void scatter_add(T* plain, T* picked) { atomicAdd(picked, *plain); }
inline void scatter_add(i64* plain, i64* picked) { atomicAdd((u64*) picked, (u64) *plain); }

extern "C" __global__ void __launch_bounds__(THREADS) KERNEL(const Arguments a) {
  if (thread_index() >= a.count) return;
  Addresses<3> here = a.bases;
  a.grid.seek(here.at, thread_index());
  i64 index = *(const i64*) here.at[2];
  // Clamped, in case another thread has written to the index since it was checked.
  i64 position = larger(0LL, smaller(index < 0 ? index + a.size : index, a.size - 1));
  MOVE((Element*) here.at[0], (Element*) (here.at[1] + position * a.stride));
}
