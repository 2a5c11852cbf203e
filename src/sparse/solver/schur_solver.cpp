#include "sparse/solver/schur_solver.hpp"

#include <utility>

#include "misc/error.hpp"
#include "misc/parallel.hpp"
#include "sparse/matrix/pattern_checks.hpp"
#include "sparse/preprocess/kind.hpp"
#include "sparse/query/bordered.hpp"
#include "sparse/solver/local_solver.hpp"

namespace frond {
namespace {

template <class T> T& at(DenseView<T> block, Offset i, Offset j) { return block.data[i + j * block.leading_dimension]; }

template <class T> class SchurSolver final : public LocalSolver<T> {
  using Interior = LocalSolver<T>;
  using Interior::options;

 public:
  using Interior::Interior;

  void analyze(const PatternView& view, const T* values) override {
    adopt(HostPattern(view, options.stream));
    Interior::analyze(interior_view(), values ? read(values) : nullptr);
  }

  void factor(const PatternView& view, const T* values) override {
    this->factored = false;
    const HostPattern host(view, options.stream);
    if (!whole_ || !matches(a_.pattern, host.view(), threads_)) adopt(host);
    refactor(values);
  }

  void refactor(const T* values) override {
    this->factored = false;
    check_values(whole_ ? &a_.pattern : nullptr, values);
    Interior::factor(interior_view(), read(values));
  }

  SolveReport solve(DenseView<const T> /*b*/, DenseView<T> /*x*/, Operation /*operation*/) override { refuse("solve"); }
  double condition() override { refuse("condition"); }
  double forward_error(DenseView<const T> /*b*/, DenseView<const T> /*x*/, Operation /*operation*/) override {
    refuse("forward_error");
  }
  Inertia inertia() override {
    Inertia inertia = Interior::inertia();
    inertia.positive -= order();
    return this->latest_report().inertia.emplace(inertia);
  }

  void schur_complement(DenseView<T> s) override {
    const Traced traced(&this->monitor, "schur_complement");
    const auto inside = this->enter_factored("schur_complement");
    check_border("the Schur complement", s);
    if (s.columns != s.rows) fail(ErrorCode::invalid_input, "the Schur complement is not square");
    if (const Offset deficiency = this->rank_deficiency(); deficiency > 0)
      fail(ErrorCode::singular,
           "there is no Schur complement: without its unknowns the matrix is singular (rank deficiency ", deficiency,
           ")");
    StagedView output(s, Device::cpu(), options.stream);
    s = output.view(s);
    // The back end for several ranks factors no plan but its own.
    if (this->make_backend ||
        !eliminate_interior(a_, this->engine().escalation(), this->engine().backend(), this->settings, s))
      eliminate_by_solves(s);
    for_border_rows([&](Index i, Index k, Index j) {
      if (a_.place[j] != none) at(s, i, a_.place[j]) += a_.values[k];
    });
    require_finite(ErrorCode::inaccurate, "the Schur complement", s, nullptr);
    output.put_back();
  }

  SolveReport condense(DenseView<const T> b, DenseView<T> g, Operation operation) override {
    const auto inside = this->enter_factored("condense");
    check_border("the condensed right-hand side", g);
    check_columns("the condensed right-hand side", g.columns, b.columns);
    Array<T> storage;
    const DenseView<T> z = copy_of(b, operation, storage);
    StagedView output(g, Device::cpu(), options.stream);
    g = output.view(g);
    for_border(z.columns, [&](Index i, Offset c) { at(g, i, c) = std::exchange(at(z, a_.unknowns[i], c), T(0)); });
    require_finite(ErrorCode::invalid_input, "the right-hand side", g, a_.unknowns.data());
    const SolveReport report = Interior::solve(z, z, operation);
    subtract_from_border(z, operation, g);
    require_finite(ErrorCode::inaccurate, "the condensed right-hand side", g, nullptr);
    output.put_back();
    return report;
  }

  SolveReport expand(DenseView<const T> b, DenseView<const T> y, DenseView<T> x, Operation operation) override {
    const auto inside = this->enter_factored("expand");
    check_border("y", y);
    check_block("the solution", x.data, x.rows, x.columns, x.leading_dimension, a_.pattern.n);
    check_columns("y", y.columns, b.columns), check_columns("the solution", x.columns, b.columns);
    Array<T> storage;
    const DenseView<T> z = copy_of(b, operation, storage);
    StagedView given(y, Device::cpu(), options.stream), output(x, Device::cpu(), options.stream);
    given.fetch();
    y = given.view(y), x = output.view(x);
    require_finite(ErrorCode::invalid_input, "y", y, nullptr);
    for_border(z.columns, [&](Index i, Offset c) { at(z, a_.unknowns[i], c) = T(0); });
    for (Offset c = 0; c < z.columns; ++c)
      for_border_rows([&](Index i, Index k, Index j) {
        if (a_.place[j] == none) at(z, j, c) -= entry(a_.pattern.mirror()[k], operation) * at(y, i, c);
      });
    const SolveReport report = Interior::solve(z, z, operation);
    for_border(z.columns, [&](Index i, Offset c) { at(z, a_.unknowns[i], c) = at(y, i, c); });
    for (Offset c = 0; c < z.columns; ++c) std::copy_n(&at(z, 0, c), z.rows, &at(x, 0, c));
    output.put_back();
    return report;
  }

 private:
  Index order() const { return Index(a_.unknowns.size()); }

  [[noreturn]] static void refuse(const char* call) {
    fail(ErrorCode::invalid_state, call, " needs all of the matrix factored, but the options name Schur unknowns");
  }

  void adopt(const HostPattern& host) {
    this->forget(), whole_.reset();
    threads_ = threads_for(options);
    const Pattern& pattern = a_.pattern = read_pattern(host.view(), threads_);
    a_.unknowns = read_unknowns("the Schur unknowns", options.schur, pattern);
    a_.place.assign(pattern.n, none);
    for (Index i = 0; i < order(); ++i) a_.place[a_.unknowns[i]] = i;

    const auto [base, storage] = pattern.conventions;
    offsets_.assign(1, base), columns_.clear(), sources_.clear();
    for (Index i = 0; i < pattern.n; ++i) {
      if (a_.place[i] != none) columns_.push_back(i + base), sources_.push_back(none);
      for (Index k = pattern.starts[i]; k < pattern.starts[i + 1] && a_.place[i] == none; ++k)
        if (const Index j = pattern.columns[k]; a_.place[j] == none && !pattern.is_padding(k) && stores(storage, i, j))
          columns_.push_back(j + base), sources_.push_back(k);
      offsets_.push_back(std::ssize(columns_) + base);
    }
    whole_ = make_host_backend<T>(threads_)->make_system(pattern);
  }

  PatternView interior_view() const {
    return {Format::csr, a_.pattern.n, 0, offsets_.data(), columns_.data(), a_.pattern.conventions};
  }

  // Returns the values for the interior view.
  const T* read(const T* values) {
    const DenseView<const T> given(values, a_.pattern.given_entries);
    StagedView input(given, Device::cpu(), options.stream);
    input.fetch();
    a_.faults = whole_->values().read(input.view(given).data, Comparison::parts);
    find_kind(a_.pattern, a_.faults, Kind::automatic, is_complex<T>);
    a_.values = whole_->values().all();
    interior_values_.resize(sources_.size());
    parallel_for(threads_, Index(sources_.size()), 1 << 14,
                 [&](Index k) { interior_values_[k] = sources_[k] == none ? T(1) : a_.values[sources_[k]]; });
    return interior_values_.data();
  }

  void eliminate_by_solves(DenseView<T> s) {
    Array<T> storage;
    for (Index first = 0; first < order(); first += solve_columns) {
      const Index columns = std::min(solve_columns, order() - first);
      storage.assign(Offset{a_.pattern.n} * columns, T(0));
      const DenseView<T> z(storage.data(), a_.pattern.n, columns),
          part(&at(s, 0, first), order(), columns, s.leading_dimension);
      for_border_rows([&](Index i, Index k, Index j) {
        if (first <= i && i < first + columns && a_.place[j] == none)
          at(z, j, i - first) = a_.values[a_.pattern.mirror()[k]];
      });
      Interior::solve(z, z, Operation::plain);
      for_border(columns, [&](Index i, Offset c) { at(part, i, c) = T(0); });
      subtract_from_border(z, Operation::plain, part);
    }
  }

  // g -= op(A)21 z1
  void subtract_from_border(DenseView<const T> z, Operation operation, DenseView<T> g) const {
    parallel_for(threads_, z.columns, 1, [&](Offset c) {
      for_border_rows([&](Index i, Index k, Index j) {
        if (a_.place[j] == none) at(g, i, c) -= entry(k, operation) * at(z, j, c);
      });
    });
  }

  T entry(Index k, Operation operation) const {
    if (operation == Operation::plain) return a_.values[k];
    return conjugate_if(operation == Operation::conjugate_transpose, a_.values[a_.pattern.mirror()[k]]);
  }

  // Calls visit(the row's place in block 2, an entry, its column).
  template <class Visit> void for_border_rows(Visit visit) const {
    for (Index i = 0; i < order(); ++i)
      for (Index k = a_.pattern.starts[a_.unknowns[i]]; k < a_.pattern.starts[a_.unknowns[i] + 1]; ++k)
        visit(i, k, a_.pattern.columns[k]);
  }
  template <class Visit> void for_border(Offset columns, Visit visit) const {
    for (Offset c = 0; c < columns; ++c)
      for (Index i = 0; i < order(); ++i) visit(i, c);
  }

  DenseView<T> copy_of(DenseView<const T> b, Operation operation, Array<T>& storage) const {
    check_block("the right-hand side", b.data, b.rows, b.columns, b.leading_dimension, a_.pattern.n);
    check_operation(operation);
    StagedView input(b, Device::cpu(), options.stream);
    input.fetch();
    storage.resize(b.rows * b.columns);
    const DenseView<T> copy(storage.data(), b.rows, b.columns);
    for (Offset c = 0; c < b.columns; ++c) std::copy_n(&at(input.view(b), 0, c), b.rows, &at(copy, 0, c));
    return copy;
  }

  void check_border(const char* name, DenseView<const T> block) const {
    if (block.rows != order())
      fail(ErrorCode::invalid_input, name, " has ", block.rows, " rows, but there are ", order(), " Schur unknowns");
    check_block(name, block.data, block.rows, block.columns, block.leading_dimension, order());
  }

  // `rows` numbers those of the block, unless it is null.
  void require_finite(ErrorCode code, const char* name, DenseView<const T> block, const Index* rows) const {
    const int base = a_.pattern.conventions.base;
    for_border(block.columns, [&](Index i, Offset c) {
      if (const T value = at(block, i, c); !(value * T(0) == T(0)))
        fail(code, name, " at row ", (rows ? rows[i] : i) + base, ", column ", c + base,
             " is not finite (NaN or infinity)");
    });
  }

  int threads_ = 1;
  BorderedMatrix<T> a_;
  std::unique_ptr<System<T>> whole_;  // sums and checks the values; null until there is a pattern
  Array<Offset> offsets_;             // the interior matrix, whose sources are entries of the whole
  Array<Index> columns_, sources_;
  Array<T> interior_values_;
};

}  // namespace

template <class T> std::unique_ptr<Calls<T>> make_schur_solver(const Options& options, BackendMaker<T> make_backend) {
  return std::make_unique<SchurSolver<T>>(options, std::move(make_backend));
}

#define INSTANTIATE(T) template std::unique_ptr<Calls<T>> make_schur_solver(const Options&, BackendMaker<T>);
FROND_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace frond
