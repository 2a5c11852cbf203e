// Microseconds for a refactorization and a solve of Poisson's equation on small grids, at best in a loop, beside
// Eigen's simplicial solver: a Markdown table.
#include <Eigen/Sparse>
#include <chrono>
#include <cstdio>
#include <frond/frond.hpp>

namespace {

using Matrix = Eigen::SparseMatrix<double>;

// The lower triangle.
Matrix poisson(int side, int dimensions) {
  const auto n = int(std::pow(side, dimensions));
  std::vector<Eigen::Triplet<double>> entries;
  for (int i = 0; i < n; ++i) {
    entries.emplace_back(i, i, 2 * dimensions);
    for (int stride = 1; stride < n; stride *= side)
      if (i / stride % side > 0) entries.emplace_back(i, i - stride, -1);
  }
  Matrix a(n, n);
  a.setFromTriplets(entries.begin(), entries.end());
  return a;
}

template <class Work> double best_microseconds(Work work) {
  using Clock = std::chrono::steady_clock;
  std::chrono::duration<double, std::micro> best = std::chrono::hours(1);
  for (const auto end = Clock::now() + std::chrono::milliseconds(500); Clock::now() < end;) {
    const auto start = Clock::now();
    work();
    best = std::min<decltype(best)>(best, Clock::now() - start);
  }
  return best.count();
}

void print_row(int side, int dimensions) {
  const Matrix a = poisson(side, dimensions);
  const Eigen::VectorXd b = Eigen::VectorXd::Random(a.rows());
  Eigen::VectorXd x = b;
  frond::Solver<double> solver;
  solver.factor(
      frond::csc(a.rows(), a.outerIndexPtr(), a.innerIndexPtr(), a.valuePtr(), {0, frond::Storage::symmetric_lower}));
  const double ours = best_microseconds([&] {
    solver.refactor(a.valuePtr());
    solver.solve({b.data(), b.rows()}, {x.data(), x.rows()});
  });
  Eigen::SimplicialLDLT<Matrix> simplicial(a);
  const double theirs = best_microseconds([&] { simplicial.factorize(a), x = simplicial.solve(b); });
  std::printf("| %dD | %ld | %.1f | %.1f |\n", dimensions, a.rows(), ours, theirs);
}

}  // namespace

int main() try {
  std::puts("| Grid | Rows | Frond | Eigen |\n|---|--:|--:|--:|");
  for (const auto& [side, dimensions] :
       {std::pair(5000, 1), {10, 2}, {20, 2}, {50, 2}, {140, 2}, {5, 3}, {10, 3}, {20, 3}})
    print_row(side, dimensions);
} catch (const std::exception& error) {
  return std::fprintf(stderr, "%s\n", error.what()), 1;
}
