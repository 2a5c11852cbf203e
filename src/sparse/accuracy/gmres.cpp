#include "sparse/accuracy/gmres.hpp"

#include <algorithm>

#include "sparse/accuracy/scaled_matrix.hpp"

namespace frond {
namespace {

// min |e_1 - H y| for a Hessenberg matrix that grows by columns, kept triangular by Givens rotations.
template <class W> class LeastSquares {
 public:
  double residual() const { return magnitude(rotated_.back()); }

  // Returns false, and takes nothing, if the column adds no new direction.
  bool append(std::vector<W> column) {
    const std::size_t j = triangle_.size();
    for (std::size_t i = 0; i < j; ++i) rotations_[i].apply(column[i], column[i + 1]);
    const double length = std::hypot(magnitude(column[j]), magnitude(column[j + 1]));
    if (!(length > 0 && length < HUGE_VAL)) return false;
    rotations_.push_back({column[j] / length, column[j + 1] / length});
    rotations_[j].apply(column[j], column[j + 1]);
    rotated_.emplace_back(0);
    rotations_[j].apply(rotated_[j], rotated_[j + 1]);
    triangle_.push_back(std::move(column));
    return true;
  }

  std::vector<W> solution() const {
    std::vector<W> y(rotated_.begin(), rotated_.end() - 1);
    for (std::size_t j = y.size(); j-- > 0;) {
      y[j] = y[j] / triangle_[j][j];
      for (std::size_t i = 0; i < j; ++i) y[i] -= triangle_[j][i] * y[j];
    }
    return y;
  }

 private:
  struct Rotation {
    W cosine, sine;
    void apply(W& a, W& b) const {
      const W upper = conjugate(cosine) * a + conjugate(sine) * b;
      b = cosine * b - sine * a;
      a = upper;
    }
  };

  std::vector<std::vector<W>> triangle_;
  std::vector<Rotation> rotations_;
  std::vector<W> rotated_{W(1)};
};

// The Arnoldi relation -A Z = V H, where each z is the factors' answer to its v.
template <class T> class Arnoldi {
 public:
  using W = Wide<T>;

  Arnoldi(System<T>& system, Factors<T>& factors, const Equations<T>& equations)
      : system_(system), a_(system, factors, {equations.operation, equations.columns}), columns_(equations.columns) {}

  // Returns the 2-norms of the residuals. Dividing by their sizes first keeps the squares in range.
  PerColumn<double> start(const T* residuals, const PerColumn<double>& sizes) {
    T* v = grow(basis_);
    a_.combine(a_.reciprocals(sizes), residuals, 0, v);
    PerColumn<double> norms = a_.normalize(v);
    for (Index c = 0; c < columns_; ++c) norms[c] *= sizes[c];
    return norms;
  }

  // Returns the next column of H for each column of the block.
  std::vector<std::vector<W>> extend() {
    T* z = grow(answers_);
    a_.combine(1, basis_.back().get(), 0, z);
    a_.solve(z);
    T* v = grow(basis_);
    a_.combine(1, z, 0, v);
    a_.negated_product(v);

    std::vector<std::vector<W>> h(columns_);
    for (std::size_t i = 0; i < answers_.size(); ++i) {
      const Coefficients<T> dots = system_.dot(columns_, basis_[i].get(), v);
      system_.combine(columns_, each([&](Index c) { return -dots[c]; }), basis_[i].get(), filled<T>(1), v);
      for (Index c = 0; c < columns_; ++c) h[c].push_back(dots[c]);
    }
    const PerColumn<double> norms = a_.normalize(v);
    for (Index c = 0; c < columns_; ++c) h[c].emplace_back(norms[c]);
    return h;
  }

  // w = -Z y, times the norms.
  void correction(const std::vector<std::vector<W>>& y, const PerColumn<double>& norms, T* w) {
    for (std::size_t j = 0; j < answers_.size(); ++j) {
      const auto weights = each([&](Index c) { return j < y[c].size() ? -y[c][j] * norms[c] : W(0); });
      system_.combine(columns_, weights, answers_[j].get(), filled<T>(j > 0 ? 1 : 0), w);
    }
  }

 private:
  template <class Value> Coefficients<T> each(Value value) const { return tabulate<T>(columns_, value); }
  T* grow(std::vector<std::shared_ptr<T>>& blocks) { return blocks.emplace_back(a_.block()).get(); }

  System<T>& system_;
  ScaledMatrix<T> a_;
  Index columns_;
  std::vector<std::shared_ptr<T>> basis_, answers_;
};

}  // namespace

template <class T>
int gmres(System<T>& system, Factors<T>& factors, const Equations<T>& equations, const PerColumn<double>& sizes,
          const PerColumn<double>& reductions, T* w) {
  const Index columns = equations.columns;
  // A wide block restarts sooner, so that its two bases stay within about a gigabyte.
  const Offset block_bytes = Offset(factors.n() * sizeof(T)) * columns;
  const int longest = int(std::clamp<Offset>((Offset{1} << 29) / block_bytes, 4, 30));

  Arnoldi<T> arnoldi(system, factors, equations);
  const PerColumn<double> norms = arnoldi.start(w, sizes);
  std::vector<LeastSquares<Wide<T>>> problems(columns);
  std::vector<bool> finished(columns, false);
  int iterations = 0;
  while (iterations < longest && std::find(finished.begin(), finished.end(), false) != finished.end()) {
    auto h = arnoldi.extend();
    ++iterations;
    // Below the target the recurrence says nothing of the true residual. Above `stalled`, better factors are cheaper.
    const double stalled = std::pow(0.8, iterations - 8);
    for (Index c = 0; c < columns; ++c) {
      const double target = std::max(reductions[c], 10.0 * epsilon<T>);
      finished[c] = finished[c] || !problems[c].append(std::move(h[c])) || problems[c].residual() <= target ||
                    problems[c].residual() > stalled;
    }
  }
  std::vector<std::vector<Wide<T>>> y;
  y.reserve(columns);
  for (const auto& problem : problems) y.push_back(problem.solution());
  arnoldi.correction(y, norms, w);
  return iterations;
}

#define INSTANTIATE(T)                                                                                                 \
  template int gmres(System<T>&, Factors<T>&, const Equations<T>&, const PerColumn<double>&, const PerColumn<double>&, \
                     T*);
FROND_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace frond
