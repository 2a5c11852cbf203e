#include "numeric/trial.hpp"

#include <algorithm>

#include "dense/columns.hpp"

namespace frond::test {
namespace {

template <class F> std::vector<F> to_scalars(const std::vector<Number>& numbers) {
  std::vector<F> scalars(numbers.size());
  const auto* from = reinterpret_cast<const double*>(numbers.data());
  auto* to = reinterpret_cast<Real<F>*>(scalars.data());
  for (std::size_t k = 0, count = numbers.size() * (is_complex<F> ? 2 : 1); k < count; ++k)
    to[k] = Real<F>(from[is_complex<F> ? k : 2 * k]);
  return scalars;
}

template <class F> std::vector<Number> to_numbers(const std::vector<F>& scalars) {
  std::vector<Number> numbers(scalars.size());
  const auto* from = reinterpret_cast<const Real<F>*>(scalars.data());
  auto* to = reinterpret_cast<double*>(numbers.data());
  for (std::size_t k = 0, count = numbers.size() * (is_complex<F> ? 2 : 1); k < count; ++k)
    to[is_complex<F> ? k : 2 * k] = from[k];
  return numbers;
}

// to += multiple * from. It is written in real arithmetic, which stays quick without optimization.
void add_multiple(Number* to, Number multiple, const Number* from, Index count) {
  const double re = multiple.real(), im = multiple.imag();
  const auto* x = reinterpret_cast<const double*>(from);
  auto* y = reinterpret_cast<double*>(to);
  for (Index k = 0; k < 2 * count; k += 2) {
    y[k] += re * x[k] - im * x[k + 1];
    y[k + 1] += re * x[k + 1] + im * x[k];
  }
}

// The largest real or imaginary part, in magnitude. It is infinite if any is NaN.
double largest_part(const Number* numbers, std::size_t count) {
  const auto* parts = reinterpret_cast<const double*>(numbers);
  double largest = 0;
  for (std::size_t k = 0; k < 2 * count; ++k) {
    const double size = parts[k] < 0 ? -parts[k] : parts[k];
    if (!(size <= largest)) largest = size > 0 ? size : HUGE_VAL;
  }
  return largest;
}

double largest_part(const Vectors& x) { return largest_part(x.data(), x.size()); }

Triplets transpose_of(Triplets matrix, bool conjugate) {
  for (Triplet& entry : matrix) entry = {entry.column, entry.row, conjugate ? std::conj(entry.value) : entry.value};
  return matrix;
}

using Product = std::initializer_list<const Triplets*>;

// Applies the matrices of a product to x, from the last to the first.
Vectors multiply(Product product, Vectors x, Offset columns) {
  for (auto matrix = std::rbegin(product); matrix != std::rend(product); ++matrix) {
    Vectors y(x.size());
    for (const Triplet& entry : **matrix)
      add_multiple(&y[entry.row * columns], entry.value, &x[entry.column * columns], Index(columns));
    x.swap(y);
  }
  return x;
}

// The infinity norm of the product of the matrices' magnitudes, to which the roundoff of the product is proportional.
double norm_of_magnitudes(Product product, Index n) {
  std::vector<double> x(n, 1);
  for (auto matrix = std::rbegin(product); matrix != std::rend(product); ++matrix) {
    std::vector<double> y(n);
    for (const Triplet& entry : **matrix) y[entry.row] += largest_part(&entry.value, 1) * x[entry.column];
    x.swap(y);
  }
  return std::ranges::max(x);
}

// Row s of the result is the row of x at the position that step s takes.
Vectors by_step(const Vectors& x, const std::vector<Index>& positions, Offset columns) {
  Vectors permuted;
  for (const Index p : positions) permuted.insert(permuted.end(), &x[p * columns], &x[p * columns] + columns);
  return permuted;
}

// The largest difference in the rows of the steps that were not dropped.
double distance(Vectors x, const Vectors& y, const std::vector<bool>& dropped, Index columns) {
  for (std::size_t k = 0; k < x.size(); ++k) x[k] = dropped[k / columns] ? 0 : x[k] - y[k];
  return largest_part(x);
}

bool is_unit_lower_triangular(const Triplets& matrix, Index n) {
  Index ones = 0;
  for (const Triplet& entry : matrix) {
    if (entry.row < entry.column) return false;
    ones += entry.row == entry.column && entry.value == 1.0;
  }
  return ones == n;
}

// Fetches the update matrix of a root in four unequal parts.
template <class F> std::vector<F> update_matrix_of(const Factorization<F>& factorization, Index root, Index order) {
  std::vector<F> update(Offset{order} * order);
  for (const Range rows : {Range{0, order / 2}, Range{order / 2, order}})
    for (const Range columns : {Range{0, order / 3}, Range{order / 3, order}}) {
      std::vector<F> part(Offset{rows.size()} * columns.size());
      factorization.copy_update(root, rows, columns, part.data());
      copy_columns<F>(rows.size(), columns.size(), {part.data(), rows.size()},
                      Columns<F>{update.data(), order}.from(rows.begin, columns.begin));
    }
  return update;
}

}  // namespace

template <class F> Trial::Converted Trial::make_converted(const Subject& subject) const {
  const std::shared_ptr<Factorization<F>> own =
      std::get<Maker<F>>(subject.makers)(symbolic_, assembly_map_, problem_.variant.method);
  const auto triangular_solve = [&](void (Factorization<F>::*solve)(F*, Index, bool)) {
    return [own, solve](const Vectors& numbers, Index columns, bool transposed) {
      std::vector<F> x = to_scalars<F>(numbers);
      (*own.*solve)(x.data(), columns, transposed);
      return to_numbers(x);
    };
  };
  Converted converted;
  converted.factor = [own](const std::vector<Number>& entries, const PivotRules& rules) {
    return own->factor(to_scalars<F>(entries).data(), rules);
  };
  converted.pivots = [own] {
    const Pivots<F> p = own->pivots();
    return Pivots<Number>{p.rows, p.columns, p.states, to_numbers(p.diagonal), to_numbers(p.subdiagonal)};
  };
  converted.front = [own](Index front) {
    const FrontFactors<F> factors = own->front(front);
    return FrontFactors<Number>{to_numbers(factors.l), to_numbers(factors.m)};
  };
  converted.forward = triangular_solve(&Factorization<F>::forward);
  converted.backward = triangular_solve(&Factorization<F>::backward);
  converted.update_matrix = [own](Index root, Index order) { return to_numbers(update_matrix_of(*own, root, order)); };
  return converted;
}

Trial::Trial(const Subject& subject, const Problem& problem)
    : problem_(problem),
      symbolic_(symbolic_factorization(problem.pattern, problem.tree, 1)),
      assembly_map_(make_assembly_map(problem.pattern, symbolic_, problem.variant.method != Method::lu, 1)) {
  if (problem.variant.complex)
    factorization_ =
        problem.variant.single ? make_converted<Complex<float>>(subject) : make_converted<Complex<double>>(subject);
  else
    factorization_ = problem.variant.single ? make_converted<float>(subject) : make_converted<double>(subject);
}

FactorStatus Trial::factor(const PivotRules& rules) {
  const bool hermitian = is_hermitian(problem_.variant.method);
  std::vector<Number> entries;
  entries.reserve(assembly_map_.sources.size());
  for (const Index k : assembly_map_.sources)
    entries.push_back(hermitian ? std::conj(problem_.values[k]) : problem_.values[k]);
  status_ = factorization_.factor(entries, rules);
  if (status_.not_positive == none && std::isfinite(status_.growth)) {
    pivots_ = factorization_.pivots();
    check_pivots(rules);
    list_entries();
  }
  return status_;
}

Index Trial::count(PivotState state) const {
  return Index(std::count(pivots_.states.begin(), pivots_.states.end(), state));
}

void Trial::check_pivots(const PivotRules& rules) const {
  const Method method = problem_.variant.method;
  EXPECT_EQ(status_.null, count(PivotState::null));
  EXPECT_EQ(status_.failed, count(PivotState::failed));
  EXPECT_TRUE(rules.whole_front || status_.failed == 0);
  EXPECT_TRUE(method == Method::lu || pivots_.rows == pivots_.columns);

  bool positive = true;
  Index negative = 0;
  double smallest = ordinary_pivot;
  for (Index front = 0; front < symbolic_.fronts(); ++front) {
    const Index begin = symbolic_.tree.first_pivot[front], end = symbolic_.tree.first_pivot[front + 1];
    for (const auto* order : {&pivots_.rows, &pivots_.columns}) {
      std::vector<Index> sorted(order->begin() + begin, order->begin() + end);
      std::sort(sorted.begin(), sorted.end());
      for (Index s = begin; s < end; ++s) ASSERT_EQ(sorted[s - begin], s);
    }
    for (Index s = begin; s < end; ++s) {
      const PivotState state = pivots_.states[s];
      const bool pair = s + 1 < end && pivots_.states[s + 1] == PivotState::pair_second;
      ASSERT_EQ(state == PivotState::pair_first, pair) << "step " << s;
      ASSERT_EQ(pivots_.subdiagonal[s] != 0.0, pair) << "step " << s;
      ASSERT_TRUE(!is_dropped(state) || pivots_.diagonal[s] == 0.0) << "step " << s;
      const auto a = pivots_.diagonal[s], b = pivots_.subdiagonal[s], c = pivots_.diagonal[s + pair];
      const double middle = (a.real() + c.real()) / 2, radius = std::hypot((a.real() - c.real()) / 2, std::abs(b));
      if (state == PivotState::single) smallest = std::min(smallest, std::abs(a));
      if (state == PivotState::single || pair) negative += (middle - radius < 0) + (pair && middle + radius < 0);
      positive = positive && state == PivotState::single && pivots_.diagonal[s].real() > 0;
    }
  }
  if (method == Method::ldlh || (method == Method::ldlt && !problem_.variant.complex)) {
    EXPECT_EQ(status_.definite, positive);
    EXPECT_EQ(status_.negative, negative);
  }
  EXPECT_LE(status_.smallest_pivot, 1.5 * smallest);
  EXPECT_GT(status_.smallest_pivot, 0);
}

void Trial::list_entries() {
  const Pattern& pattern = problem_.pattern;
  std::vector<Index> row_position(pattern.n), column_position(pattern.n);
  for (Index p = 0; p < pattern.n; ++p) {
    row_position[symbolic_.tree.row_order[p]] = p;
    column_position[symbolic_.tree.column_order[p]] = p;
  }

  entries_.clear();
  for (Index i = 0; i < pattern.n; ++i)
    for (Index k = pattern.starts[i]; k < pattern.starts[i + 1]; ++k)
      entries_.push_back({row_position[i], column_position[pattern.columns[k]], problem_.values[k]});

  const Method method = problem_.variant.method;
  for (Index root = 0; root < symbolic_.fronts(); ++root) {
    const Index size = symbolic_.updates(root);
    if (symbolic_.tree.parent[root] != none || size == 0) continue;
    const Index* rows = symbolic_.update_rows.data() + symbolic_.update_starts[root];
    const std::vector<Number> update = factorization_.update_matrix(root, size);
    for (Index j = 0; j < size; ++j)
      for (Index i = 0; i < size; ++i) {
        const bool stored = i >= j || method == Method::lu;
        const Number value = update[stored ? i + j * size : j + i * size];
        entries_.push_back({rows[i], rows[j], !stored && is_hermitian(method) ? -std::conj(value) : -value});
      }
  }
}

ExplicitFactors Trial::explicit_factors() const {
  const Method method = problem_.variant.method;
  std::vector<FrontFactors<Number>> fronts;
  for (Index front = 0; front < symbolic_.fronts(); ++front) {
    FrontFactors<Number> factors = factorization_.front(front);
    const std::size_t size = std::size_t(symbolic_.rows(front)) * symbolic_.pivots(front);
    EXPECT_EQ(factors.l.size(), size) << "front " << front;
    EXPECT_EQ(factors.m.size(), method == Method::lu ? size : 0) << "front " << front;
    // A wrong size has failed the test, and must not crash it too.
    factors.l.resize(size);
    if (method == Method::lu) factors.m.resize(size);
    fronts.push_back(std::move(factors));
  }
  return {symbolic_, method, pivots_, fronts};
}

Vectors Trial::random_vectors(Index columns, unsigned seed) const {
  std::mt19937 random(seed);
  Vectors x(std::size_t(symbolic_.n()) * columns);
  for (Number& entry : x) entry = problem_.variant.draw(random);
  return x;
}

Vectors Trial::forward(const Vectors& x, bool transposed) const {
  return factorization_.forward(x, Index(x.size() / symbolic_.n()), transposed);
}

Vectors Trial::backward(const Vectors& x, bool transposed) const {
  return factorization_.backward(x, Index(x.size() / symbolic_.n()), transposed);
}

double Trial::tolerance() const { return 10 * std::sqrt(symbolic_.n()) * problem_.variant.epsilon(); }

// Compares L D M^T Q^T x with P A x for random x, which costs far less than forming the product.
void Trial::check_product(const ExplicitFactors& factors) const {
  constexpr Index columns = 2;
  const Index n = symbolic_.n();
  EXPECT_TRUE(is_unit_lower_triangular(factors.l, n));
  EXPECT_TRUE(is_unit_lower_triangular(factors.m, n));

  Vectors x = random_vectors(columns, 1);
  for (Index s = 0; s < n; ++s)
    if (factors.dropped[s]) std::fill_n(&x[Offset{factors.columns[s]} * columns], columns, 0);
  const Triplets upper = transpose_of(factors.m, is_hermitian(problem_.variant.method));
  const Product product{&factors.l, &factors.d, &upper};
  const Vectors found = multiply(product, by_step(x, factors.columns, columns), columns);
  const Vectors expected = by_step(multiply({&entries_}, x, columns), factors.rows, columns);
  EXPECT_LE(distance(found, expected, factors.dropped, columns), tolerance() * norm_of_magnitudes(product, n));
}

void Trial::check_triangular_solves(ExplicitFactors factors, Index columns, bool transposed) const {
  SCOPED_TRACE(testing::Message() << columns << " columns" << (transposed ? ", transposed" : ""));
  const Index n = symbolic_.n();
  if (transposed) factors.transpose();

  // L y = P b
  const Vectors b = random_vectors(columns, 2);
  const Vectors y = forward(b, transposed);
  const double forward_residual =
      distance(multiply({&factors.l}, y, columns), by_step(b, factors.rows, columns), factors.dropped, columns);
  EXPECT_LE(forward_residual / largest_part(y), tolerance() * norm_of_magnitudes({&factors.l}, n));

  // D M^T Q^T x = z, where the unfactored positions keep what they are given.
  for (Index s = symbolic_.tree.first_pivot.back(); s < n; ++s) factors.d.push_back({s, s, 1});
  const Triplets upper = transpose_of(factors.m, is_hermitian(problem_.variant.method));
  const Product product{&factors.d, &upper};
  const Vectors z = random_vectors(columns, 3);
  const Vectors x = by_step(backward(z, transposed), factors.columns, columns);
  const double backward_residual = distance(multiply(product, x, columns), z, factors.dropped, columns);
  EXPECT_LE(backward_residual / largest_part(x), tolerance() * norm_of_magnitudes(product, n));
  for (Index s = 0; s < n; ++s)
    EXPECT_TRUE(!factors.dropped[s] || largest_part(&x[Offset{s} * columns], columns) == 0) << "dropped step " << s;
}

// With S the roots' updates and c the condensed rows, any x2 gives A11 x1 + A12 x2 = b1 and A21 x1 - S x2 = b2 - c.
Vectors Trial::check_solve(Index columns, bool transposed) const {
  SCOPED_TRACE(testing::Message() << columns << " columns" << (transposed ? ", transposed" : ""));
  std::mt19937 random(columns);
  Vectors residual(std::size_t(symbolic_.n()) * columns);
  for (Number& b : residual) b = problem_.variant.draw(random);
  Vectors x = forward(residual, transposed);
  for (std::size_t k = std::size_t(symbolic_.tree.first_pivot.back()) * columns; k < x.size(); ++k) {
    residual[k] -= x[k];
    x[k] = problem_.variant.draw(random);
  }
  x = backward(x, transposed);

  std::vector<double> row_sums(symbolic_.n(), 0);
  for (const Triplet& entry : entries_) {
    const Offset row = transposed ? entry.column : entry.row, column = transposed ? entry.row : entry.column;
    add_multiple(&residual[row * columns], -entry.value, &x[column * columns], columns);
    row_sums[row] += largest_part(&entry.value, 1);
  }
  for (std::size_t s = 0; s < pivots_.states.size(); ++s) {
    if (!is_dropped(pivots_.states[s])) continue;
    const Offset row = (transposed ? pivots_.columns : pivots_.rows)[s],
                 column = (transposed ? pivots_.rows : pivots_.columns)[s];
    std::fill_n(&residual[row * columns], columns, 0);
    EXPECT_EQ(largest_part(&x[column * columns], columns), 0) << "dropped step " << s;
  }

  const double norm = std::max(*std::max_element(row_sums.begin(), row_sums.end()), status_.growth);
  const double error = largest_part(residual) / (norm * largest_part(x) + 1);
  EXPECT_LE(error, tolerance()) << "growth " << status_.growth;
  return x;
}

}  // namespace frond::test
