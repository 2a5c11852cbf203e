#pragma once

#include "misc/lists.hpp"
#include "sparse/numeric/distributed/worker.hpp"

namespace frond {

// The number by which all the workers know a block of the first one's, or `none`.
template <class T> int number_of(const Worker<T>& worker, const T* block) {
  for (std::size_t k = 0; k < worker.blocks.size() && block; ++k)
    if (worker.blocks[k].data() == block) return int(k);
  return none;
}

// The first rank's handle on the workers' systems.
template <class T> class DistributedSystem final : public System<T>, Values<T> {
  using W = Worker<T>;

 public:
  DistributedSystem(W& worker, const Pattern& pattern) : worker_(worker), everywhere_(worker.everywhere) {
    everywhere_([whole = &pattern, gathered = worker.gathers_values()](W& w) {
      const auto inside = w.enter();
      w.factors.reset(), w.system.reset(), w.blocks.clear();
      const Partition given = gathered ? Partition(w.comm, w.comm.leads() ? whole->given_entries : 0) : w.given;
      w.system = std::make_unique<RankSystem<T>>(w.comm, w.if_first(whole), given, w.options.threads);
    });
  }

  Values<T>& values() override { return *this; }

  ValueFaults read(const T* given, Comparison comparison) override {
    return everywhere_([=, gathered = worker_.gathers_values()](W& w) {
      return w.system->read(gathered ? w.if_first(given) : w.offer.values, comparison);
    });
  }
  void equilibrate(Scaling scaling) override {
    everywhere_([=](W& w) { w.system->local().values().equilibrate(scaling); });
  }
  // The ghosts have made the peaks those of the whole.
  bool has_weak_diagonal() override { return worker_.system->local().values().has_weak_diagonal(); }
  double scale_spread() override {
    return everywhere_([](W& w) { return w.system->local().values().scale_spread(); });
  }
  void seed_scales(std::span<const double> column_scales) override {
    everywhere_([=](W& w) { w.system->seed_scales(w.if_first(column_scales.data()), !column_scales.empty()); });
  }
  EntrySizes sizes() override {
    return everywhere_([](W& w) { return w.system->sizes(); });
  }
  Array<T> pick(const Array<Index>& entries) override {
    return everywhere_([wanted = &entries](W& w) { return w.system->pick(w.comm.leads() ? *wanted : Array<Index>()); });
  }

  Array<T> all() override { return pick(identity_permutation(Index(worker_.system->entries().total()), 1)); }

  void set_order(const SymbolicFactorization& symbolic, const AssemblyMap& assembly_map) override {
    const AssemblyTree& tree = symbolic.tree;
    const bool symmetric = assembly_map.starts.size() == tree.row_order.size() + 1;
    everywhere_([whole = &tree, symmetric](W& w) { w.system->set_order(w.if_first(whole), symmetric); });
  }
  const T* pack(Method method, double shift) override {
    return everywhere_([=](W& w) { return w.packed = w.system->local().pack(method, shift); });
  }

  RightHandSides<T> bring(DenseView<const T> b, bool conjugated) override {
    brought_ = nullptr;
    brought_ = allocate(Index(b.columns));
    everywhere_([b, to = name(brought_.get())](W& w) {
      w.system->rows().scatter(w.if_first(b.data), w.block(to), b.columns, 0, b.leading_dimension);
    });
    return {brought_.get(), 0, conjugated};
  }
  T* as_block(DenseView<T> /*solution*/) override { return nullptr; }

  void load(const Equations<T>& equations, T* to) override {
    everywhere_([e = name(equations), to = name(to)](W& w) { w.system->load(e.on(w), w.block(to)); });
  }
  void unload(const Equations<T>& equations, const T* from, T* x, bool add) override {
    everywhere_([e = name(equations), from = name(from), x = name(x), add](W& w) {
      w.system->unload(e.on(w), w.block(from), w.block(x), add);
    });
  }
  void residual(const Equations<T>& equations, const T* x, T* to) override {
    everywhere_([e = name(equations), x = name(x), to = name(to)](W& w) {
      w.system->residual(e.on(w), w.block(x), w.block(to));
    });
  }
  const Measures& measures() override {
    return measures_ = everywhere_([](W& w) { return w.system->measures(); });
  }
  void store(const T* x, bool conjugated, DenseView<T> solution, T* /*scratch*/) override {
    everywhere_([=, x = name(x)](W& w) { w.system->store(w.block(x), conjugated, solution); });
  }

  // Freeing a block sends no message. It is reused, or goes when a later one is made.
  std::shared_ptr<T> allocate(Index columns) override {
    const auto is_free = [](const std::weak_ptr<void>& holder) { return holder.expired(); };
    while (!holders_.empty() && holders_.back().expired() && holders_.size() > kept_blocks) holders_.pop_back();
    const auto number = std::size_t(std::ranges::find_if(holders_, is_free) - holders_.begin());
    holders_.resize(std::max(holders_.size(), number + 1));
    const auto holder = std::make_shared<char>();
    everywhere_([=, count = holders_.size()](W& w) {
      w.blocks.resize(count);
      reserve(w.blocks[number], w.system->block_size(columns) + 1);  // never null
    });
    holders_[number] = holder;
    return {holder, worker_.block(int(number))};
  }

  void copy(Index columns, const T* from, T* to) override {
    everywhere_([=, source = name(from), target = name(to)](W& w) {
      const Partition rows(w.comm, w.system->rows().count() * columns);
      if (source == none)
        rows.scatter(w.if_first(from), w.block(target));
      else if (target == none)
        rows.gather(w.block(source), w.if_first(to));
      else
        w.system->local().copy(columns, w.block(source), w.block(target));
    });
  }
  void combine(Index columns, const Coefficients<T>& alpha, const T* u, const Coefficients<T>& beta, T* y) override {
    everywhere_([=, u = name(u), y = name(y)](W& w) {
      w.system->local().combine(columns, alpha, w.block(u), beta, w.block(y));
    });
  }
  void conjugate(Index columns, T* y) override {
    everywhere_([=, y = name(y)](W& w) { w.system->local().conjugate(columns, w.block(y)); });
  }
  Coefficients<T> dot(Index columns, const T* u, const T* v) override {
    return everywhere_([=, u = name(u), v = name(v)](W& w) { return w.system->dot(columns, w.block(u), w.block(v)); });
  }

 private:
  struct NamedEquations {
    Equations<T> equations;
    int b;

    Equations<T> on(W& w) const {
      return {equations.operation,
              equations.columns,
              {w.block(b), w.system->rows().count(), equations.b.conjugated},
              equations.residuals,
              equations.negligible_error};
    }
  };
  static constexpr std::size_t kept_blocks = 4;

  int name(const T* block) const { return number_of(worker_, block); }
  NamedEquations name(const Equations<T>& equations) const { return {equations, name(equations.b.data)}; }

  W& worker_;
  const Dispatch<W>& everywhere_;
  std::vector<std::weak_ptr<void>> holders_;  // of the blocks
  std::shared_ptr<T> brought_;
  Measures measures_{};
};

}  // namespace frond
