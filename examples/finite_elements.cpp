// Nonlinear heat conduction on the unit square: -div((1 + u^2) grad u) = f, with u = 0 on the boundary. Linear
// triangles in space, and Picard's iteration, each step of which refactors the same pattern with new values.
#include <array>
#include <cmath>
#include <cstdio>
#include <frond/frond.hpp>
#include <vector>

namespace {

constexpr double pi = M_PI;

constexpr int cells = 100;  // along a side
constexpr int unknowns = (cells - 1) * (cells - 1);
constexpr double h = 1.0 / cells;

struct Node {
  int i, j;

  bool on_boundary() const { return i % cells == 0 || j % cells == 0; }
  int unknown() const { return (j - 1) * (cells - 1) + i - 1; }
};

using Triangle = std::array<Node, 3>;  // with the right angle first

std::vector<Triangle> make_mesh() {
  std::vector<Triangle> mesh;
  for (int j = 0; j < cells; ++j)
    for (int i = 0; i < cells; ++i) {
      mesh.push_back({{{i, j}, {i + 1, j}, {i, j + 1}}});
      mesh.push_back({{{i + 1, j + 1}, {i, j + 1}, {i + 1, j}}});
    }
  return mesh;
}

double exact(Node node) { return std::sin(pi * h * node.i) * std::sin(pi * h * node.j); }

// The f that makes exact() the solution.
double source(Node node) {
  const double x = pi * h * node.i, y = pi * h * node.j, u = exact(node);
  const double slope = pi * std::hypot(std::cos(x) * std::sin(y), std::sin(x) * std::cos(y));
  return 2 * pi * pi * u * (1 + u * u) - 2 * u * slope * slope;
}

// Element matrices are simply listed: Frond sums the duplicates.
struct System {
  std::vector<int> rows, columns;
  std::vector<double> values, load = std::vector<double>(unknowns);
};

System assemble(const std::vector<Triangle>& mesh, const std::vector<double>& u) {
  constexpr double stiffness[3][3] = {{1, -0.5, -0.5}, {-0.5, 0.5, 0}, {-0.5, 0, 0.5}};
  System system;
  for (const Triangle& triangle : mesh) {
    double mean = 0;
    for (const Node node : triangle) mean += node.on_boundary() ? 0 : u[node.unknown()] / 3;
    for (int p = 0; p < 3; ++p) {
      if (triangle[p].on_boundary()) continue;
      system.load[triangle[p].unknown()] += source(triangle[p]) * h * h / 6;
      for (int q = 0; q < 3; ++q) {
        if (triangle[q].on_boundary()) continue;
        system.rows.push_back(triangle[p].unknown());
        system.columns.push_back(triangle[q].unknown());
        system.values.push_back((1 + mean * mean) * stiffness[p][q]);
      }
    }
  }
  return system;
}

std::vector<double> iterate(const std::vector<Triangle>& mesh) {
  frond::Solver<double> solver;
  std::vector<double> u(unknowns), next(unknowns);
  double change = 1;
  for (int step = 1; change > 1e-8; ++step) {
    const System system = assemble(mesh, u);
    if (step == 1)
      solver.factor(frond::triplets(unknowns, system.values.size(), system.rows.data(), system.columns.data(),
                                    system.values.data()));
    else
      solver.refactor(system.values.data());
    const frond::SolveReport report = solver.solve(system.load, next);

    change = 0;
    for (int k = 0; k < unknowns; ++k) change = std::max(change, std::abs(next[k] - u[k]));
    u.swap(next);
    std::printf("step %2d: change %.1e, backward error %.1e\n", step, change, report.backward_error);
  }
  return u;
}

}  // namespace

int main() try {
  const std::vector<double> u = iterate(make_mesh());
  double error = 0;
  for (int j = 1; j < cells; ++j)
    for (int i = 1; i < cells; ++i) error = std::max(error, std::abs(u[Node{i, j}.unknown()] - exact({i, j})));
  std::printf("the largest error at a node is %.2f h^2\n", error / (h * h));
  return error < 2 * h * h ? 0 : 1;
} catch (const frond::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
