// A warp's product on the tensor cores, for every scalar type.
#pragma once

#include "misc/cuda/intrinsics.cuh"

namespace frond::gpu {

// Lane 4g + t holds, of a 16x8 A, an 8x8 B and a 16x8 C:
//   A(g, t), A(g + 8, t), A(g, t + 4), A(g + 8, t + 4)
//   B(t, g), B(t + 4, g)
//   C(g, 2t), C(g, 2t + 1), C(g + 8, 2t), C(g + 8, 2t + 1)
__device__ inline int tensor_group() { return threadIdx.x % warp_size / 4; }
__device__ inline int tensor_member() { return threadIdx.x % 4; }

// C += A B
__device__ __forceinline__ void multiply_add(const double (&a)[4], const double (&b)[2], double (&c)[4]) {
  tensor_product(a, b, c);
}

// Three TF32 products give single precision, if they are summed outside the tensor cores, which truncate (Ootomo and
// Yokota, "Recovering single precision accuracy from Tensor Cores").
__device__ __forceinline__ void multiply_add(const float (&a)[4], const float (&b)[2], float (&c)[4]) {
  float a_high[4], a_low[4], b_high[2], b_low[2], sum[4] = {};
  const auto split = [](float value, float& high, float& low) {
    high = to_tf32(value);
    low = to_tf32(value - high);
  };
  for (int e = 0; e < 4; ++e) split(a[e], a_high[e], a_low[e]);
  for (int e = 0; e < 2; ++e) split(b[e], b_high[e], b_low[e]);
  tensor_product(a_low, b_high, sum);
  tensor_product(a_high, b_low, sum);
  tensor_product(a_high, b_high, sum);
  for (int e = 0; e < 4; ++e) c[e] += sum[e];
}

template <class R>
__device__ __forceinline__ void multiply_add(const Complex<R> (&a)[4], const Complex<R> (&b)[2], Complex<R> (&c)[4]) {
  const R a_re[] = {a[0].re, a[1].re, a[2].re, a[3].re};
  const R a_im[] = {a[0].im, a[1].im, a[2].im, a[3].im};
  R c_re[] = {c[0].re, c[1].re, c[2].re, c[3].re};
  R c_im[] = {c[0].im, c[1].im, c[2].im, c[3].im};
  multiply_add(a_re, {b[0].re, b[1].re}, c_re);
  multiply_add(a_re, {b[0].im, b[1].im}, c_im);
  multiply_add(a_im, {-b[0].im, -b[1].im}, c_re);
  multiply_add(a_im, {b[0].re, b[1].re}, c_im);
  for (int e = 0; e < 4; ++e) c[e] = {c_re[e], c_im[e]};
}

}  // namespace frond::gpu
