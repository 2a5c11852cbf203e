#include "sparse/solver/local_solver.hpp"

#include "misc/error.hpp"

namespace frond {
namespace {

template <class T> DenseView<T> columns_from(DenseView<T> block, Offset first) {
  return {block.data + first * block.leading_dimension, block.rows,
          std::min<Offset>(block.columns - first, solve_columns), block.leading_dimension};
}

}  // namespace

template <class T>
LocalSolver<T>::LocalSolver(Options options, BackendMaker<T> make_backend)
    : options(std::move(options)), make_backend(std::move(make_backend)) {
  this->options.validate();
}

template <class T> void LocalSolver<T>::analyze(const PatternView& view, const T* values) {
  const Stopwatch stopwatch;
  forget();
  adopt(HostPattern(view, options.stream));
  if (values) dump_.write_matrix(values);
  start_engine(values, stopwatch);
}

template <class T> void LocalSolver<T>::factor(const PatternView& view, const T* values) {
  const Stopwatch stopwatch;
  factored = false;
  const HostPattern host(view, options.stream);
  if (!has_pattern_ || !matches(pattern_, host.view(), settings.threads)) forget(), adopt(host);
  factor_values(values, stopwatch);
}

template <class T> void LocalSolver<T>::factor_values(const T* values, Stopwatch stopwatch) {
  factored = false;
  check_values(has_pattern_ ? &pattern_ : nullptr, values);
  dump_.write_matrix(values);
  bool has_read = false;
  if (!engine_) {
    start_engine(values, stopwatch);
    stopwatch = {};
    has_read = values != nullptr;
  } else if (std::unique_ptr<Engine<T>> gpu = engine_->move_to_gpu(values)) {
    engine_ = std::move(gpu);
    has_read = values != nullptr;
  }
  try {
    if (!has_read) engine_->read(values);
    const auto inside = engine_->enter();
    engine_->escalation().factor();
  } catch (const Error& error) {
    if (!engine_->may_move_to_host(error)) throw;
    factor_on_host(values);
  }
  factored = true;
  report_.factor_seconds = stopwatch.seconds();
}

template <class T> void LocalSolver<T>::factor_on_host(const T* values) {
  factored = false;
  engine_ = engine_->move_to_host(values);
  engine_->escalation().factor();
  factored = true;
}

// Returns work(escalation). If a GPU that Frond chose runs out of memory, the host does the work instead.
template <class T> template <class Work> auto LocalSolver<T>::with_factors(Work work) {
  try {
    return std::invoke(work, engine_->escalation());
  } catch (const Error& error) {
    if (!engine_->may_move_to_host(error)) throw;
  }
  factor_on_host(nullptr);
  return std::invoke(work, engine_->escalation());
}

template <class T> SolveReport LocalSolver<T>::solve(DenseView<const T> b, DenseView<T> x, Operation operation) {
  const Stopwatch stopwatch;
  const Traced traced(&monitor, "solve");
  const auto inside = enter_factored("solve");
  check_system(b, x, operation);
  dump_.write_right_hand_sides(b, operation);
  SolveReport report;
  for (Offset first = 0; first < b.columns && pattern_.n > 0; first += solve_columns) {
    monitor.report(Phase::solution, double(first) / double(b.columns));
    const auto given = columns_from(b, first);
    const auto wanted = columns_from(x, first);
    with_factors([&](Escalation<T>& escalation) {
      StagedView input(given, report_.device, options.stream), output(wanted, report_.device, options.stream);
      input.fetch();
      escalation.solve(input.view(given), output.view(wanted), operation, first, report);
      output.put_back();
    });
  }
  if (!settings.check) report.backward_error = std::numeric_limits<double>::quiet_NaN();
  report.seconds = stopwatch.seconds();
  return report;
}

// Returns ask(escalation), for a question about the factored matrix.
template <class T> template <class Ask> auto LocalSolver<T>::answer(const char* name, Ask ask) {
  const Traced traced(&monitor, name);
  const auto inside = enter_factored(name);
  return with_factors(ask);
}

template <class T> Inertia LocalSolver<T>::inertia() { return answer("inertia", &Escalation<T>::inertia); }
template <class T> Determinant<T> LocalSolver<T>::determinant() {
  return answer("determinant", &Escalation<T>::determinant);
}
template <class T> double LocalSolver<T>::condition() { return answer("condition", &Escalation<T>::condition); }

template <class T> Offset LocalSolver<T>::rank_deficiency() {
  return answer("rank_deficiency", &Escalation<T>::rank_deficiency);
}

template <class T> void LocalSolver<T>::null_space(DenseView<T> basis, Operation operation) {
  const auto inside = enter_factored("null_space");
  check_block("the basis", basis.data, basis.rows, basis.columns, basis.leading_dimension, pattern_.n);
  check_operation(operation);
  if (basis.columns != rank_deficiency())
    fail(ErrorCode::invalid_input, "the basis has ", basis.columns, " columns, but the rank deficiency is ",
         report_.rank_deficiency);
  for (Offset first = 0; first < basis.columns; first += solve_columns) {
    const auto wanted = columns_from(basis, first);
    with_factors([&](Escalation<T>& escalation) {
      StagedView output(wanted, report_.device, options.stream);
      escalation.null_vectors(operation, first, output.view(wanted));
      output.put_back();
    });
  }
}

template <class T>
double LocalSolver<T>::forward_error(DenseView<const T> b, DenseView<const T> x, Operation operation) {
  return answer("forward_error", [&](Escalation<T>& escalation) {
    check_system(b, x, operation);
    StagedView given(b, report_.device, options.stream), found(x, report_.device, options.stream);
    given.fetch(), found.fetch();
    return escalation.forward_error(given.view(b), found.view(x), operation);
  });
}

template <class T> Structure LocalSolver<T>::structure() {
  if (!engine_) fail(ErrorCode::invalid_state, "structure needs a matrix that has been analyzed or factored");
  const SymbolicFactorization& symbolic = engine_->escalation().factors().symbolic();
  const AssemblyTree& tree = symbolic.tree;
  Structure result{
      {tree.row_order.begin(), tree.row_order.end()}, {tree.column_order.begin(), tree.column_order.end()}, {}};
  for (Index f = 0; f < symbolic.fronts(); ++f)
    result.fronts.push_back({symbolic.pivots(f), symbolic.rows(f), tree.parent[f]});
  return result;
}

template <class T> std::shared_ptr<void> LocalSolver<T>::enter_factored(const char* call) const {
  if (!factored || !engine_->escalation().is_factored())
    fail(ErrorCode::invalid_state, call, " needs a factorization that has succeeded");
  return engine_->enter();
}

template <class T>
void LocalSolver<T>::check_system(DenseView<const T> b, DenseView<const T> x, Operation operation) const {
  check_block("the right-hand side", b.data, b.rows, b.columns, b.leading_dimension, pattern_.n);
  check_block("the solution", x.data, x.rows, x.columns, x.leading_dimension, pattern_.n);
  check_columns("the solution", x.columns, b.columns);
  check_operation(operation);
}

template <class T> void LocalSolver<T>::refuse_schur() {
  fail(ErrorCode::invalid_state, "the options name no Schur unknowns");
}

template <class T> void LocalSolver<T>::forget() {
  factored = has_pattern_ = false;
  engine_.reset();
  report_ = {};
}

template <class T> void LocalSolver<T>::adopt(const HostPattern& host) {
  const Traced traced(&monitor, "pattern");
  const int threads = threads_for(options);
  pattern_ = read_pattern(host.view(), threads);
  dump_.keep_pattern(host.view(), pattern_.given_entries);
  settings = read_settings(options, pattern_, threads, std::is_same_v<Real<T>, float>);
  settings.monitor = &monitor;
  report_.n = pattern_.n;
  report_.entries = pattern_.entries() - pattern_.padding;
  report_.threads = threads;
  index_device_ = host.device();
  has_pattern_ = true;
}

template <class T> void LocalSolver<T>::start_engine(const T* values, const Stopwatch& stopwatch) {
  monitor.report(Phase::analysis);
  const Traced traced(&monitor, "analysis");
  const Job job{options, pattern_, settings, report_};
  engine_ =
      make_backend ? Engine<T>::start_on(make_backend(), job, values) : Engine<T>::start(job, values, index_device_);
  report_.analyze_seconds = stopwatch.seconds();
}

#define INSTANTIATE(T) template class LocalSolver<T>;
FROND_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace frond
