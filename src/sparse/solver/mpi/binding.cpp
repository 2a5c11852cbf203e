#include "sparse/solver/mpi/binding.hpp"

#include <sched.h>

#include <algorithm>
#include <thread>

#include "misc/comm/mpi/device_buffers.hpp"
#include "misc/error.hpp"
#include "misc/threads.hpp"
#include "sparse/solver/survey.hpp"

namespace frond {

namespace {

// Returns the values of the ranks on one node.
template <class U> std::vector<U> from_node(const Communicator& comm, int node, const U& own) {
  struct Item {
    int node;
    U value;
  };
  std::vector<U> values;
  for (const Item& item : comm.from_all(Item{node, own}))
    if (item.node == node) values.push_back(item.value);
  return values;
}

[[noreturn]] void refuse_device_buffers(const char* reason) {
  fail(ErrorCode::device_failure, "gpu-aware-mpi is on, but ", reason, "; with auto or off, Frond does without");
}

// Returns this rank's options, with the first rank's in place of those that must agree.
Options with_common_options(const Communicator& comm, Options options) {
  const auto share = [&](auto& option) { option = comm.from_first(option); };
  share(options.kind);
  share(options.ordering);
  share(options.tolerance);
  share(options.check);
  share(options.singular);
  share(options.factor_precision);
  share(options.block_size);
  comm.share_items(options.schur);
  if (!comm.is_first()) {
    options.permutation.clear();
    options.progress = nullptr;
    options.trace = nullptr;
  }
  return options;
}

// Collective. An application that chooses GPUs would not put all of a node's ranks on the first.
bool application_may_have_chosen(const Communicator& comm, int node) {
  const std::vector<int> devices = from_node(comm, node, current_device());
  return devices.size() == 1 || std::ranges::max(devices) > 0;
}

// Ranks that share a GPU have all opened it, and now take equal parts of the memory that is left.
template <class T>
void share_gpu(const Communicator& comm, int node, GpuRequest request, bool is_new, RankGpu<T>& gpu,
               RankPlacement& place) {
  comm.agree();
  if (is_new) place.device = current_device_state();
  const auto on_node = from_node(comm, node, place.device.uuid);
  if (!is_new) return;
  place.sharers = int(std::ranges::count(on_node, place.device.uuid));
  if (place.sharers == 1 || request.memory_limit > 0) return;
  request.device = place.gpu.device;
  request.memory_limit = Offset(0.9 * double(place.device.free_bytes) / place.sharers);
  gpu_module().open(request, gpu.backend);
}

// Decides whether MPI is given device buffers. `gpu` is this rank's, or null.
template <class T> DeviceMessages settle_messages(const Communicator& comm, Switch gpu_aware_mpi, Backend<T>* gpu) {
  if (!comm.on_any(gpu != nullptr)) return DeviceMessages::not_needed;
  if (comm.on_any(gpu_aware_mpi == Switch::off)) return DeviceMessages::switched_off;
  if (comm.on_any(!mpi_offers_device_buffers(gpu_aware_mpi == Switch::on))) return DeviceMessages::not_offered;

  const auto tiles = gpu ? gpu->make_tile_operations() : make_host_backend<T>(1)->make_tile_operations();
  const auto outgoing = tiles->allocate_mailbox(trial_bytes), incoming = tiles->allocate_mailbox(trial_bytes);
  const auto copy = [&](const void* from, void* to) {
    tiles->copy(from, trial_bytes, to);
    tiles->finish();
    tiles->rethrow_failure();
  };
  if (passes_buffers(comm, {outgoing.get(), incoming.get(), copy})) return DeviceMessages::direct;
  if (gpu_aware_mpi == Switch::on) refuse_device_buffers("a trial transfer of device buffers arrived garbled");
  return DeviceMessages::garbled;
}

// Returns how many of the node's ranks, this one included, may run on any of its cores.
int count_sharers_of_cores(const Communicator& comm, int node, const cpu_set_t& own) {
  int sharers = 0;
  for (cpu_set_t common : from_node(comm, node, own)) {
    CPU_AND(&common, &common, &own);
    sharers += CPU_COUNT(&common) > 0;
  }
  return std::max(sharers, 1);
}

}  // namespace

RankBinding bind_rank(const MpiCommunicator& comm, const Options& options, int scalar_type) {
  options.validate();
  if (!options.dump.empty())
    fail(ErrorCode::invalid_option, "dump needs the whole matrix, so it works only on one rank");
  if (comm.from_first(scalar_type) != scalar_type)
    fail(ErrorCode::invalid_input, "the solver's scalar type is not that of the first rank");
  if (options.gpu_aware_mpi == Switch::on && options.device.type != Device::Type::cpu &&
      !mpi_offers_device_buffers(true))
    refuse_device_buffers("this MPI does not take device buffers");

  RankBinding binding{with_common_options(comm, options)};
  const int node = comm.node();
  const std::vector<int> neighbors = from_node(comm, node, comm.rank());
  binding.node_rank = int(std::ranges::find(neighbors, comm.rank()) - neighbors.begin());
  binding.node_ranks = int(neighbors.size());

  const cpu_set_t own = usable_cores();
  const int cores = CPU_COUNT(&own), offered = default_threads(), ranks = binding.node_ranks;
  const int share =
      std::min(cores / count_sharers_of_cores(comm, node, own), cpu_quota().value_or(cores * ranks) / ranks);
  const int threads = options.threads > 0 ? options.threads : std::clamp(share, 1, offered);
  binding.options.threads = threads;
  binding.place = locate_process(threads);
  binding.place.is_pinned = cores == 1 && int(std::thread::hardware_concurrency()) >= 2 * ranks;
  binding.resources = {.threads = threads,
                       .ordering_threads = std::clamp(offered, threads, threads * ranks),
                       .node = node,
                       .is_pinned = binding.place.is_pinned,
                       .needs_gpu = options.device.type == Device::Type::gpu,
                       .block_size = binding.options.block_size};
  return binding;
}

std::optional<GpuChoice> gpu_despite_mpi_init(const Options& options, int node_rank) try {
  const bool is_tied = options.device.type == Device::Type::cpu || options.device.index >= 0 || options.stream;
  if (is_tied || current_device() != 0 || !is_mpich_with_cuda()) return std::nullopt;
  return gpu_module().device_by_rank(node_rank);
} catch (const Error&) {
  return std::nullopt;  // opening the GPU meets the same error, and knows whether the CPU may stand in
}

template <class T>
void bind_gpu(const Communicator& comm, const RankBinding& binding, int data_device, double flops, RankGpu<T>& gpu,
              RankPlacement& place) {
  const Options& options = binding.options;
  const int node = binding.resources.node;
  const DeviceChoice choice(options, data_device, options.threads, is_complex<T>, binding.node_rank);
  // The ranks of a node take turns to start CUDA.
  const bool wants = choice.needs_gpu() || choice.gpu_for(flops / comm.size() / binding.node_ranks);
  const bool opens = wants && !gpu.was_sought;
  if (!comm.on_any(opens)) return;

  const bool is_chosen = application_may_have_chosen(comm, node) || data_device != none;
  if (opens) {
    const auto by_rank = is_chosen ? std::nullopt : gpu_despite_mpi_init(options, binding.node_rank);
    gpu.backend = open_gpu<T>(by_rank ? choice.on(*by_rank) : choice, place);
    gpu.was_sought = true;
  }
  const auto inside = gpu.backend ? gpu.backend->enter() : nullptr;
  try {
    share_gpu(comm, node, choice.request(), opens && gpu.backend, gpu, place);
    place.messages = settle_messages(comm, options.gpu_aware_mpi, gpu.backend.get());
  } catch (...) {
    if (opens) gpu.backend.reset();  // while its device is current
    throw;
  }
  gpu.takes_device_buffers = place.messages == DeviceMessages::direct;
}

#define INSTANTIATE(T) \
  template void bind_gpu(const Communicator&, const RankBinding&, int, double, RankGpu<T>&, RankPlacement&);
FROND_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace frond
