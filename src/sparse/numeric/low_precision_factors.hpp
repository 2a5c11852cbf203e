// Factors in single precision behind the interface of those in double.
#pragma once

#include "sparse/matrix/value_passes.hpp"
#include "sparse/numeric/backend.hpp"

namespace frond {

template <class T> using LowPrecision = std::conditional_t<is_complex<T>, Complex<float>, float>;

template <class T> struct MeasureColumns {
  enum { size, maxima };
  const T* block;
  Offset columns;

  template <class Team> FROND_HOST_DEVICE void operator()(Index i, Team team) const {
    for (int c = 0; c < Team::width; ++c) team.reduce_max(size, c, rough_modulus(block[i * columns + team.column + c]));
  }
};

// A residual would underflow in single precision, so each column is scaled by its size on the way in, and back.
template <class From, class To> struct Convert {
  static constexpr int maxima = 0;
  const From* from;
  const PerColumn<double>* sizes;  // or null
  Offset columns;
  To* to;

  template <class Team> FROND_HOST_DEVICE void operator()(Index i, Team team) const {
    for (Index c = team.column; c < team.column + Team::width; ++c) {
      const double scale = sizes ? scale_for((*sizes)[c], false) : 1;
      const Wide<To> value(from[i * columns + c]);
      to[i * columns + c] = To(value * (sizeof(To) < sizeof(From) ? scale : scale_for(scale, false)));
    }
  }
};

template <class T, class Executor> class LowPrecisionFactors final : public Factorization<T> {
  using F = LowPrecision<T>;

 public:
  LowPrecisionFactors(std::unique_ptr<Factorization<F>> inner, const FactorSpec& spec, Executor executor)
      : inner_(std::move(inner)),
        symbolic_(spec.symbolic),
        executor_(executor),
        entries_(spec.assembly_map.sources.size()),
        sizes_(1) {}

  FactorStatus factor(const T* entries, const PivotRules& rules) override {
    executor_.run({Index(entries_.size())}, Convert<T, F>{entries, nullptr, 1, entries_.data()});
    return inner_->factor(entries_.data(), rules);
  }

  Pivots<T> pivots() const override {
    Pivots<F> low_precision = inner_->pivots();
    return {std::move(low_precision.rows), std::move(low_precision.columns), std::move(low_precision.states),
            std::vector<T>(low_precision.diagonal.begin(), low_precision.diagonal.end()),
            std::vector<T>(low_precision.subdiagonal.begin(), low_precision.subdiagonal.end())};
  }

  void forward(T* x, Index columns, bool transposed) override {
    executor_.run_block({symbolic_.n(), columns}, MeasureColumns<T>{x, columns}, sizes_.data());
    sweep(&Factorization<F>::forward, x, columns, transposed);
  }
  void backward(T* x, Index columns, bool transposed) override {
    sweep(&Factorization<F>::backward, x, columns, transposed);
  }

  void copy_update(Index root, Range rows, Range columns, T* to) const override {
    const Index count = rows.size() * columns.size();
    inner_->copy_update(root, rows, columns, reserve(narrow_update_, count));
    executor_.run({count}, Convert<F, T>{narrow_update_.data(), nullptr, 1, reserve(update_, count)});
    executor_.copy(update_.data(), count, to), executor_.finish();
  }

 private:
  template <class U> using Buffer = typename Executor::template Buffer<U>;

  void sweep(void (Factorization<F>::*direction)(F*, Index, bool), T* x, Index columns, bool transposed) {
    const Extent extent{symbolic_.n(), columns};
    F* block = reserve(block_, Offset{symbolic_.n()} * columns);
    executor_.run_block(extent, Convert<T, F>{x, sizes_.data(), columns, block});
    (*inner_.*direction)(block, columns, transposed);
    executor_.run_block(extent, Convert<F, T>{block, sizes_.data(), columns, x});
  }

  std::unique_ptr<Factorization<F>> inner_;
  const SymbolicFactorization& symbolic_;
  Executor executor_;
  Buffer<F> entries_, block_;
  Buffer<PerColumn<double>> sizes_;
  mutable Buffer<F> narrow_update_;
  mutable Buffer<T> update_;
};

// The factors that the specification asks for, where make(F()) gives a back end's of the scalar type F.
template <class T, class Executor, class Make>
std::unique_ptr<Factorization<T>> in_precision(const FactorSpec& spec, Executor executor, Make make) {
  if constexpr (!std::is_same_v<T, LowPrecision<T>>)
    if (spec.low_precision)
      return std::make_unique<LowPrecisionFactors<T, Executor>>(make(LowPrecision<T>()), spec, executor);
  return make(T());
}

}  // namespace frond
