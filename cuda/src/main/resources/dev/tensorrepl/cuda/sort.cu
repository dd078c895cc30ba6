// One pass of a bitonic sorting network over each row. Every exchange puts the smaller element first, so rows of any
// length work: what lies past the end counts as larger than all else. Indices break ties, which makes it stable.

struct Arguments {
  i64 count, length, keys, indices, descending;
  // A position's partner differs from it in these bits. With none, the pass prepares keys and indices.
  i64 partner;
};

// An integer that compares as the key does. Both zeros are equal, and NaN is the largest.
inline i64 ordered(i64 key) { return key; }
inline i64 ordered(double key) {
  i64 size = bits_of(key) & 0x7fffffffffffffffLL;
  return key != key ? 0x7fffffffffffffffLL : key < 0 ? -size : size;
}

extern "C" __global__ void __launch_bounds__(THREADS) KERNEL(const Arguments a) {
  const i64 here = thread_index(), position = here % a.length, other = position ^ a.partner;
  if (here >= a.count) return;
  i64 *keys = (i64*) a.keys, *indices = (i64*) a.indices;
  if (a.partner == 0) {
    keys[here] = ordered(with_bits(Key(), keys[here])) ^ -a.descending;
    indices[here] = position;
  } else if (position < other && other < a.length) {
    const i64 there = here + other - position;
    const i64 key = keys[here], other_key = keys[there], index = indices[here], other_index = indices[there];
    if (other_key < key || (other_key == key && other_index < index)) {
      keys[here] = other_key, keys[there] = key;
      indices[here] = other_index, indices[there] = index;
    }
  }
}
