// The solver of one process: checks each call, and has its engine carry it out.
#pragma once

#include "misc/stopwatch.hpp"
#include "sparse/solver/calls.hpp"
#include "sparse/solver/dump.hpp"
#include "sparse/solver/engine.hpp"
#include "sparse/solver/intake.hpp"

namespace frond {

template <class T> class LocalSolver : public Calls<T> {
 public:
  LocalSolver(Options options, BackendMaker<T> make_backend);

  void analyze(const PatternView& view, const T* values) override;
  void factor(const PatternView& view, const T* values) override;
  void refactor(const T* values) override { factor_values(values, Stopwatch()); }
  SolveReport solve(DenseView<const T> b, DenseView<T> x, Operation operation) override;

  Offset rank_deficiency() override;
  void null_space(DenseView<T> basis, Operation operation) override;
  Inertia inertia() override;
  Determinant<T> determinant() override;
  double condition() override;
  double forward_error(DenseView<const T> b, DenseView<const T> x, Operation operation) override;

  void schur_complement(DenseView<T> /*s*/) override { refuse_schur(); }
  SolveReport condense(DenseView<const T> /*b*/, DenseView<T> /*g*/, Operation /*operation*/) override {
    refuse_schur();
  }
  SolveReport expand(DenseView<const T> /*b*/, DenseView<const T> /*y*/, DenseView<T> /*x*/,
                     Operation /*operation*/) override {
    refuse_schur();
  }

  const Report& report() const override { return report_; }
  Structure structure() override;

 protected:
  // The engine is used while the result is held.
  std::shared_ptr<void> enter_factored(const char* call) const;
  void forget();

  Options options;
  Monitor monitor{options};
  BackendMaker<T> make_backend;
  Settings settings;
  bool factored = false;

  Engine<T>& engine() const { return *engine_; }
  Report& latest_report() { return report_; }

 private:
  void factor_values(const T* values, Stopwatch stopwatch);
  void factor_on_host(const T* values);
  template <class Work> auto with_factors(Work work);
  void adopt(const HostPattern& host);
  void start_engine(const T* values, const Stopwatch& stopwatch);
  void check_system(DenseView<const T> b, DenseView<const T> x, Operation operation) const;
  template <class Ask> auto answer(const char* name, Ask ask);
  [[noreturn]] static void refuse_schur();

  Dump<T> dump_{options.dump, options.stream};
  Pattern pattern_;
  Report report_;
  std::unique_ptr<Engine<T>> engine_;  // null until an analysis has succeeded
  int index_device_ = none;
  bool has_pattern_ = false;
};

}  // namespace frond
