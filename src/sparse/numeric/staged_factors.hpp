#pragma once

#include "sparse/numeric/backend.hpp"

namespace frond {

// A device's factors behind an interface that takes pointers to host memory.
template <class T, class Executor> class StagedFactors final : public Factorization<T> {
 public:
  StagedFactors(std::unique_ptr<Factorization<T>> inner, const FactorSpec& spec, Executor executor)
      : inner_(std::move(inner)),
        n_(spec.symbolic.n()),
        executor_(executor),
        entries_(spec.assembly_map.sources.size()) {}

  FactorStatus factor(const T* entries, const PivotRules& rules) override {
    executor_.copy(entries, Offset(entries_.size()), entries_.data());
    return inner_->factor(entries_.data(), rules);
  }
  Pivots<T> pivots() const override { return inner_->pivots(); }
  void forward(T* x, Index columns, bool transposed) override {
    sweep(&Factorization<T>::forward, x, columns, transposed);
  }
  void backward(T* x, Index columns, bool transposed) override {
    sweep(&Factorization<T>::backward, x, columns, transposed);
  }
  void copy_update(Index root, Range rows, Range columns, T* to) const override {
    inner_->copy_update(root, rows, columns, to);
  }

 private:
  void sweep(void (Factorization<T>::*direction)(T*, Index, bool), T* x, Index columns, bool transposed) {
    T* block = reserve(block_, n_ * columns);
    executor_.copy(x, n_ * columns, block);
    (*inner_.*direction)(block, columns, transposed);
    executor_.copy(block, n_ * columns, x);
    executor_.finish();
  }

  std::unique_ptr<Factorization<T>> inner_;
  Offset n_;
  Executor executor_;
  typename Executor::template Buffer<T> entries_, block_;
};

}  // namespace frond
