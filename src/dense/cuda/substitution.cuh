// Solves X Q^T = B for a small lower triangular Q, eight columns at a time, with the rows of X in registers.
#pragma once

#include "dense/cuda/tensor.cuh"

namespace frond::gpu {

// Each warp takes 16 rows of X, and prepares 8 rows of Q.
template <class T, int width> class Substitution {
  static constexpr int blocks = width / 8;

 public:
  static constexpr int threads = blocks * warp_size, rows = blocks * 16;

  // Calls visit(i, j, x) on this thread's entries.
  template <class Visit> __device__ __forceinline__ void for_each(Visit visit) {
    const int first_row = threadIdx.x / warp_size * 16 + tensor_group();
#pragma unroll
    for (int q = 0; q < blocks; ++q)
#pragma unroll
      for (int e = 0; e < 4; ++e) visit(first_row + e / 2 * 8, 8 * q + 2 * tensor_member() + e % 2, x_[q][e]);
  }

  // below(i, j) is Q(i, j) for i > j, and scale(j) is 1 / Q(j, j), or zero to drop a column. The whole thread block
  // must call this.
  template <class Below, class Scale>
  __device__ __forceinline__ void solve(int size, int used_rows, Below below, Scale scale) {
    // The blocks of -Q, with inverses on the diagonal. Lane 4g + t keeps entries (g, 2t) and (g, 2t + 1) of each.
    __shared__ Pair<T> triangle[blocks * (blocks + 1) / 2][warp_size];
    const int lane = threadIdx.x % warp_size;
    const int warp = threadIdx.x / warp_size;
    const int i = 8 * warp + tensor_group();
    const auto place = [](int r, int q) { return r * (r + 1) / 2 + q; };
    const auto read = [&](int q) {
      const int j = 8 * q + 2 * tensor_member();
      return Pair<T>{j < i && i < size ? -below(i, j) : T(0), j + 1 < i && i < size ? -below(i, j + 1) : T(0)};
    };
    if (8 * warp < size) {
      const Pair<T> diagonal = read(warp);
      const T own_scale = i < size ? scale(i) : T(0);
#pragma unroll
      for (int q = 0; q < blocks - 1; ++q)
        if (q < warp) triangle[place(warp, q)][lane] = read(q);
      triangle[place(warp, warp)][lane] = invert(diagonal, own_scale);
    }
    __syncthreads();
    if (16 * warp >= used_rows) return;

    // A result serves as a left operand with its columns taken in the order 0, 2, 4, 6, 1, 3, 5, 7.
    const auto add_product = [&](const T(&x)[4], int r, int q, T(&sums)[4]) {
      const Pair<T> block = triangle[place(r, q)][lane];
      multiply_add({x[0], x[2], x[1], x[3]}, {block.first, block.second}, sums);
    };
#pragma unroll
    for (int q = 0; q < blocks; ++q) {
      if (8 * q >= size) break;
      T solved[4] = {};
      add_product(x_[q], q, q, solved);
      for (int e = 0; e < 4; ++e) x_[q][e] = solved[e];
#pragma unroll
      for (int r = q + 1; r < blocks; ++r)
        if (8 * r < size) add_product(solved, r, q, x_[r]);
    }
  }

 private:
  // The inverse of a diagonal block, from minus its entries below the diagonal and the scale of this lane's row.
  __device__ static Pair<T> invert(Pair<T> negated, T scale) {
    const int row = tensor_group();
    const int member = tensor_member();
    Pair<T> y{T(row == 2 * member ? 1 : 0), T(row == 2 * member + 1 ? 1 : 0)};
#pragma unroll
    for (int k = 0; k < 7; ++k) {
      const T weight = shuffle(k % 2 ? negated.second : negated.first, 4 * row + k / 2) * shuffle(scale, 4 * k);
      const Pair<T> above{shuffle(y.first, 4 * k + member), shuffle(y.second, 4 * k + member)};
      if (row > k) {
        y.first += weight * above.first;
        y.second += weight * above.second;
      }
    }
    return {y.first * scale, y.second * scale};
  }

  T x_[blocks][4];
};

}  // namespace frond::gpu
