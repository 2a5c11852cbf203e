// The GPU back end, and the entry point of its module.
#include <future>

#include "dense/cuda/library.hpp"
#include "dense/cuda/tile_operations.hpp"
#include "misc/cuda/device_executor.cuh"
#include "misc/host_memory.hpp"
#include "misc/threads.hpp"
#include "sparse/numeric/cuda/cuda_factorization.hpp"
#include "sparse/numeric/low_precision_factors.hpp"
#include "sparse/numeric/staged_factors.hpp"
#include "sparse/numeric/system_on.hpp"
#include "sparse/solver/device_choice.hpp"

namespace frond {
namespace {

template <class T> class CudaBackend final : public Backend<T> {
 public:
  explicit CudaBackend(const GpuRequest& request) : request_(request), context_(request.device, request.threads) {
    cudaDeviceProp properties;
    check(cudaGetDeviceProperties(&properties, request.device), "describe itself");
    name_ = properties.name;
    if (properties.major < 8)
      fail(ErrorCode::device_failure, "the GPU, ", name_, ", has a compute capability below 8.0");
  }

  Device device() const override { return Device::gpu(request_.device); }
  std::shared_ptr<void> enter() const override { return std::make_shared<DeviceGuard>(request_.device); }

  std::unique_ptr<System<T>> make_system(const Pattern& pattern) override {
    auto system = std::make_unique<SystemOn<T, DeviceExecutor>>(pattern, executor());
    // The libraries load while a matrix that is likely to need them is ordered.
    const double least_flops = 1e9 * gpu::Tuning().library_gigaflops / (is_complex<T> ? 4 : 1);
    if (constexpr Index few_rows = 50'000;
        pattern.n > few_rows && guess_flops(pattern) > least_flops && !loading_.valid())
      loading_ = std::async(std::launch::async | std::launch::deferred, [device = request_.device] {
        const DeviceGuard guard(device);
        gpu::DenseLibrary<T>::load_kernels();
      });
    return system;
  }
  std::unique_ptr<Factorization<T>> make_factorization(const FactorSpec& spec) override {
    const Offset available = available_bytes(), reserved = system_bytes_ + block_bytes_;
    if (!layout_ || reserved + layout_->needed_device_bytes() > available) lay_out(spec, available);
    gpu::Layout layout = std::move(*layout_);
    layout_.reset();
    if (const Offset needed = reserved + layout.needed_device_bytes(); needed > available)
      fail(ErrorCode::out_of_memory, "even with its factors on the host, this matrix needs ", needed,
           " bytes of GPU memory, and ", available, " are available");
    require_host_memory(layout.needed_host_bytes());
    auto factors = in_precision<T>(spec, executor(), [&]<class F>(F) {
      return gpu::make_cuda_factorization<F>(context_, std::move(layout), spec.monitor);
    });
    if (!spec.on_host_arrays) return factors;
    return std::make_unique<StagedFactors<T, DeviceExecutor>>(std::move(factors), spec, executor());
  }

  std::unique_ptr<TileOperations<T>> make_tile_operations() override {
    return gpu::make_cuda_tile_operations<T>(context_, request_.threads);
  }

  void describe(const FactorSpec& spec, Offset system_bytes, Report& report) override {
    report.device = device();
    report.device_name = name_;
    system_bytes_ = system_bytes + spec.shared_index_bytes +
                    (spec.on_host_arrays ? std::ssize(spec.assembly_map.sources) * sizeof(T) : 0);
    block_bytes_ = Offset{spec.symbolic.n()} * 2 * solve_columns * sizeof(T);
    const gpu::Layout& layout = lay_out(spec, available_bytes());
    report.device_bytes = system_bytes_ + layout.needed_device_bytes();
    report.host_bytes += layout.needed_host_bytes();
  }
  bool can_hold(const Report& report) const override { return report.device_bytes + block_bytes_ <= available_bytes(); }

 private:
  DeviceExecutor executor() const { return {context_, static_cast<cudaStream_t>(request_.stream)}; }

  Offset available_bytes() const {
    constexpr std::size_t for_the_driver = 256 << 20;
    std::size_t free = 0, total = 0;
    check(cudaMemGetInfo(&free, &total), "measure its memory");
    const auto usable = Offset(free - std::min(free, for_the_driver));
    return request_.memory_limit > 0 ? std::min(usable, request_.memory_limit) : usable;
  }

  const gpu::Layout& lay_out(const FactorSpec& spec, Offset available) {
    const Offset room = available - system_bytes_ - block_bytes_;
    gpu::LayoutRequest request{spec.method, spec.scalar_bytes<T>(), request_.threads, room};
    request.may_cut_fronts = !spec.whole_front || spec.method == Method::cholesky;
    return layout_.emplace(spec.symbolic, spec.assembly_map, request);
  }

  GpuRequest request_;
  DeviceContext context_;
  std::string name_;
  Offset system_bytes_ = 0;
  Offset block_bytes_ = 0;             // of a solve with many right-hand sides, which are allocated only for one
  std::optional<gpu::Layout> layout_;  // as last described
  std::future<void> loading_;          // whose failure only means that the libraries load later
};

template <class T> std::unique_ptr<Backend<T>> make_cuda_backend(GpuRequest request) {
  int count = 0;
  check(cudaGetDeviceCount(&count), "start");
  if (request.device >= count)
    fail(ErrorCode::device_failure, "there is no GPU ", request.device, ": ", count, " visible");
  if (request.device == none) request.device = default_device(request.node_rank).device;
  const DeviceGuard guard(request.device);
  return std::make_unique<CudaBackend<T>>(request);
}

class CudaModule final : public GpuModule {
 public:
#define OPEN(T)                                                                               \
  void open(const GpuRequest& request, std::unique_ptr<Backend<T>>& backend) const override { \
    backend = make_cuda_backend<T>(request);                                                  \
  }
  FROND_FOR_EACH_SCALAR(OPEN)

  GpuChoice default_device(int node_rank) const override { return frond::default_device(node_rank); }
  GpuChoice device_by_rank(int node_rank) const override { return frond::device_by_rank(node_rank); }

  GpuTraits traits(int device) const override {
    const auto attribute = [device](cudaDeviceAttr name) {
      int value = 0;
      check(cudaDeviceGetAttribute(&value, name, device), "describe itself");
      return value;
    };
    // Clocks are in kilohertz and the bus in bits, which it moves twice a cycle.
    return {
        .processors = attribute(cudaDevAttrMultiProcessorCount),
        .hertz = 1e3 * attribute(cudaDevAttrClockRate),
        .single_to_double = attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio),
        .bytes_per_second = 250.0 * attribute(cudaDevAttrMemoryClockRate) * attribute(cudaDevAttrGlobalMemoryBusWidth)};
  }

  void copy(const void* from, std::size_t bytes, void* to, int device, void* stream) const override {
    const DeviceGuard guard(device);
    Copier copier(static_cast<cudaStream_t>(stream), default_threads());
    copier.copy(from, bytes, to);
    check(cudaStreamSynchronize(static_cast<cudaStream_t>(stream)), "finish its work");
  }
};

}  // namespace
}  // namespace frond

const frond::GpuModule* frond_gpu_module() {
  static const frond::CudaModule module;
  return &module;
}
