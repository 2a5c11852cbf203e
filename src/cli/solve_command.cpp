// frond solve and frond info. The problem is the first rank's, and that of the others is empty.
#include <cstdio>

#include "cli/formats/matrix_market.hpp"
#include "cli/limits.hpp"
#include "cli/output_file.hpp"
#include "cli/plot.hpp"
#include "cli/problem.hpp"
#include "cli/progress_bar.hpp"
#include "cli/summary.hpp"
#include "cli/terminal.hpp"

namespace frond::cli {
namespace {

// Returns work(T()) for the scalar type that the problem calls for.
template <class Work> Outcome with_scalar(const Request& request, const Problem& problem, Work work) {
  if (request.on_first([&] { return problem.matrix.complex || problem.right_hand_sides.complex; }))
    return request.single_precision ? work(std::complex<float>()) : work(std::complex<double>());
  return request.single_precision ? work(float()) : work(double());
}

template <class T> Array<T> take_values(const Request& request, Entries& entries) {
  Array<T> values;
  request.on_first([&] {
    values.resize(entries.count());
    for (std::int64_t k = 0; k < std::ssize(values); ++k) values[k] = entries.value<T>(k);
    entries.values = Array<double>();
  });
  return values;
}

template <class T> MatrixView<T> view_of(const Entries& a, const Array<T>& values) {
  return triplets(a.rows, std::ssize(values), a.row.data(), a.column.data(), values.data(), {1, storage_of(a)});
}

template <class T> void write_columns(const std::string& path, DenseView<T> packed, const Request& request) {
  const auto* parts = reinterpret_cast<const Real<T>*>(packed.data);
  Entries dense{packed.rows, packed.columns, Symmetry::general, is_complex<T>, true, {}, {}, {}};
  dense.values.assign(parts, parts + dense_count(dense) * dense.parts());
  write_file(path, [&](const Write& write) { write_matrix_market(dense, threads_for(request), write); });
}

template <class T> void write_null_space(Solver<T>& solver, const Request& request) {
  const std::int64_t n = solver.report().n, deficiency = solver.rank_deficiency();
  Array<T> values;
  request.on_first([&] {
    require_memory(2.0 * sizeof(T) * double(n * deficiency), "the basis of the null space");
    values.resize(n * deficiency);
  });
  const DenseView<T> basis(values.data(), request.team->is_first() ? n : 0, deficiency);
  solver.null_space(basis, request.operation);
  request.on_first([&] { write_columns(request.null_space, basis, request); });
}

// Finding the properties may call for better factors than the solution did. It stands even if those cannot be had.
template <class T>
std::optional<Properties> properties_of(Solver<T>& solver, DenseView<const T> b, DenseView<const T> x,
                                        const Request& request) try {
  Properties properties;
  properties.rank_deficiency = solver.rank_deficiency();
  const Kind kind = solver.report().kind;
  if (kind != Kind::general && !(is_complex<T> && kind == Kind::symmetric)) properties.inertia = solver.inertia();
  const Determinant<T> determinant = solver.determinant();
  properties.determinant = {std::complex<double>(determinant.mantissa), determinant.exponent};
  properties.condition = solver.condition();
  properties.forward_error = solver.forward_error(b, x, request.operation);
  return properties;
} catch (const Error& error) {
  if (error.code() != ErrorCode::out_of_memory && error.code() != ErrorCode::inaccurate) throw;
  if (request.team->is_first())
    print_message(std::string("warning: the rank, determinant and condition are left out: ") + error.what());
  return std::nullopt;
}

template <class T> Outcome solve_as(const Request& request, Problem& problem) {
  Solver<T> solver(request.ranks, with_progress_bar(request.options));
  Array<T> values = take_values<T>(request, problem.matrix);
  // Each array goes as soon as the solver has its own copy.
  solver.analyze(view_of(problem.matrix, values));
  problem.matrix.row = Array<Index>();
  problem.matrix.column = Array<Index>();
  solver.refactor(values.data());
  values = Array<T>();
  Entries& shape = problem.right_hand_sides;
  const Array<T> given = take_values<T>(request, shape);
  Array<T> found;
  request.on_first([&] { found.resize(given.size()); });
  const DenseView<const T> b(given.data(), shape.rows, shape.columns);
  const DenseView<T> x(found.data(), shape.rows, shape.columns);

  Outcome outcome;
  outcome.solve = solver.solve(b, x, request.operation);
  outcome.report = solver.report();
  // The properties would call for factors in full precision, and for the check.
  if (!request.brief && request.options.check && request.options.factor_precision != Precision::single)
    outcome.properties = properties_of<T>(solver, b, x, request);
  show_status("");
  if (!request.null_space.empty()) write_null_space(solver, request);
  request.on_first([&] {
    if (!request.output.empty()) write_columns(request.output, x, request);
  });
  return outcome;
}

template <class T> Outcome analyze_as(const Request& request, Problem& problem) {
  Solver<T> solver(request.ranks, request.options);
  solver.analyze(view_of(problem.matrix, take_values<T>(request, problem.matrix)));
  if (!request.plot.empty()) {
    const Structure structure = solver.structure();
    request.on_first([&] {
      write_file(request.plot, [&](const Write& write) { write(plot(problem.name, problem.matrix, structure)); });
    });
  }
  Outcome outcome;
  outcome.report = solver.report();
  return outcome;
}

void print_summary(const Request& request, const Problem& problem, const Outcome& outcome) {
  const std::string text =
      request.json ? json_summary(request, problem, outcome) : text_summary(request, problem, outcome);
  if (request.output == "-" || request.null_space == "-" || request.plot == "-")
    std::fputs(text.c_str(), stderr);
  else
    print_result(text);
}

}  // namespace

void solve(const Request& request) {
  Problem problem;
  request.on_first([&] {
    if (!request.output.empty() && request.output == request.null_space)
      reject("--output and --null-space name the same file");
    for (const std::string& path : {request.output, request.null_space})
      if (!path.empty()) check_writable(path);
    problem = load_system(request);
  });
  const Outcome outcome = with_scalar(request, problem, [&]<class T>(T) { return solve_as<T>(request, problem); });
  request.on_first([&] { print_summary(request, problem, outcome); });
}

void info(const Request& request) {
  Problem problem;
  request.on_first([&] {
    if (!request.plot.empty()) check_writable(request.plot);
    problem = load_matrix(request);
  });
  const Outcome outcome = with_scalar(request, problem, [&]<class T>(T) { return analyze_as<T>(request, problem); });
  request.on_first([&] { print_summary(request, problem, outcome); });
}

}  // namespace frond::cli
