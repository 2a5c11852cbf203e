// One thread block's tile of A B^T, held in registers.
#pragma once

#include "dense/cuda/tensor.cuh"

namespace frond::gpu {

// A square tile shared among warps_down by warps_across warps, with `stages` slices of the operands in flight.
template <int size_, int warps_down_, int warps_across_, int stages_> struct TileShape {
  static constexpr int slice = 16;
  static constexpr int size = size_;
  static constexpr int warps_down = warps_down_;
  static constexpr int warps_across = warps_across_;
  static constexpr int stages = stages_;
  static constexpr int threads = warps_down * warps_across * warp_size;
};

template <class T> struct Element {
  const T* address;
  bool present;  // if not, the element is zero
};

// A column-major matrix of `size` rows, whose columns start on multiples of 16 bytes and are padded to such.
template <class T> struct Aligned {
  const T* data;
  Index leading, size;
};

// The direction in which an operand's entries adjoin in memory.
enum class Contiguous {
  across,   // along the tile's rows or columns
  aligned,  // likewise, in an Aligned matrix
  deep,     // along the inner sum
};

template <class T, class Shape, Contiguous a_order, Contiguous b_order> class TileProduct {
  static constexpr int size = Shape::size;
  static constexpr int slice = Shape::slice;
  static constexpr int warp_rows = size / Shape::warps_down;
  static constexpr int warp_columns = size / Shape::warps_across;
  static constexpr int down = warp_rows / 16;
  static constexpr int across = warp_columns / 8;

 public:
  // A lane takes neighbouring rows, so that it moves two at once, unless one fills 16 bytes.
  static constexpr bool paired = sizeof(T) < 16;
  static constexpr int pair_distance = paired ? 1 : 8;

 private:
  // A slice in shared memory, padded against bank conflicts.
  template <Contiguous run> struct Operand {
    static constexpr int stride = run == Contiguous::deep ? slice + (paired ? 2 : 4) : size + 32 / sizeof(T);
    static constexpr int length = stride * (run == Contiguous::deep ? size : slice);
    __device__ static int place(int i, int l) { return run == Contiguous::deep ? i * stride + l : l * stride + i; }

    template <class Source> __device__ __forceinline__ static void load(T* to, Index first, Index end, Source source) {
      constexpr int each = run == Contiguous::aligned ? 16 / sizeof(T) : 1;
      constexpr int copies = (run == Contiguous::deep ? slice : size) / each;
      constexpr int runs_at_once = Shape::threads / copies;
      constexpr int passes = size * slice / each / Shape::threads;
      const int along = threadIdx.x % copies * each;
      const int start = threadIdx.x / copies;
      if constexpr (run == Contiguous::aligned) {
        const T* from = source.data + along + Offset{first + start} * source.leading;
        const Index depth = along < source.size ? end - first - start : 0;
#pragma unroll
        for (int pass = 0; pass < passes; ++pass) {
          copy_async<each>(to + place(along, start + pass * runs_at_once), from, pass * runs_at_once < depth);
          from += Offset{runs_at_once} * source.leading;
        }
      } else {
#pragma unroll
        for (int pass = 0; pass < passes; ++pass) {
          const int other = start + pass * runs_at_once;
          const int i = run == Contiguous::deep ? other : along;
          const int l = run == Contiguous::deep ? along : other;
          const Element<T> element = source(i, min(first + l, end - 1));
          copy_async<each>(to + place(i, l), element.address, element.present && first + l < end);
        }
      }
    }
  };
  using Left = Operand<a_order>;
  using Right = Operand<b_order>;
  static constexpr int stage_length = Left::length + Right::length;

 public:
  static constexpr std::size_t shared_bytes = Shape::stages * stage_length * sizeof(T);

  // These bound this warp's part of the tile.
  __device__ static int first_row() { return threadIdx.x / warp_size % Shape::warps_down * warp_rows; }
  __device__ static int end_row() { return first_row() + warp_rows; }
  __device__ static int first_column() { return threadIdx.x / warp_size / Shape::warps_down * warp_columns; }

  // Adds a(i, l) b(j, l) over l in [begin, end); each operand is Aligned or is a function that gives an Element. The
  // whole thread block calls `prepare` while the first slices arrive. A warp whose part is not `wanted` only helps to
  // load.
  template <class A, class B, class Prepare>
  __device__ void accumulate(Index begin, Index end, A a, B b, bool conjugate_a, bool conjugate_b, bool wanted,
                             Prepare prepare) {
    T* const shared = dynamic_shared<T>();
    const auto fetch = [&](Index first, int stage) {
      if (first < end) {
        Left::load(shared + stage * stage_length, first, end, a);
        Right::load(shared + stage * stage_length + Left::length, first, end, b);
      }
      commit_copies();
    };
    for (int stage = 0; stage < Shape::stages - 1; ++stage) fetch(begin + stage * slice, stage);
    prepare();
#pragma unroll 1
    for (int stage = 0; begin < end; begin += slice) {
      await_copies<Shape::stages - 2>();
      __syncthreads();
      fetch(begin + (Shape::stages - 1) * slice, stage == 0 ? Shape::stages - 1 : stage - 1);
      const T* left = shared + stage * stage_length;
      if (wanted) multiply(left, left + Left::length, conjugate_a, conjugate_b);
      stage = stage + 1 == Shape::stages ? 0 : stage + 1;
    }
  }

  // Calls visit(i, j, sum, next) on this thread's entries (i, j) and (i + pair_distance, j).
  template <class Visit> __device__ __forceinline__ void for_each_pair(Visit visit) {
#pragma unroll
    for (int q = 0; q < across; ++q)
#pragma unroll
      for (int odd = 0; odd < 2; ++odd)
#pragma unroll
        for (int p = 0; p < down; ++p)
          visit(row(p), first_column() + 8 * q + 2 * tensor_member() + odd, sums_[p][q][odd], sums_[p][q][2 + odd]);
  }

  // Calls visit(i, j, sum) on this thread's entries.
  template <class Visit> __device__ __forceinline__ void for_each(Visit visit) {
    for_each_pair([&](int i, int j, T& sum, T& next) {
      visit(i, j, sum);
      visit(i + pair_distance, j, next);
    });
  }

 private:
  __device__ static int row(int p) { return first_row() + 16 * p + (paired ? 2 : 1) * tensor_group(); }

  __device__ __forceinline__ static Pair<T> read_rows(const T* a, int i, int l) {
    if constexpr (paired && a_order != Contiguous::deep)
      return *reinterpret_cast<const Pair<T>*>(a + Left::place(i, l));
    else
      return {read_parts(a[Left::place(i, l)]), read_parts(a[Left::place(i + pair_distance, l)])};
  }

  // The tensor cores want real and imaginary parts in registers far apart, where one wide load cannot put them.
  __device__ __forceinline__ static T read_parts(const T& entry) {
    if constexpr (is_complex<T>)
      return {static_cast<const volatile Real<T>&>(entry.re), static_cast<const volatile Real<T>&>(entry.im)};
    else
      return entry;
  }

  __device__ __forceinline__ void multiply(const T* a, const T* b, bool conjugate_a, bool conjugate_b) {
    constexpr int steps_at_once = is_complex<T> ? 1 : 2;
#pragma unroll steps_at_once
    for (int step = 0; step < slice; step += 8) {
      const int l = step + tensor_member();
      T right[across][2];
#pragma unroll
      for (int q = 0; q < across; ++q)
        for (int e = 0; e < 2; ++e)
          right[q][e] = conjugate_if(conjugate_b,
                                     read_parts(b[Right::place(first_column() + 8 * q + tensor_group(), l + 4 * e)]));
#pragma unroll
      for (int p = 0; p < down; ++p) {
        const Pair<T> near = read_rows(a, row(p), l);
        const Pair<T> far = read_rows(a, row(p), l + 4);
        T left[] = {near.first, near.second, far.first, far.second};
        for (T& entry : left) entry = conjugate_if(conjugate_a, entry);
#pragma unroll
        for (int q = 0; q < across; ++q) multiply_add(left, right[q], sums_[p][q]);
      }
    }
  }

  T sums_[down][across][4] = {};
};

}  // namespace frond::gpu
