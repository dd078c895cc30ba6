// The primitives that C has no operator or function for. Primitive.java says what each means.

// Through unsigned types, since signed overflow is undefined.
template <class T> inline T add(T x, T y) { return (T) ((u64) x + (u64) y); }
template <class T> inline T sub(T x, T y) { return (T) ((u64) x - (u64) y); }
template <class T> inline T mul(T x, T y) { return (T) ((u64) x * (u64) y); }
template <class T> inline T neg(T x) { return (T) -(u64) x; }
template <class T> inline T magnitude(T x) { return x < 0 ? neg(x) : x; }
template <class T> inline T larger(T x, T y) { return x > y || x != x ? x : y; }
template <class T> inline T smaller(T x, T y) { return x < y || x != x ? x : y; }

template <class T> inline T power(T x, T y) {
  if (y < 0) return x == 1 || x == (T) -1 ? (y & 1 ? x : (T) 1) : (T) 0;
  T result = 1;
  for (; y != 0; x = mul(x, x), y >>= 1) result = y & 1 ? mul(result, x) : result;
  return result;
}

template <class T> inline T truncated_mod(T x, T y) { return y == 0 || (y < 0 && y == (T) -1) ? 0 : x % y; }
inline float truncated_mod(float x, float y) { return fmodf(x, y); }
inline double truncated_mod(double x, double y) { return fmod(x, y); }

template <class T> inline bool rounds_down(T rest, T y) { return rest != 0 && (rest < 0) != (y < 0); }

template <class T> inline T floor_mod(T x, T y) {
  T rest = truncated_mod(x, y);
  return rounds_down(rest, y) ? rest + y : rest;
}

template <class T> inline T floor_div(T x, T y) {
  return y == 0 ? 0 : y < 0 && y == (T) -1 ? neg(x) : x / y - rounds_down(truncated_mod(x, y), y);
}
inline double floor_div(double x, double y) {
  if (y == 0) return x / y;
  double rest = fmod(x, y);
  double quotient = rint((x - rest) / y) - rounds_down(rest, y);
  return quotient == 0 ? copysign(0.0, x / y) : quotient;
}
inline float floor_div(float x, float y) { return (float) floor_div((double) x, (double) y); }

template <class T> inline T shift_left(T x, T count) { return count < 0 || count >= 64 ? 0 : (T) ((u64) x << count); }
template <class T> inline T shift_right(T x, T count) { return (T) ((i64) x >> (count < 0 || count >= 64 ? 63 : count)); }

template <class T> inline T bits_of(T x) { return x; }
inline i32 bits_of(float x) { return __float_as_int(x); }
inline i64 bits_of(double x) { return __double_as_longlong(x); }
template <class T> inline T with_bits(T, i64 bits) { return (T) bits; }
inline float with_bits(float, i64 bits) { return __int_as_float((i32) bits); }
inline double with_bits(double, i64 bits) { return __longlong_as_double(bits); }

template <class T> inline T bits_and(T x, T y) { return with_bits(x, bits_of(x) & bits_of(y)); }
template <class T> inline T bits_or(T x, T y) { return with_bits(x, bits_of(x) | bits_of(y)); }
template <class T> inline T bits_xor(T x, T y) { return with_bits(x, bits_of(x) ^ bits_of(y)); }
