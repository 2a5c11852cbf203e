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

// What the ranks of one node have.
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

// Collective. An application that chooses GPUs would not put all of a node's ranks on the first.
bool application_may_have_chosen(const Communicator& comm, const Binding& binding) {
  const std::vector<int> devices = from_node(comm, binding.node, current_device());
  return devices.size() == 1 || std::ranges::max(devices) > 0;
}

// Ranks that share a GPU have all opened it, and now take equal parts of the memory that is left.
template <class T> void share_gpu(Worker<T>& worker, GpuRequest request, bool is_new) {
  RankPlacement& place = worker.binding.place;
  const auto inside = worker.enter();
  worker.comm.agree();
  if (is_new) place.device = current_device_state();
  const auto on_node = from_node(worker.comm, worker.binding.node, place.device.uuid);
  if (!is_new) return;
  place.sharers = int(std::ranges::count(on_node, place.device.uuid));
  if (place.sharers == 1 || request.memory_limit > 0) return;
  request.device = place.gpu.device,
  request.memory_limit = Offset(0.9 * double(place.device.free_bytes) / place.sharers);
  gpu_module().open(request, worker.gpu);
}

template <class T> DeviceMessages settle_messages(Worker<T>& worker) {
  const Communicator& comm = worker.comm;
  if (!comm.on_any(worker.gpu != nullptr)) return DeviceMessages::not_needed;
  if (comm.on_any(worker.options.gpu_aware_mpi == Switch::off)) return DeviceMessages::switched_off;
  if (comm.on_any(!mpi_offers_device_buffers(worker.options.gpu_aware_mpi == Switch::on)))
    return DeviceMessages::not_offered;
  const auto inside = worker.enter();
  const std::unique_ptr<TileOperations<T>> workshop = (worker.gpu ? worker.gpu : worker.host)->make_tile_operations();
  const auto outgoing = workshop->allocate_mailbox(probe_bytes), incoming = workshop->allocate_mailbox(probe_bytes);
  const auto copy = [&](const void* from, void* to) {
    workshop->copy(from, probe_bytes, to), workshop->finish(), workshop->rethrow_failure();
  };
  if (passes_buffers(comm, {outgoing.get(), incoming.get(), copy})) return DeviceMessages::direct;
  if (worker.options.gpu_aware_mpi == Switch::on)
    refuse_device_buffers("a trial transfer of device buffers arrived garbled");
  return DeviceMessages::garbled;
}

}  // namespace

Binding bind_rank(const Communicator& comm, const Options& options, int scalar_type) {
  options.validate();
  if (!options.dump.empty())
    fail(ErrorCode::invalid_option, "dump needs the whole matrix, so it works only on one rank");
  if (comm.from_all(scalar_type)[0] != scalar_type)
    fail(ErrorCode::invalid_input, "the solver's scalar type is not that of the first rank");
  if (options.gpu_aware_mpi == Switch::on && options.device.type != Device::Type::cpu &&
      !mpi_offers_device_buffers(true))
    refuse_device_buffers("this MPI does not take device buffers");
  Binding binding{options, comm.node()};
  const std::vector<int> neighbors = from_node(comm, binding.node, comm.rank());
  binding.node_rank = int(std::ranges::find(neighbors, comm.rank()) - neighbors.begin());
  binding.node_ranks = int(neighbors.size());

  const cpu_set_t own = usable_cores();
  int sharers = 0;
  for (cpu_set_t common : from_node(comm, binding.node, own)) {
    CPU_AND(&common, &common, &own);
    sharers += CPU_COUNT(&common) > 0;
  }
  const int cores = CPU_COUNT(&own), offered = default_threads(), ranks = binding.node_ranks;
  const int share = std::min(cores / std::max(sharers, 1), cpu_quota().value_or(cores * ranks) / ranks);
  if (options.threads == 0) binding.options.threads = std::clamp(share, 1, offered);
  binding.ordering_threads = std::clamp(offered, binding.options.threads, binding.options.threads * ranks);
  binding.place = locate_process(binding.options.threads);
  binding.place.is_pinned = cores == 1 && int(std::thread::hardware_concurrency()) >= 2 * ranks;
  return binding;
}

std::optional<GpuChoice> gpu_despite_mpi_init(const Options& options, int node_rank) try {
  const bool is_tied = options.device.type == Device::Type::cpu || options.device.index >= 0 || options.stream;
  if (is_tied || current_device() != 0 || !is_mpich_with_cuda()) return std::nullopt;
  return gpu_module().device_by_rank(node_rank);
} catch (const Error&) {
  return std::nullopt;  // opening the GPU meets the same error, and knows whether the CPU may stand in
}

template <class T> void bind_gpu(Worker<T>& worker, double flops) {
  const Binding& binding = worker.binding;
  RankPlacement& place = worker.binding.place;
  const DeviceChoice choice(worker.options, worker.data_device, worker.options.threads, is_complex<T>,
                            binding.node_rank);
  // The ranks of a node take turns to start CUDA.
  const bool wants = choice.needs_gpu() || choice.gpu_for(flops / worker.comm.size() / binding.node_ranks);
  const bool opens = wants && !worker.has_sought_gpu;
  if (!worker.comm.on_any(opens)) return;
  if (opens) {
    const auto inside = worker.enter();  // that of an attempt which failed on another rank
    worker.gpu.reset();
  }
  const bool is_chosen = application_may_have_chosen(worker.comm, binding) || worker.data_device != none;
  if (opens) {
    const auto by_rank = is_chosen ? std::nullopt : gpu_despite_mpi_init(worker.options, binding.node_rank);
    worker.gpu = open_gpu<T>(by_rank ? choice.on(*by_rank) : choice, place);
  }
  share_gpu(worker, choice.request(), opens && worker.gpu);
  place.messages = settle_messages(worker);
  worker.comm.agree();
  worker.has_sought_gpu |= opens;
  if (opens && worker.gpu) worker.backend = worker.gpu.get();
}

std::vector<RankPlacement> survey_ranks(MPI_Comm communicator, const Options& options) {
  const Communicator comm(communicator);
  Worker<double> worker(comm, bind_gpu);
  std::vector<RankPlacement> places;
  comm.together([&] {
    worker.binding = bind_rank(comm, options, 0);
    worker.host = make_host_backend<double>(1);
    bind_gpu(worker, HUGE_VAL);
    places = comm.from_all(worker.binding.place);
  });
  return places;
}

#define INSTANTIATE(T) template void bind_gpu(Worker<T>&, double);
FROND_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace frond
