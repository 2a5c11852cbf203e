// Work with the factored diagonal blocks: solving for the rows below them, and inverting them for the triangular
// solves.
#include "dense/cuda/substitution.cuh"
#include "dense/cuda/tile_product.cuh"
#include "sparse/numeric/cuda/kernel_support.cuh"

namespace frond::gpu {
namespace {

// 1 / Q(j, j) for a factored block Q of the given side, and zero where the step was dropped.
template <class T> __device__ T diagonal_scale(const DeviceFronts<T>& data, int side, Index step, const T& stored) {
  if (data.method == Method::cholesky) return T(1 / real_part(stored));
  return is_dropped(data.states[step]) ? T(0) : side == 0 ? T(1) : reciprocal(stored);
}

// Cholesky: L21 = A21 L11^-H. LU: L21 = A21 Q U11^-1 and U12 = L11^-1 P A12. LDL: W = A21 P L11^-H, L21 = W D^-1.
template <class T, int width>
__global__ __launch_bounds__(Substitution<T, width>::threads,
                             512 / Substitution<T, width>::threads) void solve_below_kernel(DeviceFronts<T> data,
                                                                                            const Task* tasks,
                                                                                            Index begin) {
  const Task task = tasks[blockIdx.x];
  const FrontDescriptor& front = data.fronts[task.front];
  const bool cholesky = data.method == Method::cholesky;
  const bool lu = data.method == Method::lu;
  const bool hermitian = is_hermitian(data.method);
  const int size = min(width, front.pivots - begin);
  const int side = blockIdx.y;
  const int block_side = lu ? 1 - side : 0;
  const Index first = front.first_pivot + begin;
  const Index first_row = begin + size + task.row * task_size::rows_below(width);
  const Index rows = front.rows() - first_row;
  const Columns<T> block = panel_of(data, front, block_side, begin).from(begin, begin);
  const Columns<T> target = panel_of(data, front, side, begin).from(first_row, begin);
  const Columns<T> product = panel_of(data, front, 1, begin).from(first_row, begin);
  await_earlier_kernels();

  __shared__ Index sources[width];
  __shared__ T own[width], other[width];
  __shared__ int partner[width];
  if (!cholesky) {
    if (const int j = threadIdx.x; j < size) {
      sources[j] = (side ? data.row_order : data.column_order)[first + j] - first;
      const InverseRow<T> inverse(data, first + j);
      own[j] = inverse.own;
      other[j] = conjugate_if(hermitian, inverse.other);
      partner[j] = inverse.partner;
    }
    __syncthreads();
  }
  static_assert(Substitution<T, width>::rows == task_size::rows_below(width));
  Substitution<T, width> x;
  x.for_each(
      [&](int i, int j, T& entry) { entry = load_if(i < rows && j < size, &target(i, cholesky ? j : sources[j])); });
  x.solve(
      size, rows, [&](int i, int j) { return conjugate_if(hermitian, block(i, j)); },
      [&](int j) { return diagonal_scale(data, block_side, first + j, block(j, j)); });

  Growth<T> growth;
  if (!cholesky && !lu) {
    x.for_each([&](int i, int j, T entry) {
      if (i < rows && j < size) {
        product(i, j) = conjugate_if(hermitian, entry);
        growth.note(entry);
      }
    });
    __syncwarp();
    x.for_each([&](int i, int j, T& entry) {
      if (i >= rows || j >= size) return;
      entry *= own[j];
      if (partner[j] != 0) entry += conjugate_if(hermitian, product(i, j + partner[j])) * other[j];
    });
  }
  x.for_each([&](int i, int j, T entry) {
    if (i < rows && j < size) {
      target(i, j) = entry;
      growth.note(entry);
    }
  });
  if (!cholesky) growth.report(data.call);
}

constexpr int permute_warps = 32;

// L10 = P1 L10: applies the row exchanges of one diagonal block to the columns left of it.
template <class T> __global__ void permute_left_kernel(DeviceFronts<T> data, const Task* tasks, int width) {
  const Task task = tasks[blockIdx.x];
  const FrontDescriptor& front = data.fronts[task.front];
  const Index begin = task.row * width;
  const Index first = front.first_pivot + begin;
  const Index size = min(width, front.pivots - begin);
  await_earlier_kernels();

  const Index* order = (blockIdx.y ? data.column_order : data.row_order) + first;
  const int low = WarpTeam::rank();
  const int high = low + warp_size;
  const int from_low = low < size ? order[low] - first : low;
  const int from_high = high < size ? order[high] - first : high;
  if (__all_sync(whole_warp, from_low == low && from_high == high)) return;
  for (Index j = threadIdx.x / warp_size; j < begin; j += permute_warps) {
    T* const rows = &panel_of(data, front, blockIdx.y, j)(begin, j);
    const T for_low = from_low != low ? rows[from_low] : T(0);
    const T for_high = from_high != high ? rows[from_high] : T(0);
    __syncwarp();
    if (from_low != low) rows[low] = for_low;
    if (from_high != high) rows[high] = for_high;
  }
}

// Replaces a triangular block Q by its inverse. Row i of I Q^-T is column i of Q^-1.
template <class T, int width>
__global__ __launch_bounds__(Substitution<T, width>::threads,
                             512 / Substitution<T, width>::threads) void invert_block_kernel(DeviceFronts<T> data,
                                                                                             const Task* tasks) {
  const Task task = tasks[blockIdx.x];
  const FrontDescriptor& front = data.fronts[task.front];
  const Index begin = task.row * width;
  const Index first = front.first_pivot + begin;
  const Index size = min(width, front.pivots - begin);
  const Columns<T> block = panel_of(data, front, blockIdx.y, begin).from(begin, begin);
  await_earlier_kernels();

  Substitution<T, width> x;
  x.for_each([](int i, int j, T& entry) { entry = T(i == j ? 1 : 0); });
  x.solve(
      size, size, [&](int i, int j) { return block(i, j); },
      [&](int j) { return diagonal_scale(data, blockIdx.y, first + j, block(j, j)); });
  x.for_each([&](int i, int j, T entry) {
    if (j >= i && j < size) block(j, i) = entry;
  });
}

using JoinShape = TileShape<task_size::small_tile, 2, 2, 3>;
template <class T, bool first_product>
using JoinTile = TileProduct<T, JoinShape, first_product ? Contiguous::deep : Contiguous::across, Contiguous::across>;

// The inverse of [L11 0; L21 L22] has X21 = -X22 (L21 X11). The inner product waits, transposed, above the diagonal.
template <class T, bool first_product>
__global__ __launch_bounds__(JoinShape::threads) void join_inverses_kernel(DeviceFronts<T> data, const Task* tasks,
                                                                           Index half) {
  const Task task = tasks[blockIdx.x];
  const FrontDescriptor& front = data.fronts[task.front];
  const Index row = task.row * JoinShape::size;
  const Index column = task.column * JoinShape::size;
  const Index middle = row / half * half;
  const Index rows = front.pivots - row;
  const Columns<T> q = panel_of(data, front, blockIdx.y, column);
  await_earlier_kernels();

  JoinTile<T, first_product> tile;
  if constexpr (first_product) {
    tile.accumulate(
        column, middle,
        [&](int j, Index l) {
          return Element<T>{&q(l, column + j), l >= column + j};
        },
        [&](int i, Index l) {
          return Element<T>{&q(row + i, l), i < rows};
        },
        false, false, true, [] {});
    tile.for_each([&](int j, int i, T sum) {
      if (i < rows) q(column + j, row + i) = sum;
    });
  } else {
    tile.accumulate(
        middle, row + min(rows, JoinShape::size),
        [&](int i, Index l) {
          return Element<T>{&q(row + i, l), i < rows && l <= row + i};
        },
        [&](int j, Index l) {
          return Element<T>{&q(column + j, l), true};
        },
        false, false, true, [] {});
    tile.for_each([&](int i, int j, T sum) {
      if (i < rows) q(row + i, column + j) = -sum;
    });
  }
}

}  // namespace

template <class T> void solve_below(const KernelLaunch<T>& work) {
  with_block_width<T>(work.launch.width, [&](auto chosen) {
    constexpr int width = decltype(chosen)::value;
    work.queue.launch(solve_below_kernel<T, width>, work.grid(Substitution<T, width>::threads), work.data, work.tasks,
                      work.launch.begin);
  });
}

template <class T> void invert(const KernelLaunch<T>& work) {
  const Launch& launch = work.launch;
  if (launch.action == Action::permute_left) {
    work.queue.launch(permute_left_kernel<T>, work.grid(permute_warps * warp_size), work.data, work.tasks,
                      launch.width);
  } else if (launch.action == Action::invert_block) {
    with_block_width<T>(launch.width, [&](auto chosen) {
      constexpr int width = decltype(chosen)::value;
      work.queue.launch(invert_block_kernel<T, width>, work.grid(Substitution<T, width>::threads), work.data,
                        work.tasks);
    });
  } else {
    const bool first = launch.action == Action::invert_first;
    work.queue.launch(
        first ? join_inverses_kernel<T, true> : join_inverses_kernel<T, false>,
        work.grid(JoinShape::threads, first ? JoinTile<T, true>::shared_bytes : JoinTile<T, false>::shared_bytes),
        work.data, work.tasks, launch.width);
  }
}

#define FROND_INSTANTIATE(T)                         \
  template void solve_below(const KernelLaunch<T>&); \
  template void invert(const KernelLaunch<T>&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::gpu
