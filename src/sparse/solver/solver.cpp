#include <bit>
#include <frond/solver.hpp>

#include "misc/error.hpp"
#include "sparse/solver/gpu_fork.hpp"
#include "sparse/solver/local_solver.hpp"
#include "sparse/solver/schur_solver.hpp"

namespace frond {
namespace {

// Lets only frond::Error out.
template <class Work> auto guarded(Work work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    throw Error(ErrorCode::out_of_memory, "out of host memory");
  } catch (const std::length_error&) {
    throw Error(ErrorCode::out_of_memory, "out of host memory: an array is too long");
  }
}

template <class T> const Internal<T>* internal(const T* values) { return reinterpret_cast<const Internal<T>*>(values); }
template <class T> Internal<T>* internal(T* values) { return reinterpret_cast<Internal<T>*>(values); }
template <class T> auto internal(DenseView<T> block) {
  return DenseView(internal(block.data), block.rows, block.columns, block.leading_dimension);
}

template <class T> std::unique_ptr<Calls<T>> make_local(const Options& options, BackendMaker<T> make_backend) {
  if (!options.schur.empty()) return make_schur_solver<T>(options, std::move(make_backend));
  return std::make_unique<LocalSolver<T>>(options, std::move(make_backend));
}

}  // namespace

template <class T> class Solver<T>::Implementation {
 public:
  Implementation(const Ranks* ranks, const Options& options)
      : calls_(ranks ? ranks->spread(options, make_local<Internal<T>>) : make_local<Internal<T>>(options, nullptr)) {}
  Implementation(const Implementation&) = delete;
  Implementation& operator=(const Implementation&) = delete;
  ~Implementation() {
    if (is_on_parents_gpu()) std::ignore = calls_.release();
  }

  Calls<Internal<T>>* operator->() const {
    if (is_on_parents_gpu()) refuse_gpu_after_fork();
    return calls_.get();
  }
  const Report& report() const { return calls_->report(); }

 private:
  bool is_on_parents_gpu() const { return is_gpu_left_behind() && report().device.type == Device::Type::gpu; }

  std::unique_ptr<Calls<Internal<T>>> calls_;
};

template <class T> Solver<T>::Solver(const Options& options) : Solver(nullptr, options) {}
template <class T>
Solver<T>::Solver(const Ranks* ranks, const Options& options)
    : implementation_(guarded([&] { return std::make_unique<Implementation>(ranks, options); })) {}
template <class T> Solver<T>::Solver(Solver&&) noexcept = default;
template <class T> Solver<T>& Solver<T>::operator=(Solver&&) noexcept = default;
template <class T> Solver<T>::~Solver() = default;

template <class T> auto Solver<T>::implementation() const -> Implementation& {
  if (!implementation_) fail(ErrorCode::invalid_state, "the solver has been moved from");
  return *implementation_;
}

template <class T> void Solver<T>::analyze(const MatrixView<T>& a) {
  guarded([&] { implementation()->analyze(a.pattern, internal(a.values)); });
}

template <class T> void Solver<T>::factor(const MatrixView<T>& a) {
  guarded([&] { implementation()->factor(a.pattern, internal(a.values)); });
}

template <class T> void Solver<T>::refactor(const T* values) {
  guarded([&] { implementation()->refactor(internal(values)); });
}

template <class T> SolveReport Solver<T>::solve(DenseView<const T> b, DenseView<T> x, Operation operation) {
  return guarded([&] { return implementation()->solve(internal(b), internal(x), operation); });
}

template <class T> std::int64_t Solver<T>::rank_deficiency() {
  return guarded([&] { return implementation()->rank_deficiency(); });
}

template <class T> void Solver<T>::null_space(DenseView<T> basis, Operation operation) {
  guarded([&] { implementation()->null_space(internal(basis), operation); });
}

template <class T> Inertia Solver<T>::inertia() {
  return guarded([&] { return implementation()->inertia(); });
}

template <class T> Determinant<T> Solver<T>::determinant() {
  return std::bit_cast<Determinant<T>>(guarded([&] { return implementation()->determinant(); }));
}

template <class T> double Solver<T>::condition() {
  return guarded([&] { return implementation()->condition(); });
}

template <class T> double Solver<T>::forward_error(DenseView<const T> b, DenseView<const T> x, Operation operation) {
  return guarded([&] { return implementation()->forward_error(internal(b), internal(x), operation); });
}

template <class T> void Solver<T>::schur_complement(DenseView<T> s) {
  guarded([&] { implementation()->schur_complement(internal(s)); });
}

template <class T> SolveReport Solver<T>::condense(DenseView<const T> b, DenseView<T> g, Operation operation) {
  return guarded([&] { return implementation()->condense(internal(b), internal(g), operation); });
}

template <class T>
SolveReport Solver<T>::expand(DenseView<const T> b, DenseView<const T> y, DenseView<T> x, Operation operation) {
  return guarded([&] { return implementation()->expand(internal(b), internal(y), internal(x), operation); });
}

template <class T> const Report& Solver<T>::report() const { return implementation().report(); }

template <class T> Structure Solver<T>::structure() const {
  return guarded([&] { return implementation()->structure(); });
}

template class Solver<float>;
template class Solver<double>;
template class Solver<std::complex<float>>;
template class Solver<std::complex<double>>;

}  // namespace frond
