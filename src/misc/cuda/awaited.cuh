// Values that one thread of a kernel publishes and others wait for. Until then their place holds a NaN of all ones, so
// each is its own flag and no fence is needed. The thread that will publish must already be running.
#pragma once

#include <cuda/atomic>

#include "misc/scalar.hpp"

namespace frond {

template <class T> __device__ T awaited() {
  if constexpr (is_complex<T>)
    return {awaited<Real<T>>(), awaited<Real<T>>()};
  else if constexpr (std::is_same_v<T, double>)
    return __longlong_as_double(-1);
  else
    return __int_as_float(-1);
}

template <class T> __device__ bool is_awaited(T value) {
  if constexpr (is_complex<T>)
    return is_awaited(value.re) || is_awaited(value.im);
  else if constexpr (std::is_same_v<T, double>)
    return __double_as_longlong(value) == -1;
  else
    return __float_as_int(value) == -1;
}

// Stores a value for the threads that wait for it. One that happens to be that NaN is stored as another NaN.
template <class T> __device__ void publish(T* place, T value) {
  if constexpr (is_complex<T>) {
    publish(&place->re, value.re);
    publish(&place->im, value.im);
  } else
    cuda::atomic_ref<T, cuda::thread_scope_device>(*place).store(is_awaited(value) ? T(NAN) : value,
                                                                 cuda::memory_order_relaxed);
}

template <class T> __device__ T peek(const T* place) {
  if constexpr (is_complex<T>)
    return {peek(&place->re), peek(&place->im)};
  else
    return cuda::atomic_ref<T, cuda::thread_scope_device>(*const_cast<T*>(place)).load(cuda::memory_order_relaxed);
}

// Waits for the values at those places that are not null, and returns their sum.
template <int count, class T> __device__ T await_sum(const T* const (&places)[count]) {
  for (;;) {
    T values[count];
#pragma unroll
    for (int k = 0; k < count; ++k) values[k] = places[k] ? peek(places[k]) : T(0);
    T sum = values[0];
    bool waits = is_awaited(sum);
#pragma unroll
    for (int k = 1; k < count; ++k) {
      sum += values[k];
      waits |= is_awaited(values[k]);
    }
    if (!waits) return sum;
  }
}

template <class T> __device__ T await_value(const T* place) {
  T value = peek(place);
  while (is_awaited(value)) {
    value = peek(place);
  }
  return value;
}

}  // namespace frond
