// The products in a triangular solve of several columns. Going forward, x and the fronts' update vectors hold what is
// left of the right-hand side, and `steps` receives the solution; going backward, `steps` holds what is left, and x
// receives the solution.
#include "dense/cuda/tensor.cuh"
#include "sparse/numeric/cuda/kernel_support.cuh"
#include "sparse/numeric/cuda/product_shape.hpp"

namespace frond::gpu {
namespace {

// Rows of interleaved vectors, from `first` on or through a list.
template <class T> struct VectorRows {
  T* data;
  Index columns;
  Offset first;
  const Index* list = nullptr;

  __device__ T* start() const { return data + (list ? 0 : first * columns); }
  __device__ Index place(Index i) const { return list ? list[first + i] : i; }
  __device__ T* operator[](Index i) const { return start() + Offset{place(i)} * columns; }
};

// The operands of one front's product: output = matrix * input for a diagonal block, else output -= matrix * input.
template <class T, bool backward> struct Product : ProductShape {
  Columns<T> matrix;
  VectorRows<T> input, output, update_vector;
  Index pivot_outputs;  // the outputs that are pivot rows; the rest go to the update vector
  bool conjugated, update_vector_is_empty;

  __device__ Product(const DeviceFronts<T>& data, const FrontDescriptor& front, Action action, Index begin,
                     Index first_output)
      : ProductShape(action, front, begin) {
    const CallState<T>& call = *data.call;
    const Index columns = call.columns;
    const bool uses_rows = backward == call.transposed;
    matrix =
        factor_of(data, front, data.method == Method::lu && !uses_rows, first_column + (backward ? first_output : 0))
            .from(first_row, first_column);
    conjugated = backward && is_hermitian(data.method);
    const VectorRows<T> x{call.x, columns, front.first_pivot + first_row,
                          uses_rows ? data.row_order : data.column_order};
    const VectorRows<T> steps{data.steps, columns, front.first_pivot + first_column};
    input = diagonal == backward ? steps : x;
    output = diagonal == backward ? x : steps;
    if (action == Action::backward_updates) input = {call.x, columns, front.update_rows, data.update_rows};
    pivot_outputs = backward ? outputs : front.pivots - first_row;
    update_vector = {data.vectors, columns, front.vector - pivot_outputs};
    update_vector_is_empty = front.gathered == 0 && begin == 0;
  }

  // The terms of the inner sum that reach the outputs [first, first + count).
  __device__ StepRange depths(Index first, Index count) const {
    return {diagonal && backward ? first : 0, diagonal && !backward ? min(depth, first + count) : depth};
  }
  __device__ T entry(Index i, Index l, Index end) const {
    const Index last = i >= outputs ? 0 : diagonal && !backward ? min(end, i + 1) : end;
    return load_if(l < last && (!backward || l >= (diagonal ? i : 0)), backward ? &matrix(l, i) : &matrix(i, l));
  }
  __device__ T* target(Index i) const { return i < pivot_outputs ? output[i] : update_vector[i]; }
  // Whether the target holds a value from which the product is subtracted.
  __device__ bool has_value(Index i) const { return !diagonal && (i < pivot_outputs || !update_vector_is_empty); }
};

// A warp's part of a product, on the tensor cores: `height` outputs of `width` columns. The operands come straight from
// memory.
template <class T, bool backward, bool narrow> class WarpProduct {
  static constexpr int down = sizeof(T) > 8 ? 1 : 2;
  static constexpr int across = narrow ? 1 : 4;
  static constexpr int steps = 2;  // one trip to memory brings this many groups of 8 terms

 public:
  static constexpr int warps = task_size::block_warps(narrow);
  static constexpr int height = 16 * down;
  static constexpr int width = 8 * across;
  static constexpr int layers = task_size::solve_rows / height;
  static constexpr int resident_blocks = narrow || (sizeof(T) > 8 && !backward) ? 2 : 3;
  using Sums = T[down][across][4];

  __device__ WarpProduct(const Product<T, backward>& product, Index first, Index first_column)
      : product_(product), first_(first), first_column_(first_column), columns_(product.input.columns - first_column) {}

  // Computes and stores the product. It asks for its first entries of the factor before it waits for earlier kernels.
  __device__ void run(WarpGroup<warps> team) {
    const StepRange depths = product_.depths(first_, height);
    Index depth = depths.begin + team.own * steps * 8;
    load_entries(depth, depths.end);
    await_earlier_kernels();
    Sums old = {};
    if (narrow && team.leads()) load_targets(old);
#pragma unroll 1
    while (depth < depths.end) {
      multiply();
      depth += team.count * steps * 8;
      if (depth < depths.end) load_entries(depth, depths.end);
    }
    if (team.count > 1) collect(team);
    if (!team.leads()) return;
    if (!narrow) load_targets(old);
    for_each_target([&](T* target, bool inside, bool /*has_value*/, int p, int q, int e) {
      if (inside) *target = product_.diagonal ? sums_[p][q][e] : old[p][q][e] - sums_[p][q][e];
    });
  }

 private:
  // A lane takes neighbouring rows of the factor, so that its first load brings whole cache lines. Going forward they
  // are outputs, and going backward terms of the sum.
  __device__ Index output(int p, int half) const {
    return first_ + (backward ? 16 * p + 8 * half + tensor_group() : tensor_group() * 2 * down + 2 * p + half);
  }

  __device__ __forceinline__ void load_entries(Index depth, Index end) {
#pragma unroll
    for (int s = 0; s < steps; ++s)
#pragma unroll
      for (int far = 0; far < 2; ++far) {
        const Index l =
            depth + (backward ? 2 * (steps * tensor_member() + s) + far : 8 * s + 4 * far + tensor_member());
        inputs_[s][far] = l < end ? product_.input.place(l) : none;
#pragma unroll
        for (int k = 0; k < 2 * down; ++k)
          entries_[s][k / 2][2 * far + k % 2] = product_.entry(output(k / 2, k % 2), l, end);
      }
  }

  __device__ __forceinline__ void multiply() {
    T right[steps][across][2];
    const T* const first = product_.input.start() + first_column_ + tensor_group();
#pragma unroll
    for (int s = 0; s < steps; ++s)
#pragma unroll
      for (int far = 0; far < 2; ++far)
#pragma unroll
        for (int q = 0; q < across; ++q)
          right[s][q][far] = load_if(inputs_[s][far] != none && 8 * q + tensor_group() < columns_,
                                     first + Offset{inputs_[s][far]} * product_.input.columns + 8 * q);
#pragma unroll
    for (int s = 0; s < steps; ++s)
#pragma unroll
      for (int p = 0; p < down; ++p) {
        for (T& entry : entries_[s][p]) entry = conjugate_if(product_.conjugated, entry);
#pragma unroll
        for (int q = 0; q < across; ++q)
          if (8 * q < columns_) multiply_add(entries_[s][p], right[s][q], sums_[p][q]);
      }
  }

  // Adds the sums of all the team's warps in its leading warp.
  __device__ __forceinline__ void collect(WarpGroup<warps> team) {
    constexpr int count = down * across * 4;
    __shared__ T of_warps[warps][count][warp_size];
    T* const sums = sums_[0][0];
    if (!team.leads())
#pragma unroll
      for (int k = 0; k < count; ++k) of_warps[team.first + team.own][k][WarpTeam::rank()] = sums[k];
    team.synchronize();
    for (int turn = 0; team.leads() && turn < team.own; ++turn)
#pragma unroll
      for (int k = 0; k < count; ++k) sums[k] += of_warps[team.first + turn][k][WarpTeam::rank()];
  }

  __device__ __forceinline__ void load_targets(Sums& old) const {
    for_each_target([&](const T* target, bool inside, bool has_value, int p, int q, int e) {
      old[p][q][e] = load_if(inside && has_value, target);
    });
  }

  template <class Visit> __device__ __forceinline__ void for_each_target(Visit visit) const {
#pragma unroll
    for (int k = 0; k < 2 * down; ++k) {
      const Index i = output(k / 2, k % 2);
      const Index row = min(i, product_.outputs - 1);
      T* const target = product_.target(row) + first_column_;
#pragma unroll
      for (int c = 0; c < 2 * across; ++c) {
        const int column = c / 2 * 8 + 2 * tensor_member() + c % 2;
        visit(target + column, i == row && column < columns_, product_.has_value(row), k / 2, c / 2, k % 2 * 2 + c % 2);
      }
    }
  }

  const Product<T, backward>& product_;
  Index first_, first_column_, columns_;
  Index inputs_[steps][2];
  T entries_[steps][down][4];
  Sums sums_ = {};
};

template <class T, bool backward, bool narrow>
__global__ __launch_bounds__(
    task_size::block_warps(narrow) * warp_size,
    WarpProduct<T, backward, narrow>::resident_blocks) void product_kernel(DeviceFronts<T> data, const Task* tasks,
                                                                           Launch launch) {
  using Part = WarpProduct<T, backward, narrow>;
  const WarpGroup<Part::warps> team(launch.width);
  const unsigned parts = launch.columns / Part::width;
  const unsigned layer = blockIdx.x / parts % Part::layers;
  const Offset index =
      (Offset{blockIdx.x / parts / Part::layers} * Part::warps + team.first) >> (__ffs(team.count) - 1);
  const Index first_column = blockIdx.x % parts * Part::width;
  if (index >= launch.tasks || first_column >= data.call->columns) return;
  const Task task = tasks[index];
  const Index first = task.row * task_size::solve_rows + layer * Part::height;
  const Product<T, backward> product(data, data.fronts[task.front], launch.action, launch.begin, first);
  if (first < product.outputs) Part(product, first, first_column).run(team);
}

template <class T, bool backward, bool narrow> void launch_warp_products(const KernelLaunch<T>& work) {
  using Part = WarpProduct<T, backward, narrow>;
  const auto blocks = unsigned(ceil_div(work.launch.tasks, Part::warps / work.launch.width) * Part::layers *
                               (work.launch.columns / Part::width));
  work.queue.launch(product_kernel<T, backward, narrow>, {blocks, Part::warps * warp_size}, work.data, work.tasks,
                    work.launch);
}

template <class T, bool backward> void launch_product(const KernelLaunch<T>& work) {
  if (work.launch.narrow)
    launch_warp_products<T, backward, true>(work);
  else
    launch_warp_products<T, backward, false>(work);
}

}  // namespace

template <class T> void multiply_block(const KernelLaunch<T>& work) {
  if (is_backward(work.launch.action))
    launch_product<T, true>(work);
  else
    launch_product<T, false>(work);
}

#define FROND_INSTANTIATE(T) template void multiply_block(const KernelLaunch<T>&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::gpu
