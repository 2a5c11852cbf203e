// The first rank has the border, so it gathers the caller's blocks. The solves with A11 are those of all the ranks.
#include "sparse/solver/schur.hpp"

#include <utility>

#include "sparse/query/rank.hpp"
#include "sparse/query/schur_elimination.hpp"

namespace frond {
namespace {

template <class T> void require_schur_unknowns(const Driver<T>& driver, const char* call) {
  if (driver.options().schur.empty()) fail(ErrorCode::invalid_state, "the options name no Schur unknowns");
  driver.require_factors(call);
}

template <class T, class U>
DenseView<U> checked_border_block(const Driver<T>& driver, const char* name, DenseView<U> block) {
  return checked_block(driver.comm(), name, block, std::ssize(driver.options().schur), RowsOf::schur_unknowns);
}

// Calls visit(i, c) for each entry of a block with the rows of block 2.
template <class Visit> void for_border(const BorderedPattern& border, Offset columns, Visit visit) {
  for (Offset c = 0; c < columns; ++c)
    for (Index i = 0; i < border.order(); ++i) visit(i, c);
}

// The block has the rows of block 2. A message calls them by their `numbers`, unless that is null.
template <class T>
void require_finite(const BorderedPattern& border, ErrorCode code, const char* name, DenseView<T> block,
                    const Index* numbers = nullptr) {
  const int base = border.pattern.conventions.base;
  for_border(border, block.columns, [&](Index i, Offset c) {
    if (const auto value = at(block, i, c); !(value * T(0) == T(0)))
      fail(code, name, " at row ", (numbers ? numbers[i] : i) + base, ", column ", c + base,
           " is not finite (NaN or infinity)");
  });
}

template <class T> void copy_block(DenseView<const T> from, DenseView<T> to) {
  for (Offset c = 0; c < from.columns && from.rows > 0; ++c) std::copy_n(&at(from, 0, c), from.rows, &at(to, 0, c));
}

// Returns a copy of the whole of b in `storage`, on the first rank.
template <class T> DenseView<T> gathered_copy(const Driver<T>& driver, DenseView<const T> b, Array<T>& storage) {
  GatheredBlock given(driver.comm(), b, driver.options().stream);
  const DenseView<const T> whole = given.fetch();
  storage.resize(whole.rows * whole.columns);
  const DenseView<T> copy(storage.data(), whole.rows, whole.columns);
  copy_block(whole, copy);
  return copy;
}

// s = -A21 A11^-1 A12, by checked solves for the columns of A12.
template <class T> void eliminate_by_solves(Driver<T>& driver, DenseView<T> s) {
  const Communicator& comm = driver.comm();
  Array<T> storage;
  for (Offset first = 0; first < s.columns; first += solve_columns) {
    const DenseView<T> part = columns_of(s, first, solve_columns);
    const Offset rows = comm.is_first() ? driver.report().n : 0;
    storage.assign(rows * part.columns, T(0));
    const DenseView<T> z(storage.data(), rows, part.columns);
    comm.on_first([&] {
      const BorderedMatrix<T>& a = driver.bordered();
      a.border().for_border_rows([&](Index i, Index k, Index j) {
        if (first <= i && i < first + part.columns && a.border().place[j] == none)
          at(z, j, i - first) = a.entry(k, Operation::transpose);
      });
    });
    driver.solve_checked_blocks(z, z, Operation::plain);
    comm.on_first([&] {
      for_border(driver.bordered().border(), part.columns, [&](Index i, Offset c) { at(part, i, c) = T(0); });
      driver.bordered().subtract_from_border(z, Operation::plain, part);
    });
  }
}

}  // namespace

template <class T> void write_schur_complement(Driver<T>& driver, DenseView<T> s) {
  require_schur_unknowns(driver, "schur_complement");
  s = checked_border_block(driver, "the Schur complement", s);
  if (s.columns != std::ssize(driver.options().schur))
    fail(ErrorCode::invalid_input, "the Schur complement is not square");
  if (const Offset deficiency = driver.with_factors(rank_deficiency_of<T>); deficiency > 0)
    fail(ErrorCode::singular,
         "there is no Schur complement: without its unknowns the matrix is singular (rank deficiency ", deficiency,
         ")");

  GatheredBlock output(driver.comm(), s, driver.options().stream);
  const DenseView<T> whole = output.view();
  const auto eliminate_at_once = [&](CheckedFactorization<T>& interior) {
    return eliminate_interior(driver.bordered(), interior, driver.backend(), whole);
  };
  // The back end of several ranks leaves no position unfactored.
  if (driver.comm().size() > 1 || !driver.with_factors(eliminate_at_once)) eliminate_by_solves(driver, whole);
  driver.comm().on_first([&] {
    const BorderedMatrix<T>& a = driver.bordered();
    const BorderedPattern& border = a.border();
    border.for_border_rows([&](Index i, Index k, Index j) {
      if (border.place[j] != none) at(whole, i, border.place[j]) += a.values()[k];
    });
    require_finite(border, ErrorCode::inaccurate, "the Schur complement", whole);
  });
  output.put_back();
}

template <class T>
SolveReport condense_onto_border(Driver<T>& driver, DenseView<const T> b, DenseView<T> g, Operation operation) {
  const Communicator& comm = driver.comm();
  require_schur_unknowns(driver, "condense");
  g = checked_border_block(driver, "the condensed right-hand side", g);
  b = checked_block(comm, "the right-hand side", b, driver.report().n);
  check_columns("the condensed right-hand side", g.columns, b.columns);

  Array<T> storage;
  const DenseView<T> z = gathered_copy(driver, b, storage);
  GatheredBlock output(comm, g, driver.options().stream);
  const DenseView<T> whole_g = output.view();
  comm.on_first([&] {
    const BorderedPattern& border = driver.bordered().border();
    for_border(border, z.columns,
               [&](Index i, Offset c) { at(whole_g, i, c) = std::exchange(at(z, border.unknowns[i], c), T(0)); });
    require_finite(border, ErrorCode::invalid_input, "the right-hand side", whole_g, border.unknowns.data());
  });
  const SolveReport report = driver.solve_checked_blocks(z, z, operation);
  comm.on_first([&] {
    driver.bordered().subtract_from_border(z, operation, whole_g);
    require_finite(driver.bordered().border(), ErrorCode::inaccurate, "the condensed right-hand side", whole_g);
  });
  output.put_back();
  return report;
}

template <class T>
SolveReport expand_from_border(Driver<T>& driver, DenseView<const T> b, DenseView<const T> y, DenseView<T> x,
                               Operation operation) {
  const Communicator& comm = driver.comm();
  require_schur_unknowns(driver, "expand");
  y = checked_border_block(driver, "y", y);
  x = checked_block(comm, "the solution", x, driver.report().n);
  b = checked_block(comm, "the right-hand side", b, driver.report().n);
  check_columns("y", y.columns, b.columns);
  check_columns("the solution", x.columns, b.columns);

  Array<T> storage;
  const DenseView<T> z = gathered_copy(driver, b, storage);
  GatheredBlock given(comm, y, driver.options().stream);
  const DenseView<const T> whole_y = given.fetch();
  comm.on_first([&] {
    const BorderedPattern& border = driver.bordered().border();
    require_finite(border, ErrorCode::invalid_input, "y", whole_y);
    for_border(border, z.columns, [&](Index i, Offset c) { at(z, border.unknowns[i], c) = T(0); });
    driver.bordered().subtract_from_interior(whole_y, operation, z);
  });
  const SolveReport report = driver.solve_checked_blocks(z, z, operation);
  GatheredBlock output(comm, x, driver.options().stream);
  comm.on_first([&] {
    const BorderedPattern& border = driver.bordered().border();
    for_border(border, z.columns, [&](Index i, Offset c) { at(z, border.unknowns[i], c) = at(whole_y, i, c); });
    copy_block<T>(z, output.view());
  });
  output.put_back();
  return report;
}

#define INSTANTIATE(T)                                                                                \
  template void write_schur_complement(Driver<T>&, DenseView<T>);                                     \
  template SolveReport condense_onto_border(Driver<T>&, DenseView<const T>, DenseView<T>, Operation); \
  template SolveReport expand_from_border(Driver<T>&, DenseView<const T>, DenseView<const T>, DenseView<T>, Operation);
FROND_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace frond
