// What stands behind a Solver: one process, or several ranks of which the first holds a solver like that of one.
#pragma once

#include <frond/structure.hpp>
#include <functional>

#include "misc/rank_placement.hpp"
#include "sparse/numeric/backend.hpp"

namespace frond {

// As in Solver, for the internal scalar types.
template <class T> class Calls {
 public:
  virtual ~Calls() = default;

  virtual void analyze(const PatternView& view, const T* values) = 0;
  virtual void factor(const PatternView& view, const T* values) = 0;
  virtual void refactor(const T* values) = 0;
  virtual SolveReport solve(DenseView<const T> b, DenseView<T> x, Operation operation) = 0;

  virtual Offset rank_deficiency() = 0;
  virtual void null_space(DenseView<T> basis, Operation operation) = 0;
  virtual Inertia inertia() = 0;
  virtual Determinant<T> determinant() = 0;
  virtual double condition() = 0;
  virtual double forward_error(DenseView<const T> b, DenseView<const T> x, Operation operation) = 0;

  virtual void schur_complement(DenseView<T> s) = 0;
  virtual SolveReport condense(DenseView<const T> b, DenseView<T> g, Operation operation) = 0;
  virtual SolveReport expand(DenseView<const T> b, DenseView<const T> y, DenseView<T> x, Operation operation) = 0;

  virtual const Report& report() const = 0;
  virtual Structure structure() = 0;
};

// Given one, a solver does not choose its own back end.
template <class T> using BackendMaker = std::function<std::unique_ptr<Backend<T>>()>;
template <class T> using LocalMaker = std::unique_ptr<Calls<T>> (*)(const Options&, BackendMaker<T>);

// Implemented in the library that links MPI.
class Ranks {
 public:
#define FROND_SPREAD(T) \
  virtual std::unique_ptr<Calls<T>> spread(const Options& options, LocalMaker<T> make_local) const = 0;
  FROND_FOR_EACH_SCALAR(FROND_SPREAD)
#undef FROND_SPREAD
  virtual std::vector<RankPlacement> survey(const Options& options) const = 0;

 protected:
  ~Ranks() = default;
};

}  // namespace frond
