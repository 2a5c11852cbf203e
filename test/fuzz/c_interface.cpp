// Fuzzes the intake of the C interface: small matrices in any form, with any indices and values. Each call must refuse
// or succeed, and a solution that is returned must solve the system, or report the little that it leaves out. That
// holds for a solver that starts from another's analysis too.
#include <frond/frond.h>

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <vector>

namespace {

class Bytes {
 public:
  explicit Bytes(std::span<const std::uint8_t> bytes) : bytes_(bytes) {}

  int below(int limit) { return next_ < bytes_.size() ? bytes_[next_++] % limit : 0; }
  // Returns a number that is nearly always in the range.
  int about(int first, int count) {
    const int choice = below(256);
    return choice < 252 ? first + choice % std::max(count, 1)
                        : std::array{-1, first + count, INT32_MAX, INT32_MIN}[choice % 4];
  }
  double value() {
    constexpr std::array<double, 8> odd{0, 1e-14, 1e-30, 1e30, 1e-300, 1e300, INFINITY, NAN};
    const int choice = below(256);
    return choice < 240 ? choice % 9 - 4 : odd[choice % 8];
  }

 private:
  std::span<const std::uint8_t> bytes_;
  std::size_t next_ = 0;
};

struct Arrays {
  std::vector<int> outer, inner;
  std::vector<double> values;
};

// The arrays are as long as the matrix says, unless that is out of reason.
frond_matrix draw_matrix(Bytes& bytes, Arrays& arrays) {
  frond_matrix a{
      .n = bytes.below(13) - 1, .format = bytes.about(0, 3), .storage = bytes.about(0, 5), .base = bytes.about(0, 2)};
  const int base = std::clamp(a.base, 0, 1), n = int(a.n);
  arrays = {};
  if (a.format == FROND_TRIPLETS) {
    a.entries = bytes.below(60) - 1;
    for (int k = 0; k < a.entries; ++k) arrays.outer.push_back(bytes.about(base, n));
  } else {
    arrays.outer.push_back(std::clamp(bytes.about(base, 1), -2, 2));
    for (int i = 0; i < n; ++i) arrays.outer.push_back(arrays.outer.back() + std::clamp(bytes.about(0, 6), -3, 6));
    a.entries = arrays.outer.back() - base;
  }
  for (int k = 0; k < a.entries; ++k) {
    arrays.inner.push_back(bytes.about(base, n));
    arrays.values.push_back(bytes.value());
  }
  a.outer = arrays.outer.data();
  a.inner = arrays.inner.data();
  a.values = arrays.values.data();
  return a;
}

bool solves(const frond_matrix& a, const Arrays& arrays, bool transposed, const double* b, std::span<const double> x,
            bool is_singular) {
  std::vector<long double> residual(b, b + a.n), sums(a.n, 0);
  const auto subtract = [&](int i, int j, long double value) {
    residual[i] -= value * x[j];
    sums[i] += std::abs(value);
  };
  for (int k = 0, line = 0; k < a.entries; ++k) {
    while (a.format != FROND_TRIPLETS && arrays.outer[line + 1] - a.base <= k) ++line;
    int i = a.format == FROND_TRIPLETS ? arrays.outer[k] - a.base : line, j = arrays.inner[k] - a.base;
    if (transposed != (a.format == FROND_CSC)) std::swap(i, j);
    subtract(i, j, arrays.values[k]);
    if (a.storage != FROND_FULL && i != j) subtract(j, i, arrays.values[k]);
  }
  double size = 0;
  for (const double value : x) size = std::max(size, std::abs(value));
  // A singular system may leave out roundoff of b as a whole.
  double left_out = 0;
  for (int i = 0; i < a.n && is_singular; ++i) left_out = std::max(left_out, 1e-13 * std::abs(b[i]));
  // A solution that underflows is returned, so x may be off by the smallest normal number. An empty row is judged in
  // the equilibrated system, which this does not know.
  for (int i = 0; i < a.n; ++i)
    if (sums[i] > 0 &&
        !(std::abs(residual[i]) <= 1.01e-13 * (sums[i] * size + std::abs(b[i])) + sums[i] * DBL_MIN + left_out))
      return false;
  return true;
}

// Solves for any right-hand side, and asks every question.
void use_factors(Bytes& bytes, frond_solver* solver, const frond_matrix& a, const Arrays& arrays) {
  std::vector<double> b(std::max<std::int64_t>(a.n, 0)), x(b.size());
  std::ranges::generate(b, [&] { return bytes.value(); });
  const int operation = bytes.about(0, 3);
  if (frond_solve(solver, operation, 1, b.data(), a.n, x.data(), a.n) == FROND_SUCCESS) {
    double left_out = 0;
    frond_get_number(solver, "inconsistency", &left_out);
    std::int64_t deficiency = 0;
    frond_get_rank_deficiency(solver, &deficiency);
    if (left_out > 0 ? left_out > 1e-4 : !solves(a, arrays, operation != FROND_PLAIN, b.data(), x, deficiency > 0))
      std::abort();
  }
  std::array<double, 4> results{};
  std::array<std::int64_t, 3> counts{};
  frond_get_schur(solver, results.data(), 2);
  frond_get_inertia(solver, counts.data());
  frond_get_condition(solver, results.data());
  frond_get_determinant(solver, results.data(), counts.data());
}

// Gives `heir` the analysis of `solver`, which has taken the matrix, and factors other values with it.
void share_analysis(Bytes& bytes, frond_solver* solver, frond_solver* heir, const frond_matrix& a, Arrays& arrays) {
  frond_analysis* analysis = nullptr;
  if ((frond_get_analysis(solver, &analysis) == FROND_SUCCESS) != (analysis != nullptr)) std::abort();
  const int scalar = bytes.about(0, 4);
  frond_set_analysis(heir, analysis, scalar);
  frond_destroy_analysis(analysis);

  for (double& value : arrays.values)
    if (bytes.below(2) == 1) value = bytes.value();
  if (scalar == FROND_DOUBLE && bytes.below(2) == 0) {
    frond_refactor(heir, a.values);
  } else {
    frond_factor(heir, &a);
  }
  use_factors(bytes, heir, a, arrays);
}

frond_solver* new_solver() {
  frond_solver* solver = frond_create();
  frond_set_option(solver, "threads", "1");
  frond_set_option(solver, "device", "cpu");
  return solver;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  Bytes bytes({data, size});
  frond_solver* solver = new_solver();
  frond_solver* heir = new_solver();
  frond_set_option(solver, "kind", std::array{"auto", "auto", "spd", "symmetric", "general"}[bytes.below(5)]);
  frond_set_option(solver, "ordering", std::array{"auto", "natural", "amd", "dissection"}[bytes.below(4)]);
  frond_set_option(solver, "factor-precision", bytes.below(8) == 7 ? "single" : "full");
  const std::array<std::int64_t, 2> unknowns{bytes.about(0, 4), bytes.about(0, 4)};
  frond_set_schur(solver, std::max(bytes.below(8) - 5, 0), unknowns.data());

  for (int turn = 0; turn < 2; ++turn) {
    Arrays arrays;
    const frond_matrix a = draw_matrix(bytes, arrays);
    frond_matrix pattern = a;
    pattern.values = nullptr;
    const int phase = bytes.below(4);
    if (phase < 2) {
      frond_factor(solver, &a);
    } else {
      frond_analyze(solver, phase == 2 ? &a : &pattern);
    }
    use_factors(bytes, solver, a, arrays);
    share_analysis(bytes, solver, heir, a, arrays);
    if (bytes.below(2) == 1) std::swap(solver, heir);
  }
  frond_destroy(solver);
  frond_destroy(heir);
  return 0;
}
