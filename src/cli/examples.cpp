// Builds the matrices of the examples, by finite differences or finite elements.
#include "cli/examples.hpp"

#include <array>
#include <numbers>

#include "cli/formats/text.hpp"

namespace frond::cli {
namespace {

using Point = std::array<int, 3>;

Point moved(Point p, int axis, int step) {
  p[axis] += step;
  return p;
}

// A box of points, which are numbered from `first` on. The first axis varies fastest.
struct PointGrid {
  Point sides;
  std::int64_t first = 1;

  std::int64_t size() const { return std::int64_t(sides[0]) * sides[1] * sides[2]; }
  std::int64_t number(Point p) const { return first + p[0] + sides[0] * (p[1] + std::int64_t(sides[1]) * p[2]); }
  bool holds(Point p) const {
    return std::min({p[0], p[1], p[2]}) >= 0 && p[0] < sides[0] && p[1] < sides[1] && p[2] < sides[2];
  }
  // The point's coordinate along an axis, scaled to lie between -1 and 1.
  double coordinate(Point p, int axis) const { return 2 * (p[axis] + 1.0) / (sides[axis] + 1) - 1; }

  template <class Visit> void for_each(Visit visit) const {
    for (int z = 0; z < sides[2]; ++z)
      for (int y = 0; y < sides[1]; ++y)
        for (int x = 0; x < sides[0]; ++x) visit(Point{x, y, z});
  }
};

PointGrid cube(int side) { return {{side, side, side}}; }

// Adds the upper triangle of the finite-difference Laplacian with zero boundary values and the given diagonal.
template <class Diagonal> void add_laplacian(Entries& a, const PointGrid& grid, Diagonal diagonal) {
  grid.for_each([&](Point p) {
    a.add(grid.number(p), grid.number(p), diagonal(p));
    for (int axis = 0; axis < 3; ++axis)
      if (const Point q = moved(p, axis, 1); grid.holds(q)) a.add(grid.number(p), grid.number(q), -1);
  });
}

void poisson2d(Entries& a, int side) {
  add_laplacian(a, {{side, side, 1}}, [](Point) { return 4; });
}

void poisson3d(Entries& a, int side) {
  add_laplacian(a, cube(side), [](Point) { return 6; });
}

// -div grad u - k^2 (1 + i s) u at ten points a wavelength, where s absorbs in a layer at the boundary.
void helmholtz(Entries& a, int side) {
  constexpr double k = 2 * std::numbers::pi / 10;
  constexpr double layer = 0.3;
  const PointGrid grid = cube(side);
  add_laplacian(a, grid, [&](Point p) {
    double depth = 0;
    for (int axis = 0; axis < 3; ++axis) depth = std::max(depth, (std::abs(grid.coordinate(p, axis)) - 1) / layer + 1);
    return 6.0 - k * k * std::complex(1.0, depth * depth);
  });
}

// -div grad u + w . grad u by upwind differences, in a flow w that spirals along the third axis.
void convection(Entries& a, int side) {
  const PointGrid grid = cube(side);
  grid.for_each([&](Point p) {
    const std::array<double, 3> flow{-8 * grid.coordinate(p, 1), 8 * grid.coordinate(p, 0), 2};
    a.add(grid.number(p), grid.number(p), 6 + std::abs(flow[0]) + std::abs(flow[1]) + std::abs(flow[2]));
    for (int axis = 0; axis < 3; ++axis)
      for (const int step : {-1, 1})
        if (const Point q = moved(p, axis, step); grid.holds(q))
          a.add(grid.number(p), grid.number(q), -1 - std::max(0.0, -step * flow[axis]));
  });
}

// [L G; G' 0] on a staggered grid: velocities on the inner faces, then pressures in all cells but the last.
void stokes(Entries& a, int side) {
  const std::int64_t faces_per_axis = PointGrid{{side - 1, side, side}}.size();
  const PointGrid cells{{side, side, side}, 1 + 3 * faces_per_axis};
  for (int axis = 0; axis < 3; ++axis) {
    const PointGrid faces{moved(cells.sides, axis, -1), 1 + axis * faces_per_axis};
    add_laplacian(a, faces, [](Point) { return 6; });
    faces.for_each([&](Point p) {
      for (const int step : {0, 1})
        if (const std::int64_t cell = cells.number(moved(p, axis, step)); cell < cells.first + cells.size() - 1)
          a.add(faces.number(p), cell, 2 * step - 1);
    });
  }
}

// The integral of the product of the hat functions at p and q, over the unit intervals that start at `first` to `last`.
// Where a flag is set, that function's slope takes its place.
double hat_integral(int p, bool p_slope, int q, bool q_slope, int first, int last) {
  double sum = 0;
  for (int left = std::max({p - 1, q - 1, first}); left <= std::min({p, q, last}); ++left) {
    const double p_mean = p_slope ? 2 * (p - left) - 1 : 0.5;
    const double q_mean = q_slope ? 2 * (q - left) - 1 : 0.5;
    if (p_slope || q_slope)
      sum += p_mean * q_mean;
    else
      sum += p == q ? 1.0 / 3 : 1.0 / 6;
  }
  return sum;
}

// Trilinear elements on a cube that is clamped on one face, with three displacements at each free node.
void elasticity(Entries& a, int side) {
  // These are the Lame parameters.
  constexpr double lambda = 1.5;
  constexpr double mu = 1;
  const PointGrid nodes{{side, side, side}, 0};
  const auto add_block = [&](Point p, Point q) {
    // s[i][j] is the integral of d_i phi_p d_j phi_q.
    std::array<std::array<double, 3>, 3> s{};
    for (int i = 0; i < 3; ++i)
      for (int j = 0; j < 3; ++j) {
        s[i][j] = 1;
        for (int axis = 0; axis < 3; ++axis)
          s[i][j] *= hat_integral(p[axis], axis == i, q[axis], axis == j, axis == 0 ? -1 : 0, side - 2);
      }
    for (int i = 0; i < 3; ++i)
      for (int j = p == q ? i : 0; j < 3; ++j)
        a.add(3 * nodes.number(p) + i + 1, 3 * nodes.number(q) + j + 1,
              lambda * s[i][j] + mu * s[j][i] + (i == j ? mu * (s[0][0] + s[1][1] + s[2][2]) : 0));
  };
  nodes.for_each([&](Point p) {
    cube(3).for_each([&](Point step) {
      const Point q{p[0] + step[0] - 1, p[1] + step[1] - 1, p[2] + step[2] - 1};
      if (nodes.holds(q) && nodes.number(q) >= nodes.number(p)) add_block(p, q);
    });
  });
}

struct Example {
  std::string_view name;
  void (*add_entries)(Entries&, int side);
  Symmetry symmetry;
  bool complex;
  int default_side;
  int dimensions;
  int entries_per_point;  // an estimate, for the check of the size
};

constexpr std::array<Example, 6> examples{{
    {"poisson2d", poisson2d, Symmetry::symmetric, false, 200, 2, 3},
    {"poisson3d", poisson3d, Symmetry::symmetric, false, 30, 3, 4},
    {"elasticity", elasticity, Symmetry::symmetric, false, 20, 3, 123},
    {"convection", convection, Symmetry::general, false, 30, 3, 7},
    {"helmholtz", helmholtz, Symmetry::symmetric, true, 30, 3, 4},
    {"stokes", stokes, Symmetry::symmetric, false, 16, 3, 18},
}};

Entries build(const Example& example, std::int64_t side) {
  if (side < 2) reject("the side must be at least 2");
  Entries a;
  a.symmetry = example.symmetry;
  a.complex = example.complex;
  const double points = std::min(std::pow(double(side), example.dimensions), 1e12);
  // The size is checked from an estimate, before anything is allocated. The entries then give the true order.
  a.rows = std::int64_t(points);
  a.columns = a.rows;
  check_shape(a, a.rows * example.entries_per_point, {});
  example.add_entries(a, int(side));
  a.rows = *std::max_element(a.column.begin(), a.column.end());
  a.columns = a.rows;
  return a;
}

}  // namespace

Entries make_example(std::string_view description) {
  const std::size_t colon = description.find(':');
  for (const Example& example : examples) {
    if (example.name != lower_case(description.substr(0, colon))) continue;
    const auto build_with_side = [&] {
      if (colon == std::string_view::npos) return build(example, example.default_side);
      return build(example, parse_integer(description.substr(colon + 1), "side"));
    };
    return located([&] { return description; }, build_with_side);
  }
  reject("there is no example ", in_quotes(description.substr(0, colon)), "; there are ", example_names());
}

std::string example_names() {
  std::string names;
  for (const Example& example : examples) names.append(names.empty() ? "" : ", ").append(example.name);
  return names;
}

}  // namespace frond::cli
