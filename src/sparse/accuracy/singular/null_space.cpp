#include "sparse/accuracy/singular/null_space.hpp"

#include "dense/threshold_pivoting.hpp"

namespace frond {

template <class T> auto Deflated<T>::null_vector(const Vector& values) const -> Vector {
  Vector v = a.zeros();
  for (std::size_t k = 0; k < values.size(); ++k) v[dropped_unknowns[k]] = values[k];
  return refined(v);
}

template <class T> auto Deflated<T>::dropped_residuals(const Vector& b) const -> Vector {
  const Vector product = a.product(solve(b));
  Vector residuals(a.comm(), dropped);
  for (std::size_t k = 0; k < residuals.size(); ++k)
    residuals[k] = b[dropped_equations[k]] - product[dropped_equations[k]];
  return residuals;
}

namespace {

template <class T> class NullSearch {
  using W = Wide<T>;
  using Vector = HostVector<W>;

 public:
  NullSearch(Deflated<T>& matrix, const Pattern& pattern, const EntrySizes& entries, double growth)
      : found_(matrix),
        searched_(matrix),
        adjoint_(matrix.adjoint()),
        pattern_(pattern),
        entries_(entries),
        growth_(std::max(growth, 1.0)) {}

  // Takes the smallest singular values of the factors in turn, until one is too large to be roundoff.
  RankVerdict find_hidden(Index most_hidden) {
    constexpr int most_graded = 16;
    for (int graded = 0; graded < most_graded && searched_.nullity() < found_.a.n();) {
      Pair pair = inverse_iteration();
      if (!std::isnormal(pair.singular_value)) return RankVerdict::unclear;
      if (pair.singular_value > 1000 * roundoff * growth_) break;
      const W as_found = dot(pair.left, searched_.a.product(pair.right));
      set_aside(pair);
      const Distance distance = refine(pair);
      if (distance.is_within(2)) {
        if (!is_annihilated(pair)) return RankVerdict::unclear;
        extend(found_.left, pair.left);
        extend(found_.right, pair.right);
        // Tiny pivots in a chain multiply, and the roundoff of a solve with them swamps all else.
        const bool is_chained = pair.singular_value < std::pow(roundoff, 1.5) && found_.dropped == 0;
        if (std::ssize(found_.right) > most_hidden || (is_chained && most_hidden < most_hidden_of_all))
          return RankVerdict::too_many_hidden;
        continue;
      }
      // The factors must be right about this direction, and their errors too small to hide a null vector behind it.
      const double error = magnitude(as_found - pair.singular_value);
      if (!(error < pair.singular_value / 2) || (growth_ > 1e3 && pair.singular_value < 16 * roundoff * growth_))
        return RankVerdict::unclear;
      if (pair.singular_value > 2 * roundoff) break;
      // Only a graded matrix has such a singular value without being singular, and a null vector may come after it.
      ++graded;
    }
    if (!rest_is_solvable()) return RankVerdict::unclear;
    return found_.nullity() > 0 ? RankVerdict::deficient : RankVerdict::full;
  }

  // The dropped pivots leave a Schur complement. With its rows and columns divided by the lengths of their null vectors
  // it should be roundoff throughout, so the power method finds the pair that is farthest from null.
  bool dropped_pivots_are_null() const {
    if (found_.dropped == 0) return true;
    const Deflated<T> adjoint = found_.adjoint();
    const std::vector<double> of_left = inverse_square_lengths(found_), of_right = inverse_square_lengths(adjoint);
    Vector values = random_values<W>(found_.a.comm(), found_.dropped, 0);
    for (std::size_t k = 0; k < values.size(); ++k) values[k] = values[k] * std::sqrt(of_right[k]);
    Pair pair;
    for (int step = 0; step < 2; ++step) {
      pair.right = found_.refined(found_.null_vector(values));
      values = weighted(in_dropped_equations(found_, pair.right), of_left);
      if (normalize(values) == 0) return true;
      pair.left = adjoint.refined(adjoint.null_vector(values));
      values = weighted(in_dropped_equations(adjoint, pair.left), of_right);
      if (normalize(values) == 0) return true;
    }
    // The worst of many pairs is allowed twice what one is.
    return distance_of(pair).is_within(4);
  }

 private:
  static constexpr double roundoff = epsilon<T>;

  struct Pair {
    Vector left, right;
    double singular_value = 0;  // as the factors have it
  };

  // The relative change of the entries that makes a pair null, as a fraction.
  struct Distance {
    double form, bound;

    bool is_within(double roundoffs) const { return form <= roundoffs * roundoff * bound; }
  };

  // A null vector that the factors do not show would leave its share of a random b, about 1 / sqrt(n), in the residual.
  bool rest_is_solvable() const {
    Vector b = found_.a.random(0), x = found_.a.zeros();
    normalize(b);
    Vector r = b;
    for (int step = 0; step < 6; ++step) {
      add_multiple(1, found_.solve(r), x);
      r = difference(b, found_.a.product(x));
      for (const Index i : found_.dropped_equations) r[i] = 0;
      r = orthogonalized(std::move(r), found_.left);
      const double allowed = 1e-4 / std::sqrt(found_.a.n()) + 8 * roundoff * length(x);
      if (length(r) <= allowed) return true;
    }
    return false;
  }

  Pair inverse_iteration() {
    Pair pair{found_.a.random(searched_.right.size() + 1)};
    for (int step = 0; step < 3; ++step) {
      if (step > 0) pair.left = adjoint_.solve(pair.right);
      normalize(pair.left);
      pair.right = searched_.solve(pair.left);
      pair.singular_value = 1 / normalize(pair.right);
      if (step > 0 && !(pair.singular_value < 1e5 * roundoff * growth_)) break;
    }
    return pair;
  }

  void set_aside(const Pair& pair) {
    searched_.left.push_back(pair.left);
    searched_.right.push_back(pair.right);
    adjoint_.left.push_back(pair.right);
    adjoint_.right.push_back(pair.left);
  }

  // Newton's method turns a pair of the factors into one of A. Where zero blocks make the matrix singular, the distance
  // is that of the vectors' own errors, and falls with them.
  Distance refine(Pair& pair) const {
    Distance distance{HUGE_VAL, 1};
    for (int step = 0; step < 4; ++step) {
      pair.right = searched_.refined(pair.right);
      pair.left = adjoint_.refined(pair.left);
      normalize(pair.right);
      normalize(pair.left);
      const double before = distance.form;
      distance = distance_of(pair);
      if (distance.is_within(2) ? is_annihilated(pair) : !(distance.form < 0.75 * before)) break;
    }
    return distance;
  }

  bool is_annihilated(const Pair& pair) const {
    return std::max(largest_entry(searched_.a.product(pair.right)), largest_entry(adjoint_.a.product(pair.left))) <=
           256 * roundoff;
  }

  Distance distance_of(const Pair& pair) const {
    Array<double> right(pattern_.n);
    for (Index j = 0; j < pattern_.n; ++j) right[j] = magnitude(pair.right[j]) * entries_.column_scales[j];
    const Array<double> in_rows = absolute_product(pattern_, entries_, right, false, 1);
    double bound = 0;
    for (Index i = 0; i < pattern_.n; ++i) bound += in_rows[i] * entries_.row_scales[i] * magnitude(pair.left[i]);
    const double form = magnitude(dot(pair.left, searched_.a.product(pair.right)));
    return {form, found_.a.comm().from_first(bound)};
  }

  // The Schur complement times the values of v at the dropped unknowns, free of the error in its other entries.
  static Vector in_dropped_equations(const Deflated<T>& matrix, const Vector& v) {
    return matrix.dropped_residuals(matrix.a.product(v));
  }

  // Estimates 1 / |u|^2 for the left null vector u of each dropped pivot, from their products with a few random
  // vectors.
  static std::vector<double> inverse_square_lengths(const Deflated<T>& matrix) {
    constexpr int samples = 3;
    std::vector<double> squares(matrix.dropped_equations.size(), 1);
    for (int sample = 0; sample < samples; ++sample) {
      const Vector products = matrix.dropped_residuals(matrix.a.random(sample));
      for (std::size_t k = 0; k < squares.size(); ++k) squares[k] += std::pow(magnitude(products[k]), 2);
    }
    for (double& square : squares) square = 1 / square;
    return squares;
  }

  Deflated<T>& found_;
  Deflated<T> searched_, adjoint_;  // these also leave out the pairs that were not null
  const Pattern& pattern_;
  const EntrySizes& entries_;
  double growth_;
};

}  // namespace

template <class T>
RankVerdict find_null_spaces(Deflated<T>& matrix, const Pattern& pattern, const EntrySizes& entries, double growth,
                             Index most_hidden) {
  NullSearch<T> search(matrix, pattern, entries, growth);
  const RankVerdict rank = search.find_hidden(most_hidden);
  return rank == RankVerdict::deficient && !search.dropped_pivots_are_null() ? RankVerdict::wrongly_dropped : rank;
}

// They are those of V^H M^-1 V, for the null vectors V and the product M of the factors.
template <class T> Index count_hidden_as_negative(const Deflated<T>& matrix) {
  using W = Wide<T>;
  const auto order = Index(matrix.right.size());
  std::vector<W> lower(order * order), upper(order * order), workspace(2 * order);
  for (Index j = 0; j < order; ++j) {
    const HostVector<W> image = matrix.a.solve(matrix.right[j]);
    for (Index i = j; i < order; ++i) lower[i + j * order] = dot(matrix.right[i], image);
  }
  Pivots<W> pivots{std::vector<Index>(order), std::vector<Index>(order), std::vector<PivotState>(order),
                   std::vector<W>(order), std::vector<W>(order)};
  const Panel<W> panel{lower.data(),
                       upper.data(),
                       order,
                       order,
                       order,
                       pivots.rows.data(),
                       pivots.columns.data(),
                       pivots.states.data(),
                       pivots.diagonal.data(),
                       pivots.subdiagonal.data(),
                       workspace.data()};
  ThresholdElimination(SerialTeam(), is_complex<T> ? Method::ldlh : Method::ldlt, panel, {.threshold = 0.4})
      .run(0, order);
  Index negative = 0;
  for (Index j = 0; j < order; ++j)
    negative += negative_eigenvalues(panel.states[j], panel.diagonal[j], panel.subdiagonal + j, panel.diagonal + j + 1);
  return negative;
}

#define INSTANTIATE(T)                                                                                   \
  template struct Deflated<T>;                                                                           \
  template RankVerdict find_null_spaces(Deflated<T>&, const Pattern&, const EntrySizes&, double, Index); \
  template Index count_hidden_as_negative(const Deflated<T>&);
FROND_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace frond
