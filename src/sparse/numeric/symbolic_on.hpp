// The index arrays that a system reads from a symbolic factorization, in an executor's memory. They are found in the
// cache of the symbolic factorization, so all the solvers that share it on one device read the same copy.
#pragma once

#include <array>
#include <memory>
#include <tuple>

#include "sparse/numeric/block_passes.hpp"

namespace frond {

// The pivot order of the rows and of the columns, with their inverses.
template <class Executor> class OrderOn {
 public:
  static std::shared_ptr<const OrderOn> find(const SymbolicFactorization& symbolic, const Executor& executor) {
    return symbolic.derived.find_or_make<OrderOn>(executor.memory_space(),
                                                  [&] { return std::make_shared<OrderOn>(symbolic.tree, executor); });
  }

  OrderOn(const AssemblyTree& tree, const Executor& executor) : has_one_order_(tree.row_order == tree.column_order) {
    const auto n = Index(tree.row_order.size());
    for (int side = 0; side < (has_one_order_ ? 1 : 2); ++side) {
      orders_[side] = executor.view(side == 0 ? tree.row_order : tree.column_order);
      typename Executor::template Buffer<Index> positions(n);
      executor.run({n}, InvertOrder{orders_[side].data(), positions.data()});
      positions_[side] = executor.share(std::move(positions));
    }
    executor.finish();
  }

  // The row, or the column, of A at each position.
  const Index* order(bool of_columns) const { return orders_[side(of_columns)].data(); }
  // The position of each row, or of each column, of A.
  const Index* positions(bool of_columns) const { return positions_[side(of_columns)].data(); }

 private:
  int side(bool of_columns) const { return of_columns && !has_one_order_ ? 1 : 0; }

  bool has_one_order_;
  std::array<typename Executor::Indices, 2> orders_;
  std::array<typename Executor::template SharedBuffer<Index>, 2> positions_;
};

// The arrays of an assembly map that say which entries of A make up each arrowhead.
template <class Executor> struct ArrowheadsOn {
  static std::shared_ptr<const ArrowheadsOn> find(const SymbolicFactorization& symbolic, const AssemblyMap& map,
                                                  const Executor& executor) {
    // The number of starts tells the map for LU from the one for the symmetric methods.
    const std::tuple key(executor.memory_space(), map.starts.size(), map.starts.data(), map.sources.data());
    return symbolic.derived.find_or_make<ArrowheadsOn>(key,
                                                       [&] { return std::make_shared<ArrowheadsOn>(map, executor); });
  }

  ArrowheadsOn(const AssemblyMap& map, const Executor& executor)
      : starts(executor.view(map.starts)), sources(executor.view(map.sources)) {
    executor.finish();
  }

  typename Executor::Indices starts, sources;
};

}  // namespace frond
