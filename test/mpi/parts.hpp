// Systems that are spread over the ranks.
#pragma once

#include "mpi/world.hpp"
#include "solver/systems.hpp"

namespace frond::test {

// This rank's rows, of blocks that all the ranks draw alike. Some are empty.
struct Block {
  Block(int n, Random& random, MPI_Comm communicator = MPI_COMM_WORLD) : communicator(communicator) {
    std::vector<int> cuts{0, n};
    for (int k = 1; k < ranks(communicator); ++k)
      cuts.push_back(random.below(3) == 0 ? cuts[random.below(k + 1)] : random.below(n + 1));
    std::ranges::sort(cuts);
    first = cuts[rank(communicator)], rows = cuts[rank(communicator) + 1] - first;
  }

  MPI_Comm communicator;
  int first, rows;
};

// A rank's part of a matrix: the lines of its block, or its share of triplets that have all been cut in two.
template <class T> struct Part {
  Part(const Matrix& a, const Block& block, Form form = {Format::csr})
      : arrays(own(a, block, form.format), form), block(block) {}

  static Matrix own(const Matrix& a, const Block& block, Format format) {
    Matrix part{a.n, {}};
    Random random(1, false);
    for (const Entry& entry : a.entries) {
      const int line = (format == Format::csc ? entry.column : entry.row) - block.first;
      if (format != Format::triplets && 0 <= line && line < block.rows) part.entries.push_back(entry);
      for (int half = 0; half < 2 && format == Format::triplets; ++half)
        if (random.below(ranks(block.communicator)) == rank(block.communicator))
          part.entries.push_back({entry.row, entry.column, entry.value / 2.0});
    }
    return part;
  }

  MatrixView<T> view() const {
    MatrixView<T> a = arrays.view();
    if (a.pattern.format == Format::triplets) return a;
    a.pattern.outer = a.pattern.outer.wide ? IndexArray(&arrays.wide_outer[block.first]) : &arrays.outer[block.first];
    a.pattern.lines = block.rows;
    return a;
  }

  Arrays<T> arrays;
  Block block;
};

// With b and x in different blocks, and with leading dimensions.
template <class T>
testing::AssertionResult solves_in_blocks(Solver<T>& solver, const Matrix& a, Operation operation = Operation::plain,
                                          MPI_Comm communicator = MPI_COMM_WORLD) {
  constexpr int columns = 3;
  Random random(a.n, complex_type<T>);
  const Vector b = random.vector(a.n * columns);
  const Block given(a.n, random, communicator), wanted(a.n, random, communicator);
  const std::vector<T> whole_b = as<T>(b);
  std::vector<T> own_x(b.size());
  solver.solve({whole_b.data() + given.first, given.rows, columns, a.n},
               {own_x.data() + wanted.first, wanted.rows, columns, a.n}, operation);
  Vector x(own_x.begin(), own_x.end());
  MPI_Allreduce(MPI_IN_PLACE, x.data(), int(2 * x.size()), MPI_DOUBLE, MPI_SUM, communicator);
  return within(promised_error<T>, backward_error(applied(operation, a), x, b));
}

}  // namespace frond::test
