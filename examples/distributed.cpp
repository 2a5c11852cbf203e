// Poisson's equation on the unit cube with trilinear elements, on any number of ranks: mpirun -n 4 distributed.
// Each rank assembles a slab of the elements and passes its triplets as they are; Frond sums what the slabs share.
#include <array>
#include <bitset>
#include <cmath>
#include <cstdio>
#include <frond/mpi.hpp>
#include <vector>

namespace {

constexpr int cells = 24, side = cells - 1, unknowns = side * side * side;
constexpr double h = 1.0 / cells, pi = M_PI;

// Negative on the boundary, where u = 0.
int unknown_at(int element, int corner) {
  const std::array node{element % cells + corner % 2, element / cells % cells + corner / 2 % 2,
                        element / (cells * cells) + corner / 4};
  for (const int coordinate : node)
    if (coordinate % cells == 0) return -1;
  return ((node[2] - 1) * side + node[1] - 1) * side + node[0] - 1;
}

// By the number of directions in which two corners differ.
double stiffness(unsigned a, unsigned b) { return std::array{4, 0, -1, -1}[std::bitset<3>(a ^ b).count()] * h / 12; }

double exact(int unknown) {
  double product = 1;
  for (int axis = 0; axis < 3; ++axis, unknown /= side) product *= std::sin(pi * h * (unknown % side + 1));
  return product;
}

double solve(int rank, int ranks) {
  std::vector<int> rows, columns;
  std::vector<double> values;
  constexpr int elements = cells * cells * cells;
  for (int element = elements * rank / ranks; element < elements * (rank + 1) / ranks; ++element)
    for (int a = 0; a < 8; ++a)
      for (int b = 0; b < 8; ++b)
        if (const int i = unknown_at(element, a), j = unknown_at(element, b); i >= 0 && j >= 0)
          rows.push_back(i), columns.push_back(j), values.push_back(stiffness(a, b));

  // Vectors are blocks of rows, in the order of the ranks.
  const int first = unknowns * rank / ranks, end = unknowns * (rank + 1) / ranks;
  std::vector<double> u;
  for (int i = first; i < end; ++i) u.push_back(3 * pi * pi * h * h * h * exact(i));

  frond::Solver<double> solver(MPI_COMM_WORLD);
  solver.factor(frond::triplets(unknowns, values.size(), rows.data(), columns.data(), values.data()));
  solver.solve(u, u);

  double error = 0;
  for (int i = first; i < end; ++i) error = std::max(error, std::abs(u[i - first] - exact(i)));
  MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return error;
}

}  // namespace

int main(int argc, char** argv) {
  int level = 0, rank = 0, ranks = 1;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank), MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const double error = solve(rank, ranks);
  if (rank == 0) std::printf("%d unknowns on %d ranks: the largest error is %.1e\n", unknowns, ranks, error);
  MPI_Finalize();
  return error < 5 * h * h ? 0 : 1;
}
