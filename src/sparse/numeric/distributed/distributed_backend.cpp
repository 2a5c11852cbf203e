#include "sparse/numeric/distributed/distributed_backend.hpp"

#include "misc/host_memory.hpp"
#include "sparse/numeric/distributed/rank_factors.hpp"
#include "sparse/numeric/distributed/rank_system.hpp"

namespace frond {
namespace {

template <class T> class DistributedBackend final : public Backend<T> {
 public:
  DistributedBackend(const Communicator& comm, const RankResources& resources, Offset own_values, SeekGpu<T> seek_gpu)
      : comm_(comm),
        resources_(resources),
        own_values_(own_values),
        seek_gpu_(std::move(seek_gpu)),
        host_(make_host_backend<T>(resources.threads)),
        of_subtrees_(host_.get()) {}

  Device device() const override { return of_subtrees_->device(); }
  Device device_of_system() const override { return Device::cpu(); }
  bool can_hold(const Report& /*report*/) const override { return true; }

  // The rank may get its GPU while it is inside, so the result has room for that GPU's guard.
  std::shared_ptr<void> enter() const override {
    if (auto entered = guard_.lock()) return entered;
    auto guard = std::make_shared<std::shared_ptr<void>>(gpu_.backend ? gpu_.backend->enter() : nullptr);
    guard_ = guard;
    return guard;
  }

  std::unique_ptr<System<T>> make_system(const Pattern& pattern) override {
    seek_gpu(0);  // a GPU that is demanded changes the ordering
    auto system = std::make_unique<RankSystem<T>>(comm_, pattern, own_values_, resources_.threads);
    system_ = system.get();
    return system;
  }

  void describe(const FactorSpec& spec, Offset /*system_bytes*/, Report& report) override {
    planned_.reset();
    const RankSymbolic own_fronts = deal_fronts(spec);
    seek_gpu(report.flops);
    Report own = place_factors(own_fronts, spec);
    factor_bytes_ = own.host_bytes;
    // So far the report has the bytes of the whole pattern and symbolic factorization.
    own.host_bytes += system_->bytes() + std::exchange(report.host_bytes, 0);
    for (const Bytes& need : comm_.from_all(Bytes{own.host_bytes, own.device_bytes})) {
      report.host_bytes += need.host;
      report.device_bytes += need.device;
      report.rank_bytes = std::max(report.rank_bytes, need.host + need.device);
    }
    report.device = comm_.from_first(own.device);
    report.device_name = own.device_name + (resources_.is_pinned ? ", pinned to one core by the launcher" : "");
    comm_.share_items(report.device_name);
  }

  std::unique_ptr<Factorization<T>> make_factorization(const FactorSpec& spec) override {
    require_memory_on_node();
    const bool has_subtrees = planned_->symbolic().symbolic.fronts() > 0;
    planned_->allocate(has_subtrees ? of_subtrees_->make_factorization(subtrees_spec(spec)) : nullptr,
                       (planned_->is_on_host() ? *host_ : *of_subtrees_).make_tile_operations(),
                       gpu_.takes_device_buffers, system_->entries(), system_->rows());
    return std::move(planned_);
  }

  std::unique_ptr<TileOperations<T>> make_tile_operations() override { return of_subtrees_->make_tile_operations(); }

 private:
  void seek_gpu(double flops) {
    const bool had_gpu = gpu_.backend != nullptr;
    seek_gpu_(gpu_, flops);
    if (had_gpu || !gpu_.backend) return;
    *guard_.lock() = gpu_.backend->enter();
    of_subtrees_ = gpu_.backend.get();
  }

  // Maps the first rank's fronts to the ranks, and returns this rank's.
  RankSymbolic deal_fronts(const FactorSpec& spec) const {
    std::vector<RankSymbolic> of_all;
    comm_.on_first([&] {
      const Mapping mapping = map_to_ranks(spec.symbolic, comm_.size(), resources_.block_size);
      of_all = cut_for_ranks(spec.symbolic, spec.assembly_map, mapping, comm_.size(), resources_.ordering_threads);
    });
    return deal_to_ranks(comm_, comm_.is_first() ? of_all.data() : nullptr);
  }

  // Only the subtrees are ever in single precision.
  FactorSpec subtrees_spec(const FactorSpec& whole) const {
    return {.symbolic = planned_->symbolic().symbolic,
            .assembly_map = planned_->symbolic().assembly_map,
            .method = whole.method,
            .low_precision = whole.low_precision,
            .on_host_arrays = true,
            .whole_front = whole.whole_front};
  }

  // A GPU takes as much as it has room for: everything, or else the subtrees. Returns what this rank then needs.
  Report place_factors(const RankSymbolic& own_fronts, const FactorSpec& spec) {
    Report own;
    if (gpu_.backend) {
      if (try_to_place(own_fronts, spec, *gpu_.backend, false, own)) return own;
      if (try_to_place(own_fronts, spec, *gpu_.backend, true, own) || resources_.needs_gpu) return own;
    }
    try_to_place(own_fronts, spec, *host_, true, own);
    return own;
  }

  // Lays out this rank's factors with its subtrees on a back end, and tells whether that has room for them.
  bool try_to_place(const RankSymbolic& own_fronts, const FactorSpec& spec, Backend<T>& backend, bool shared_on_host,
                    Report& own) {
    of_subtrees_ = &backend;
    planned_ = std::make_unique<RankFactors<T>>(comm_, own_fronts, spec.method, resources_.threads, shared_on_host);
    const Bytes shared = planned_->bytes();
    // The shared fronts must leave half of the device to the subtrees.
    own = {.device = backend.device(), .device_bytes = 2 * shared.device};
    if (!shared_on_host && !backend.can_hold(own)) return false;
    own.device_bytes = shared.device;
    if (own_fronts.symbolic.fronts() > 0) backend.describe(subtrees_spec(spec), shared.device, own);
    own.host_bytes += shared.host;
    return backend.can_hold(own);
  }

  // The first rank of each node checks that it has memory for the factors of all the ranks there.
  void require_memory_on_node() const {
    Offset node_bytes = 0;
    for (const auto [node, bytes] : comm_.from_all(std::array<Offset, 2>{resources_.node, factor_bytes_}))
      if (node == comm_.rank()) node_bytes += bytes;
    require_host_memory(node_bytes);
    comm_.agree();
  }

  const Communicator& comm_;
  RankResources resources_;
  Offset own_values_;
  SeekGpu<T> seek_gpu_;
  std::unique_ptr<Backend<T>> host_;
  RankGpu<T> gpu_;
  Backend<T>* of_subtrees_;                             // one of those two
  mutable std::weak_ptr<std::shared_ptr<void>> guard_;  // what enter() has returned
  RankSystem<T>* system_ = nullptr;
  std::unique_ptr<RankFactors<T>> planned_;  // the factors that were last described, until they are allocated
  Offset factor_bytes_ = 0;                  // the host memory that they need
};

}  // namespace

template <class T>
std::unique_ptr<Backend<T>> make_distributed_backend(const Communicator& comm, const RankResources& resources,
                                                     Offset own_values, SeekGpu<T> seek_gpu) {
  return std::make_unique<DistributedBackend<T>>(comm, resources, own_values, std::move(seek_gpu));
}

#define INSTANTIATE(T)                                                                                             \
  template std::unique_ptr<Backend<T>> make_distributed_backend(const Communicator&, const RankResources&, Offset, \
                                                                SeekGpu<T>);
FROND_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace frond
