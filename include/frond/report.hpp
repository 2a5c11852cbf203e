#pragma once

#include <cstdint>
#include <frond/options.hpp>
#include <optional>
#include <string>
#include <vector>

namespace frond {

enum class Method { cholesky, ldlt, ldlh, lu };

// The worst over the columns of one solve.
struct SolveReport {
  double backward_error = 0;  // NaN where the check is turned off
  int refinement_steps = 0;
  int gmres_iterations = 0;
  int refactorizations = 0;  // made to reach the tolerance
  double seconds = 0;
  double inconsistency = 0;  // the share of b that was left out, being outside the range of a singular A
};

// How many eigenvalues of a Hermitian or real symmetric matrix have each sign.
struct Inertia {
  std::int64_t positive = 0, negative = 0, zero = 0;
  bool operator==(const Inertia& other) const {
    return positive == other.positive && negative == other.negative && zero == other.zero;
  }
  bool operator!=(const Inertia& other) const { return !(*this == other); }
};

// mantissa * 2^exponent. The mantissa is zero, or has a magnitude in [1/2, 1).
template <class T> struct Determinant {
  T mantissa = 0;
  std::int64_t exponent = 0;
};

// The latest analysis and factorization.
struct Report {
  std::int64_t n = 0;
  std::int64_t entries = 0;  // the entries of A in both triangles
  Kind kind = Kind::automatic;
  Method method = Method::lu;
  Ordering ordering = Ordering::automatic;
  Device device;
  std::string device_name;
  int threads = 0;  // the threads of each rank
  int ranks = 1;

  std::int64_t fronts = 0;
  std::int64_t largest_front = 0;
  std::int64_t factor_entries = 0;  // L alone where symmetric
  double flops = 0;                 // n^3 / 3 for a dense Cholesky factorization
  std::int64_t host_bytes = 0;      // needed to factor and solve
  std::int64_t device_bytes = 0;
  std::int64_t rank_bytes = 0;  // on several ranks, where those two are sums: the most that one needs of both

  double analyze_seconds = 0;
  double factor_seconds = 0;  // the time of the latest factor() or refactor(), without any analysis
  double setup_seconds = 0;   // the part of that spent allocating factors and planning their work

  std::vector<std::string> steps;    // what the factors needed beyond scaling and pivoting inside blocks
  std::int64_t rank_deficiency = 0;  // as far as it has been found; Solver::rank_deficiency() makes sure
  std::optional<Inertia> inertia;    // once Solver::inertia() has found it
};

}  // namespace frond
