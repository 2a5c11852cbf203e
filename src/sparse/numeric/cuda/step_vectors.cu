// Moves the result of the forward solve between the kernels' workspace and x, for a caller who runs one triangular
// solve alone. In x it is y = L^-1 P b with a unit L. The kernels' forward solve uses the stored factor L S, where the
// diagonal S is D^(1/2) for Cholesky, D for a transposed solve with LU, and I otherwise, so the workspace holds S^-1 y.
#include "sparse/numeric/cuda/kernel_support.cuh"

namespace frond::gpu {
namespace {

constexpr int threads = 256;

// S(step, step), for a step that was not dropped.
template <class T> __device__ T stored_diagonal(const DeviceFronts<T>& data, Index step, bool transposed) {
  if (data.method == Method::cholesky) return T(std::sqrt(real_part(data.diagonal[step])));
  return data.method == Method::lu && transposed ? data.diagonal[step] : T(1);
}

template <class T> __device__ bool was_dropped(const DeviceFronts<T>& data, Index step) {
  return data.states && is_dropped(data.states[step]);
}

// x = S steps
template <class T> __global__ void store_steps_kernel(DeviceFronts<T> data, CallState<T> call, const T* given) {
  const Offset entry = Offset{blockIdx.x} * threads + threadIdx.x;
  const Index step = Index(entry / call.columns);
  if (step >= data.factored) return;
  if (was_dropped(data, step)) {
    const Offset position = (call.transposed ? data.column_order : data.row_order)[step];
    call.x[entry] = given[position * call.columns + entry % call.columns];
  } else {
    call.x[entry] = data.steps[entry] * stored_diagonal(data, step, call.transposed);
  }
}

// steps = S^-1 x
template <class T> __global__ void load_steps_kernel(DeviceFronts<T> data, CallState<T> call) {
  const Offset entry = Offset{blockIdx.x} * threads + threadIdx.x;
  const Index step = Index(entry / call.columns);
  if (step >= data.factored) return;
  if (was_dropped(data, step))
    data.steps[entry] = T(0);
  else
    data.steps[entry] = call.x[entry] * reciprocal(stored_diagonal(data, step, call.transposed));
}

// A thread for each entry, and at least one block.
LaunchShape shape_for(Index steps, Index columns) { return {unsigned(Offset{steps} * columns / threads + 1), threads}; }

}  // namespace

template <class T>
void store_steps(const DeviceFronts<T>& data, const CallState<T>& call, const T* given, Queue queue) {
  queue.launch(store_steps_kernel<T>, shape_for(data.factored, call.columns), data, call, given);
}

template <class T> void load_steps(const DeviceFronts<T>& data, const CallState<T>& call, Queue queue) {
  queue.launch(load_steps_kernel<T>, shape_for(data.factored, call.columns), data, call);
}

#define FROND_INSTANTIATE(T)                                                               \
  template void store_steps(const DeviceFronts<T>&, const CallState<T>&, const T*, Queue); \
  template void load_steps(const DeviceFronts<T>&, const CallState<T>&, Queue);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::gpu
