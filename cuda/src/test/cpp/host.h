// What a generated kernel needs in order to be compiled for the host. It includes nothing, which keeps that quick.

#define __global__
#define __shared__ static
#define __launch_bounds__(threads)

struct Index { unsigned x, y; };
extern "C" Index standin_block, standin_thread;
extern "C" void __syncthreads();
#define blockIdx standin_block
#define threadIdx standin_thread

template <class To, class From> inline To reinterpreted(From x) { return __builtin_bit_cast(To, x); }
inline float __int_as_float(int x) { return reinterpreted<float>(x); }
inline int __float_as_int(float x) { return reinterpreted<int>(x); }
inline double __longlong_as_double(long long x) { return reinterpreted<double>(x); }
inline long long __double_as_longlong(double x) { return reinterpreted<long long>(x); }
inline unsigned long long __umul64hi(unsigned long long x, unsigned long long y) { return (unsigned __int128) x * y >> 64; }
extern "C" float float_of_half(unsigned short);
extern "C" unsigned short half_of_float(float);
template <class T> inline void atomicAdd(T* target, T value) { *target += value; }

#define UNARY(name) extern "C" double name(double); extern "C" float name##f(float);
#define BINARY(name) extern "C" double name(double, double); extern "C" float name##f(float, float);
UNARY(fabs) UNARY(floor) UNARY(rint) UNARY(sqrt) UNARY(exp) UNARY(expm1) UNARY(log) UNARY(log1p) UNARY(log2)
UNARY(log10) UNARY(sin) UNARY(cos) UNARY(tan) UNARY(asin) UNARY(acos) UNARY(atan) UNARY(sinh) UNARY(cosh) UNARY(tanh)
UNARY(asinh) UNARY(acosh) UNARY(atanh) UNARY(erf)
BINARY(pow) BINARY(fmod) BINARY(atan2) BINARY(hypot) BINARY(nextafter) BINARY(copysign)
#define sinpi(x) sin((x) * 3.14159265358979323846)
#define sinpif(x) (float) sinpi(x)
