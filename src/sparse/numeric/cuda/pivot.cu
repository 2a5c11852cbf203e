// Chooses and eliminates pivots: within a diagonal block, or over a whole front.
#include <algorithm>

#include "sparse/numeric/cuda/kernel_support.cuh"

namespace frond::gpu {
namespace {

// Describes a panel in any memory to ThresholdElimination, which records its pivots from step `first` on.
template <class T>
__device__ Panel<T> make_panel(const DeviceFronts<T>& data, Index first, Columns<T> lower, T* upper, Index rows,
                               Index pivots, T* workspace) {
  return {lower.data,
          upper,
          lower.leading,
          rows,
          pivots,
          data.row_order + first,
          data.column_order + first,
          data.states + first,
          data.diagonal + first,
          data.subdiagonal + first,
          workspace};
}

// Records that a step takes the row and the column at its own position.
template <class T> __device__ void keep_in_place(const DeviceFronts<T>& data, Index step) {
  data.column_order[step] = step;
  data.row_order[step] = step;
}

// Keeps the smallest pivot. Nonnegative numbers are ordered as their bits are.
template <class T> __device__ void note_pivot_size(CallState<T>* call, float size) {
  if (size < ordinary_pivot && size < __ldcg(&call->smallest_pivot))
    atomicMin(reinterpret_cast<unsigned*>(&call->smallest_pivot), __float_as_uint(size));
}

// Adds one step to the counts that become the FactorStatus.
template <class T> __device__ void count_step(const DeviceFronts<T>& data, Index step, PivotState state, T pivot) {
  CallState<T>* call = data.call;
  note_pivot_size(call, pivot_size(state, pivot, data.subdiagonal + step, data.diagonal + step + 1));
  if (state != PivotState::single || !(real_part(pivot) > 0)) call->indefinite = true;
  const int negative = negative_eigenvalues(state, pivot, data.subdiagonal + step, data.diagonal + step + 1);
  if (negative > 0 && data.method != Method::lu) atomicAdd(&call->negative, negative);
  if (state == PivotState::null) atomicAdd(&call->null, 1);
  if (state == PivotState::failed) atomicAdd(&call->failed, 1);
}

// P A11 Q = L11 U11 with threshold pivoting inside the block. One warp does it, in a copy in shared memory.
template <class T>
__device__ __noinline__ void pivot_in_block(const DeviceFronts<T> data, Index first, Columns<T> lower, Columns<T> upper,
                                            int size, int width) {
  const int leading = width + 1;
  const Columns<T> lower_copy{dynamic_shared<T>(), leading};
  const Columns<T> upper_copy = lower_copy.from(0, width);
  T* workspace = &upper_copy(0, width);
  const auto for_each = [&](auto visit) {
    for (int e = threadIdx.x; e < width * size; e += blockDim.x)
      if (const int i = e % width, j = e / width; i >= j && i < size) visit(i, j);
  };
  const bool lu = data.method == Method::lu;
  __shared__ Index rows[64], columns[64];
  for (int j = threadIdx.x; j < size; j += blockDim.x) {
    rows[j] = first + j;
    columns[j] = first + j;
  }
  for_each([&](int i, int j) {
    lower_copy(i, j) = lower(i, j);
    upper_copy(i, j) = lu && i > j ? upper(i, j) : T(0);
  });
  __syncthreads();
  if (threadIdx.x < warp_size) {
    Panel<T> panel = make_panel(data, first, lower_copy, upper_copy.data, size, size, workspace);
    panel.row_order = rows;
    panel.column_order = columns;
    ThresholdElimination(WarpTeam(), data.method, panel, data.call->rules).run(0, size);
  }
  __syncthreads();
  Growth<T> growth;
  for_each([&](int i, int j) {
    lower(i, j) = lower_copy(i, j);
    upper(i, j) = upper_copy(i, j);
    growth.note(lower_copy(i, j));
    growth.note(upper_copy(i, j));
  });
  growth.report(data.call);
  for (int j = threadIdx.x; j < size; j += blockDim.x) {
    data.row_order[first + j] = rows[j];
    data.column_order[first + j] = columns[j];
    count_step(data, first + j, data.states[first + j], data.diagonal[first + j]);
  }
}

// A11 = L11 U11. The kernel eliminates in the given order first, and pivots only if that fails the threshold test.
template <class T, int width, bool cholesky>
__global__ __launch_bounds__(RegisterElimination<T, width>::threads) void factor_block_kernel(DeviceFronts<T> data,
                                                                                              const Task* tasks,
                                                                                              Index begin) {
  const FrontDescriptor& front = data.fronts[tasks[blockIdx.x].front];
  const int size = min(width, front.pivots - begin);
  const Index first = front.first_pivot + begin;
  const Columns<T> lower = panel_of(data, front, 0, begin).from(begin, begin);
  const Columns<T> upper = panel_of(data, front, 1, begin).from(begin, begin);
  const Method method = cholesky ? Method::cholesky : data.method;
  const bool lu = method == Method::lu;
  const Real<T> tiny = data.call->rules.tiny;
  const Real<T> threshold = data.call->rules.threshold;
  await_earlier_kernels();

  __shared__ T inverses[width];
  RegisterElimination<T, width> block;
  block.for_each([&](int i, int j, T& entry) {
    entry = i >= size || j >= size ? T(0) : i >= j ? lower(i, j) : lu ? upper(j, i) : T(0);
  });
  block.eliminate(method, size, inverses);

  if constexpr (cholesky) {
    if (const int j = threadIdx.x; j < size) inverses[j] = T(std::sqrt(real_part(inverses[j])));
    __syncthreads();
    block.for_each([&](int i, int j, T entry) {
      if (i >= size || i < j) return;
      if (i == j) {
        entry = T(real_part(entry));
        data.diagonal[first + j] = entry;
        if (!(real_part(entry) > tiny)) atomicMin(&data.call->not_positive, unsigned(first + j));
        note_pivot_size(data.call, float(rough_magnitude(entry)));
      }
      lower(i, j) = entry * real_part(inverses[j]);
    });
  } else {
    bool unstable = false;
    block.for_each([&](int i, int j, T& entry) {
      if (i >= size || i < j) return;
      if (i == j && is_hermitian(method)) entry = T(real_part(entry));
      if (i > j) entry *= inverses[j];
      unstable |= !(i == j ? rough_magnitude(entry) > tiny : threshold * rough_magnitude(entry) <= 1);
    });
    if (__syncthreads_or(unstable)) return pivot_in_block(data, first, lower, upper, size, width);

    Growth<T> growth;
    block.for_each([&](int i, int j, T entry) {
      if (i >= size || j >= size || (i < j && !lu)) return;
      growth.note(entry);
      if (i >= j) lower(i, j) = i == j ? T(1) : entry;
      if (i <= j) upper(j, i) = entry;
      if (i != j) return;
      keep_in_place(data, first + j);
      data.states[first + j] = PivotState::single;
      data.diagonal[first + j] = entry;
      data.subdiagonal[first + j] = T(0);
      count_step(data, first + j, PivotState::single, entry);
    });
    growth.report(data.call);
  }
}

constexpr int most_panel_threads = 512;

// Makes a front's steps up to `end`, with pivots from all its pivot rows. A pivot that fails the threshold test is
// dropped and counted, and the caller delays it.

template <class T>
__global__ __launch_bounds__(most_panel_threads) void threshold_panel_kernel(DeviceFronts<T> data, const Task* tasks,
                                                                             Index begin, Index end) {
  const Index f = tasks[blockIdx.x].front;
  const FrontDescriptor& front = data.fronts[f];
  const Index first = front.first_pivot;
  const Index rows = front.rows();
  const Columns<T> lower = panel_of(data, front, 0, 0);
  const Columns<T> upper = panel_of(data, front, 1, 0);
  await_earlier_kernels();

  if (begin == 0)
    for (Index j = threadIdx.x; j < front.pivots; j += blockDim.x) keep_in_place(data, first + j);
  else
    begin = data.latest_steps[f].end;
  __syncthreads();
  const Panel<T> panel = make_panel(data, first, lower, upper.data, rows, front.pivots, data.at(front.scratch));
  end = ThresholdElimination(BlockTeam(), data.method, panel, data.call->rules).run(begin, min(end, front.pivots));
  if (threadIdx.x == 0) data.latest_steps[f] = {begin, end};

  Growth<T> growth;
  for (Index j = begin; j < end; ++j)
    for (Index i = j + threadIdx.x; i < rows; i += blockDim.x) {
      growth.note(lower(i, j));
      growth.note(upper(i, j));
    }
  growth.report(data.call);
  for (Index j = begin + threadIdx.x; j < end; j += blockDim.x)
    count_step(data, first + j, data.states[first + j], data.diagonal[first + j]);
}

// Records the pivots of the columns that cuSOLVER has factored.
template <class T> __global__ void record_library_pivots_kernel(DeviceFronts<T> data, Launch launch) {
  const FrontDescriptor& front = data.fronts[launch.subject];
  await_earlier_kernels();
  for (Index j = launch.begin + threadIdx.x; j < launch.end; j += blockDim.x) {
    const Real<T> root = real_part(panel_of(data, front, 0, j)(j, j));
    data.diagonal[front.first_pivot + j] = T(root * root);
    note_pivot_size(data.call, float(root * root));
    if (!(root * root > data.call->rules.tiny) || *data.library_info == j - launch.begin + 1)
      atomicMin(&data.call->not_positive, unsigned(front.first_pivot + j));
  }
}

}  // namespace

template <class T> void factor_block(const KernelLaunch<T>& work) {
  with_block_width<T>(work.launch.width, [&](auto chosen) {
    constexpr int width = decltype(chosen)::value;
    const bool cholesky = work.data.method == Method::cholesky;
    const std::size_t shared_bytes = cholesky ? 0 : 2 * width * (width + 2) * sizeof(T);
    work.queue.launch(cholesky ? factor_block_kernel<T, width, true> : factor_block_kernel<T, width, false>,
                      work.grid(RegisterElimination<T, width>::threads, shared_bytes, false), work.data, work.tasks,
                      work.launch.begin);
  });
}

template <class T> void threshold_panel(const KernelLaunch<T>& work) {
  const int threads = std::min(round_up(work.launch.width, warp_size), int{most_panel_threads});
  work.queue.launch(threshold_panel_kernel<T>, work.grid(threads, 0, false), work.data, work.tasks, work.launch.begin,
                    work.launch.end);
}

template <class T> void record_library_pivots(const KernelLaunch<T>& work) {
  work.queue.launch(record_library_pivots_kernel<T>, {1, most_panel_threads}, work.data, work.launch);
}

#define FROND_INSTANTIATE(T)                             \
  template void factor_block(const KernelLaunch<T>&);    \
  template void threshold_panel(const KernelLaunch<T>&); \
  template void record_library_pivots(const KernelLaunch<T>&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::gpu
