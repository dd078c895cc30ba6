// Dtypes, and conversions that give what the CPU backend gives. NVRTC has no standard headers.

typedef unsigned char u8;
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned int u32;
typedef unsigned long long u64;

struct Bool { u8 bits; };
struct Half { unsigned short bits; };
struct Bfloat { unsigned short bits; };

#ifdef __CUDA_ARCH__
inline float float_of_half(unsigned short bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}
inline unsigned short half_of_float(float value) {
  unsigned short bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}
#endif

// The value of a stored element, in a type that has arithmetic.
template <class T> inline T widen(T x) { return x; }
inline u8 widen(Bool x) { return x.bits; }
inline float widen(Bfloat x) { return __int_as_float((u32) x.bits << 16); }
inline float widen(Half x) { return float_of_half(x.bits); }

// As in Java, a float stops at the ends of a long, or else of an int, and NaN is 0.
template <class To, class From> inline To truncate(From x) {
  const i64 most = sizeof(To) == 8 ? 0x7fffffffffffffffLL : 0x7fffffff;
  return (To) (x != x ? 0 : x >= (From) most ? most : x <= (From) (-most - 1) ? -most - 1 : (i64) x);
}

template <class To> struct Convert {
  template <class From> static To from(From x) { return (To) x; }
  static To from(float x) { return truncate<To>(x); }
  static To from(double x) { return truncate<To>(x); }
};
template <> struct Convert<float> {
  template <class From> static float from(From x) { return (float) x; }
};
template <> struct Convert<double> {
  template <class From> static double from(From x) { return (double) x; }
};
template <> struct Convert<Bool> {
  template <class From> static Bool from(From x) { return {(u8) (x != 0)}; }
};
template <> struct Convert<Bfloat> {
  template <class From> static Bfloat from(From x) {
    u32 bits = __float_as_int((float) x);
    return {(unsigned short) (x != x ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
  }
};
template <> struct Convert<Half> {
  template <class From> static Half from(From x) { return {half_of_float((float) x)}; }
};

template <class To, class From> inline To convert(From x) { return Convert<To>::from(widen(x)); }
