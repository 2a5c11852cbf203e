#include <utility>

#include "misc/host_memory.hpp"
#include "sparse/numeric/distributed/distributed_system.hpp"

namespace frond {
namespace {

template <class T> class DistributedFactorization final : public Factorization<T> {
  using W = Worker<T>;

 public:
  explicit DistributedFactorization(W& worker) : worker_(worker) {}

  FactorStatus factor(const T* /*entries*/, const PivotRules& rules) override {
    return on_factors([rules](W& w) { return w.factors->factor(w.packed, rules); });
  }
  Pivots<T> pivots() const override {
    return on_factors([](W& w) { return w.factors->pivots(); });
  }
  void forward(T* x, Index columns, bool transposed) override {
    on_factors([=, x = number_of(worker_, x)](W& w) { w.factors->forward(w.block(x), columns, transposed); });
  }
  void backward(T* x, Index columns, bool transposed) override {
    on_factors([=, x = number_of(worker_, x)](W& w) { w.factors->backward(w.block(x), columns, transposed); });
  }
  // It leaves no position unfactored, so its roots have no update rows.
  void copy_update(Index /*root*/, Range /*rows*/, Range /*columns*/, T* /*to*/) const override {}

 private:
  template <class Task> auto on_factors(Task task) const {
    return worker_.everywhere([task](W& w) {
      const auto inside = w.enter();
      return task(w);
    });
  }

  W& worker_;
};

// Only the subtrees are ever in single precision.
template <class T> FactorSpec subtrees_of(const Worker<T>& w, Method method, bool low_precision) {
  return {.symbolic = w.factors->symbolic().subtrees,
          .assembly_map = w.factors->symbolic().assembly_map,
          .method = method,
          .low_precision = low_precision,
          .on_host_arrays = true};
}

// Makes a rank's factors, without allocating them, and tells whether its back end has room.
template <class T>
bool plan_on(Worker<T>& w, const RankSymbolic& symbolic, Backend<T>& backend, bool shares_on_host, Method method,
             bool low_precision, Report& own) {
  w.backend = &backend;
  w.factors = std::make_unique<RankFactors<T>>(w.comm, symbolic, method, w.options.threads, shares_on_host);
  const Bytes shared = w.factors->bytes();
  own = {}, own.device = backend.device(), own.device_bytes = 2 * shared.device;  // leaves the subtrees half
  if (!shares_on_host && !backend.can_hold(own)) return false;
  own.device_bytes = shared.device;
  if (symbolic.subtrees.fronts() > 0) backend.describe(subtrees_of(w, method, low_precision), shared.device, own);
  own.host_bytes += shared.host;
  return backend.can_hold(own);
}

// A GPU takes as much as it has room for: everything, or the subtrees.
template <class T> Report plan_own(Worker<T>& w, const RankSymbolic& symbolic, Method method, bool low_precision) {
  Report own;
  const bool on_gpu =
      w.has_sought_gpu && w.gpu &&
      (plan_on(w, symbolic, *w.gpu, false, method, low_precision, own) ||
       plan_on(w, symbolic, *w.gpu, true, method, low_precision, own) || w.options.device.type == Device::Type::gpu);
  if (!on_gpu) plan_on(w, symbolic, *w.host, true, method, low_precision, own);
  return own;
}

template <class T> class DistributedBackend final : public Backend<T> {
  using W = Worker<T>;

 public:
  explicit DistributedBackend(W& worker) : worker_(worker) {}

  Device device() const override { return worker_.backend->device(); }
  std::shared_ptr<void> enter() const override { return nullptr; }
  bool reads_scatter_later() const override { return false; }
  bool can_hold(const Report& /*report*/) const override { return true; }

  std::unique_ptr<System<T>> make_system(const Pattern& pattern) override {
    return std::make_unique<DistributedSystem<T>>(worker_, pattern);
  }

  void describe(const FactorSpec& spec, Offset /*system_bytes*/, Report& report) override {
    const int ranks = worker_.comm.size();
    const std::vector<RankSymbolic> plans =
        cut_for_ranks(spec.symbolic, spec.assembly_map, map_to_ranks(spec.symbolic, ranks, worker_.options.block_size),
                      ranks, worker_.binding.ordering_threads);
    std::vector<Bytes> needs = worker_.everywhere([all = plans.data(), whole = &report, flops = report.flops,
                                                   method = spec.method, low_precision = spec.low_precision](W& w) {
      w.bind_gpu(w, flops);
      const auto inside = w.enter();
      w.factors.reset();
      const Report own = plan_own(w, deal_to_ranks(w.comm, w.if_first(all)), method, low_precision);
      w.factor_bytes = own.host_bytes;
      if (w.comm.leads()) whole->device = own.device, whole->device_name = own.device_name;
      return w.comm.from_all(Bytes{own.host_bytes + w.system->bytes(), own.device_bytes});
    });
    needs[0].host += std::exchange(report.host_bytes, 0);  // the whole pattern and plan
    worker_.most_bytes = 0;
    for (const Bytes& need : needs) {
      report.host_bytes += need.host, report.device_bytes += need.device;
      worker_.most_bytes = std::max(worker_.most_bytes, need.host + need.device);
    }
  }

  std::unique_ptr<Factorization<T>> make_factorization(const FactorSpec& spec) override {
    worker_.everywhere([method = spec.method, low_precision = spec.low_precision](W& w) {
      Offset node_bytes = 0;
      for (const auto [node, bytes] : w.comm.from_all(std::array<Offset, 2>{w.binding.node, w.factor_bytes}))
        if (node == w.comm.rank()) node_bytes += bytes;
      require_host_memory(node_bytes);
      w.comm.agree();
      const auto inside = w.enter();
      const bool has_subtrees = w.factors->symbolic().subtrees.fronts() > 0;
      w.factors->allocate(has_subtrees ? w.backend->make_factorization(subtrees_of(w, method, low_precision)) : nullptr,
                          (w.factors->is_on_host() ? *w.host : *w.backend).make_tile_operations(),
                          w.binding.place.messages == DeviceMessages::direct, w.system->entries(), w.system->rows());
    });
    return std::make_unique<DistributedFactorization<T>>(worker_);
  }
  std::unique_ptr<TileOperations<T>> make_tile_operations() override { return worker_.backend->make_tile_operations(); }

 private:
  W& worker_;
};

}  // namespace

template <class T> std::unique_ptr<Backend<T>> make_distributed_backend(Worker<T>& worker) {
  return std::make_unique<DistributedBackend<T>>(worker);
}

#define INSTANTIATE(T) template std::unique_ptr<Backend<T>> make_distributed_backend(Worker<T>&);
FROND_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace frond
