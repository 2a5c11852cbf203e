#include "numeric/trial.hpp"

#include <algorithm>

#include "dense/columns.hpp"

namespace frond::test {
namespace {

template <class F> std::vector<F> narrowed(const std::vector<Number>& numbers) {
  std::vector<F> scalars(numbers.size());
  const auto* from = reinterpret_cast<const double*>(numbers.data());
  auto* to = reinterpret_cast<Real<F>*>(scalars.data());
  for (std::size_t k = 0, count = numbers.size() * (is_complex<F> ? 2 : 1); k < count; ++k)
    to[k] = Real<F>(from[is_complex<F> ? k : 2 * k]);
  return scalars;
}

template <class F> std::vector<Number> widened(const std::vector<F>& scalars) {
  std::vector<Number> numbers(scalars.size());
  const auto* from = reinterpret_cast<const Real<F>*>(scalars.data());
  auto* to = reinterpret_cast<double*>(numbers.data());
  for (std::size_t k = 0, count = numbers.size() * (is_complex<F> ? 2 : 1); k < count; ++k)
    to[is_complex<F> ? k : 2 * k] = from[k];
  return numbers;
}

// In real arithmetic, which stays quick without optimization.
void subtract_multiple(Number* to, Number multiple, const Number* from, Index count) {
  const double re = multiple.real(), im = multiple.imag();
  const auto* x = reinterpret_cast<const double*>(from);
  auto* y = reinterpret_cast<double*>(to);
  for (Index k = 0; k < 2 * count; k += 2) y[k] -= re * x[k] - im * x[k + 1], y[k + 1] -= re * x[k + 1] + im * x[k];
}

// Infinite after a NaN.
double largest_part(const Number* numbers, std::size_t count) {
  const auto* parts = reinterpret_cast<const double*>(numbers);
  double largest = 0;
  for (std::size_t k = 0; k < 2 * count; ++k)
    if (const double size = parts[k] < 0 ? -parts[k] : parts[k]; !(size <= largest))
      largest = size > 0 ? size : HUGE_VAL;
  return largest;
}

}  // namespace

template <class F> Trial::Calls Trial::calls_of(const Subject& subject) const {
  const std::shared_ptr<Factorization<F>> own =
      std::get<Maker<F>>(subject.makers)(symbolic_, assembly_map_, problem_.variant.method);
  return {[own](const std::vector<Number>& entries, const PivotRules& rules) {
            return own->factor(narrowed<F>(entries).data(), rules);
          },
          [own] {
            const Pivots<F> p = own->pivots();
            return Pivots<Number>{p.rows, p.columns, p.states, widened(p.diagonal), widened(p.subdiagonal)};
          },
          [own](std::vector<Number>& numbers, Index columns, bool transposed, bool forward) {
            std::vector<F> x = narrowed<F>(numbers);
            forward ? own->forward(x.data(), columns, transposed) : own->backward(x.data(), columns, transposed);
            numbers = widened(x);
          },
          [own](Index root, std::vector<Number>& numbers) {
            std::vector<F> update(numbers.size());
            // In four unequal parts.
            const auto order = Index(std::lround(std::sqrt(numbers.size())));
            for (const Range rows : {Range{0, order / 2}, Range{order / 2, order}})
              for (const Range columns : {Range{0, order / 3}, Range{order / 3, order}}) {
                std::vector<F> part(Offset{rows.size()} * columns.size());
                own->copy_update(root, rows, columns, part.data());
                copy_columns<F>(rows.size(), columns.size(), {part.data(), rows.size()},
                                Columns<F>{update.data(), order}.from(rows.begin, columns.begin));
              }
            numbers = widened(update);
          }};
}

Trial::Trial(const Subject& subject, const Problem& problem)
    : problem_(problem),
      symbolic_(symbolic_factorization(problem.pattern, problem.tree, 1)),
      assembly_map_(make_assembly_map(problem.pattern, symbolic_, problem.variant.method != Method::lu, 1)) {
  if (problem.variant.complex)
    calls_ = problem.variant.single ? calls_of<Complex<float>>(subject) : calls_of<Complex<double>>(subject);
  else
    calls_ = problem.variant.single ? calls_of<float>(subject) : calls_of<double>(subject);
}

FactorStatus Trial::factor(const PivotRules& rules) {
  const bool hermitian = is_hermitian(problem_.variant.method);
  std::vector<Number> entries;
  entries.reserve(assembly_map_.sources.size());
  for (const Index k : assembly_map_.sources)
    entries.push_back(hermitian ? std::conj(problem_.values[k]) : problem_.values[k]);
  status_ = calls_.factor(entries, rules);
  if (status_.not_positive == none && std::isfinite(status_.growth)) {
    pivots_ = calls_.pivots();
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
  for (Index p = 0; p < pattern.n; ++p)
    row_position[symbolic_.tree.row_order[p]] = column_position[symbolic_.tree.column_order[p]] = p;

  entries_.clear();
  for (Index i = 0; i < pattern.n; ++i)
    for (Index k = pattern.starts[i]; k < pattern.starts[i + 1]; ++k)
      entries_.push_back({row_position[i], column_position[pattern.columns[k]], problem_.values[k]});

  const Method method = problem_.variant.method;
  for (Index root = 0; root < symbolic_.fronts(); ++root) {
    const Index size = symbolic_.updates(root);
    if (symbolic_.tree.parent[root] != none || size == 0) continue;
    const Index* rows = symbolic_.update_rows.data() + symbolic_.update_starts[root];
    std::vector<Number> update(std::size_t(size) * size);
    calls_.copy_update(root, update);
    for (Index j = 0; j < size; ++j)
      for (Index i = 0; i < size; ++i) {
        const bool stored = i >= j || method == Method::lu;
        const Number value = update[stored ? i + j * size : j + i * size];
        entries_.push_back({rows[i], rows[j], !stored && is_hermitian(method) ? -std::conj(value) : -value});
      }
  }
}

// With S the roots' updates and c the condensed rows, any x2 gives A11 x1 + A12 x2 = b1 and A21 x1 - S x2 = b2 - c.
std::vector<Number> Trial::check_solve(Index columns, bool transposed) {
  SCOPED_TRACE(testing::Message() << columns << " columns" << (transposed ? ", transposed" : ""));
  std::mt19937 random(columns);
  std::vector<Number> residual(std::size_t(symbolic_.n()) * columns);
  for (Number& b : residual) b = problem_.variant.draw(random);
  std::vector<Number> x = residual;
  calls_.sweep(x, columns, transposed, true);
  for (std::size_t k = std::size_t(symbolic_.tree.first_pivot.back()) * columns; k < x.size(); ++k)
    residual[k] -= x[k], x[k] = problem_.variant.draw(random);
  calls_.sweep(x, columns, transposed, false);

  std::vector<double> row_sums(symbolic_.n(), 0);
  for (const Entry& entry : entries_) {
    const Offset row = transposed ? entry.column : entry.row, column = transposed ? entry.row : entry.column;
    subtract_multiple(&residual[row * columns], entry.value, &x[column * columns], columns);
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
  const double error = largest_part(residual.data(), residual.size()) / (norm * largest_part(x.data(), x.size()) + 1);
  EXPECT_LE(error, 10 * std::sqrt(symbolic_.n()) * problem_.variant.epsilon()) << "growth " << status_.growth;
  return x;
}

}  // namespace frond::test
