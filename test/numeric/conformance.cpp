#include <cstring>
#include <utility>

#include "numeric/trial.hpp"
#include "sparse/symbolic/delay.hpp"

// NOLINTBEGIN(readability-identifier-naming): LAPACK's names
extern "C" {
void zgetrf_(const int* m, const int* n, frond::test::Number* a, const int* lda, int* pivots, int* info);
void zheev_(const char* job, const char* triangle, const int* n, frond::test::Number* a, const int* lda, double* values,
            frond::test::Number* work, const int* work_size, double* real_work, int* info, std::size_t, std::size_t);
}
// NOLINTEND(readability-identifier-naming)

namespace frond::test {
namespace {

constexpr PivotRules fast{false, 0.1, 1e-20}, whole{true, 0.1, 1e-20};
constexpr auto all_methods = {Method::cholesky, Method::ldlt, Method::ldlh, Method::lu};
constexpr auto pivoting_methods = {Method::ldlt, Method::ldlh, Method::lu};

Shape middling() { return {{{33, 2}, {64, 2}, {47, 5}, {130, 4}, {0, 5}, {97, none}}}; }
Shape large() { return {{{150, 2}, {9, 2}, {530, 4}, {1, 4}, {330, none}}, 0, 2}; }

void for_each_variant(std::initializer_list<Method> methods, const std::function<void(Variant)>& body) {
  for (const Method method : methods)
    for (const bool complex : {false, true})
      for (const bool single : {false, true}) {
        if (method == Method::ldlh && !complex) continue;
        SCOPED_TRACE(testing::Message() << "method " << int(method) << (complex ? ", complex " : ", ")
                                        << (single ? "float" : "double"));
        body({method, complex, single});
      }
}

void check_solves(Trial& trial, Variant variant, std::initializer_list<Index> counts) {
  for (const Index columns : counts) {
    trial.check_solve(columns);
    if (variant.method == Method::lu) trial.check_solve(columns, true);
  }
}

void check_dominant(const Subject& subject, const Shape& shape, std::initializer_list<Index> counts) {
  for_each_variant(all_methods, [&](Variant variant) {
    const Problem problem(shape, variant,
                          variant.method == Method::cholesky ? Diagonal::dominant : Diagonal::alternating);
    Trial trial(subject, problem);
    const FactorStatus status = trial.factor(fast);
    ASSERT_EQ(status.not_positive, none);
    EXPECT_EQ(trial.count(PivotState::single), problem.tree.first_pivot.back());
    double largest = 0;
    for (const Index k : problem.pattern.diagonal) largest = std::max(largest, std::abs(problem.values[k]));
    EXPECT_LE(status.growth, variant.method == Method::cholesky ? 0 : 2 * largest);
    check_solves(trial, variant, counts);
  });
}

// Moves the pivots that fail to their parents until none does, and returns the number of rounds that moved some.
int delay_until_stable(const Subject& subject, Problem& problem) {
  for (int round = 0; round <= problem.tree.fronts(); ++round) {
    Trial trial(subject, problem);
    const FactorStatus status = trial.factor(whole);
    EXPECT_LT(status.growth, 1e4);
    check_solves(trial, problem.variant, {1, 2});
    if (status.failed == 0) return round;
    std::vector<Index> delays;
    for (const PivotState state : trial.pivots().states) delays.push_back(state == PivotState::failed);
    problem.tree = delay_pivots(problem.tree, trial.pivots().rows, trial.pivots().columns, delays);
  }
  ADD_FAILURE() << "pivots still fail";
  return 0;
}

std::vector<Number> dense(const Problem& problem) {
  const Pattern& pattern = problem.pattern;
  std::vector<Number> a(std::size_t(pattern.n) * pattern.n);
  for (Index i = 0; i < pattern.n; ++i)
    for (Index k = pattern.starts[i]; k < pattern.starts[i + 1]; ++k)
      a[i + pattern.columns[k] * pattern.n] = problem.values[k];
  return a;
}

struct Invariants {
  double log_determinant = 0;  // the logarithm of the determinant's magnitude
  Index negative = 0;          // the number of negative eigenvalues, if the matrix is Hermitian
};

bool is_self_adjoint(Variant variant) {
  return is_hermitian(variant.method) || (variant.method == Method::ldlt && !variant.complex);
}

Invariants from_lapack(const Problem& problem) {
  const int n = problem.pattern.n, work_size = 2 * n;
  std::vector<Number> a = dense(problem), work(work_size);
  std::vector<int> exchanges(n);
  int info = 0;
  Invariants invariants;
  zgetrf_(&n, &n, a.data(), &n, exchanges.data(), &info);
  for (int i = 0; i < n; ++i) invariants.log_determinant += std::log(std::abs(a[i + i * n]));
  if (!is_self_adjoint(problem.variant)) return invariants;

  a = dense(problem);
  std::vector<double> eigenvalues(n), real_work(3 * std::size_t(n));
  zheev_("N", "L", &n, a.data(), &n, eigenvalues.data(), work.data(), &work_size, real_work.data(), &info, 1, 1);
  for (const double eigenvalue : eigenvalues) invariants.negative += eigenvalue < 0;
  return invariants;
}

Invariants from_pivots(const Pivots<Number>& pivots, Variant variant) {
  Invariants invariants;
  for (std::size_t s = 0; s < pivots.states.size(); ++s) {
    Number determinant = pivots.diagonal[s];
    if (pivots.states[s] == PivotState::pair_first) {
      const Number b = pivots.subdiagonal[s];
      determinant = determinant * pivots.diagonal[s + 1] - b * (is_hermitian(variant.method) ? std::conj(b) : b);
      if (determinant.real() > 0 && pivots.diagonal[s].real() < 0) invariants.negative += 2;
      ++s;
    }
    invariants.negative += determinant.real() < 0;
    invariants.log_determinant += std::log(std::abs(determinant));
  }
  if (!is_self_adjoint(variant)) invariants.negative = 0;
  return invariants;
}

bool same_bits(const std::vector<Number>& a, const std::vector<Number>& b) {
  return a.size() == b.size() && std::memcmp(a.data(), b.data(), a.size() * sizeof(Number)) == 0;
}

// Calls check(trial, variant) on factorizations that between them have every kind of step.
void for_each_kind_of_step(const Subject& subject, const std::function<void(Trial&, Variant)>& check) {
  const Shape forest{{{3, 2}, {11, 2}, {21, 4}, {0, 4}, {110, none}, {6, none}}, 9};
  const auto factor_and_check = [&](const char* kind, const Problem& problem, const PivotRules& rules,
                                    PivotState expected) {
    SCOPED_TRACE(kind);
    Trial trial(subject, problem);
    ASSERT_EQ(trial.factor(rules).not_positive, none);
    EXPECT_GT(trial.count(expected), 0);
    check(trial, problem.variant);
  };
  for_each_variant(all_methods, [&](Variant variant) {
    factor_and_check("pivots in their order", {forest, variant, Diagonal::dominant}, fast, PivotState::single);
    if (variant.method == Method::cholesky) return;
    const PivotState exchanged = variant.method == Method::lu ? PivotState::single : PivotState::pair_first;
    factor_and_check("pivots off the diagonal", {forest, variant, Diagonal::paired}, fast, exchanged);

    Problem singular(forest, variant, Diagonal::paired);
    for (const Index i : {2, 13, 34, 145, 146}) singular.clear_row_and_column(i);
    factor_and_check("null pivots", singular, whole, PivotState::null);

    // The second front fails, although the first has entries in its row.
    Problem weak({{{5, 1}, {1, 2}, {9, 3}, {40, none}}, 3, 40}, variant, Diagonal::alternating);
    const Pattern& pattern = weak.pattern;
    weak.diagonal(5) = 0;
    for (Index k = pattern.starts[5]; k < pattern.diagonal[5]; ++k) {
      weak.values[k] *= 0x1p-8;
      weak.values[pattern.transpose_map()[k]] *= 0x1p-8;
    }
    factor_and_check("a failed pivot", weak, whole, PivotState::failed);
  });
}

void check_triangular_solves(const Trial& trial, Variant variant, std::initializer_list<Index> counts) {
  const ExplicitFactors factors = trial.explicit_factors();
  for (const Index columns : counts) {
    trial.check_triangular_solves(factors, columns, false);
    if (variant.method == Method::lu) trial.check_triangular_solves(factors, columns, true);
  }
}

// Checks that the dropped steps have unit rows and columns in L, so that `forward` only moves their rows.
void check_dropped_steps(const Trial& trial, const ExplicitFactors& factors, bool transposed) {
  for (const auto& [row, column, value] : factors.l)
    if (factors.dropped[row] || factors.dropped[column]) {
      ASSERT_EQ(row, column) << "has the value " << value;
    }
  for (const Offset columns : {1, 3}) {
    const Vectors b = trial.random_vectors(Index(columns), 1);
    const Vectors y = trial.forward(b, transposed);
    for (Offset k = 0; k < std::ssize(y); ++k) {
      const Offset step = k / columns;
      if (!factors.dropped[step]) continue;
      EXPECT_EQ(y[k], b[factors.rows[step] * columns + k % columns]) << "dropped step " << step;
    }
  }
}

}  // namespace

TEST_P(Conformance, FactorsMultiplyBackToTheMatrix) {
  for_each_kind_of_step(GetParam(), [](Trial& trial, Variant) { trial.check_product(trial.explicit_factors()); });
}

TEST_P(Conformance, EachTriangularSolveAppliesItsOwnFactors) {
  for_each_kind_of_step(GetParam(), [](Trial& trial, Variant variant) {
    check_triangular_solves(trial, variant, {1, 5});
  });
}

TEST_P(Conformance, DroppedStepsHaveUnitRowsAndColumns) {
  for_each_kind_of_step(GetParam(), [](Trial& trial, Variant variant) {
    ExplicitFactors factors = trial.explicit_factors();
    check_dropped_steps(trial, factors, false);
    if (variant.method != Method::lu) return;
    factors.transpose();
    check_dropped_steps(trial, factors, true);
  });
}

// With a weak diagonal, pivots come from other blocks of the front.
TEST_P(Conformance, FactorsAndTriangularSolvesOfLargeFronts) {
  for_each_variant(all_methods, [&](Variant variant) {
    if (variant.single) return;
    const bool cholesky = variant.method == Method::cholesky;
    const Problem problem({{{20, 1}, {330, 2}, {110, none}}, 10, 2}, variant,
                          cholesky ? Diagonal::dominant : Diagonal::weak);
    Trial trial(GetParam(), problem);
    trial.factor(cholesky ? fast : whole);
    trial.check_product(trial.explicit_factors());
    check_triangular_solves(trial, variant, {1, 2});
  });
}

TEST_P(Conformance, NothingButXPassesFromForwardToBackward) {
  for_each_kind_of_step(GetParam(), [](Trial& trial, Variant variant) {
    for (const Index columns : {1, 4}) {
      const bool transposed = variant.method == Method::lu;
      const Vectors b1 = trial.random_vectors(columns, 1);
      const Vectors b2 = trial.random_vectors(4, 2);
      const Vectors x1 = trial.backward(trial.forward(b1));
      const Vectors x2 = trial.backward(trial.forward(b2, transposed), transposed);

      const Vectors y1 = trial.forward(b1);
      const Vectors y2 = trial.forward(b2, transposed);
      EXPECT_TRUE(same_bits(trial.backward(y1), x1));
      EXPECT_TRUE(same_bits(trial.backward(y2, transposed), x2));
    }
  });
}

TEST_P(Conformance, SingleFronts) {
  for (const Index order : {1, 2, 7, 17, 32, 65}) check_dominant(GetParam(), {{{order, none}}}, {1, 3});
}

TEST_P(Conformance, ForestsOfTinyFronts) {
  check_dominant(GetParam(), random_shape(120, 4, 1), {1, 9});
  check_dominant(GetParam(), random_shape(40, 24, 2), {1, 4});
}

TEST_P(Conformance, MiddlingFronts) { check_dominant(GetParam(), middling(), {1, 32}); }

TEST_P(Conformance, LargeFronts) { check_dominant(GetParam(), large(), {1, 5}); }

TEST_P(Conformance, FrontsOfOverAThousandPivots) {
  for_each_variant(all_methods, [&](Variant variant) {
    if (variant.single) return;
    const Problem problem({{{1290, 2}, {40, 2}, {700, none}}, 0, 2}, variant,
                          variant.method == Method::cholesky ? Diagonal::dominant : Diagonal::paired);
    Trial trial(GetParam(), problem);
    trial.factor(fast);
    check_solves(trial, variant, {1, 2, 9});
  });
}

TEST_P(Conformance, DeepTreesOfWideFronts) {
  Shape chain{{}, 0, 4};
  for (Index front = 0; front < 50; ++front) chain.fronts.push_back({1 + front % 17, front < 49 ? front + 1 : none});
  check_dominant(GetParam(), chain, {1});
  Shape forest = random_shape(24, 150, 4);
  forest.unfactored = 45;
  check_dominant(GetParam(), forest, {1});
}

TEST_P(Conformance, ManyChildren) {
  Shape shape{{}, 0, 2};
  for (Index child = 0; child < 300; ++child) shape.fronts.push_back({1 + child % 3, 300});
  shape.fronts.insert(shape.fronts.end(), {{110, 301}, {20, none}});
  check_dominant(GetParam(), shape, {1, 2});
}

TEST_P(Conformance, FrontsWithoutPivots) {
  check_dominant(GetParam(), {{{0, 2}, {120, 2}, {0, 3}, {0, 4}, {260, 5}, {0, none}, {0, none}}}, {1, 2});
}

TEST_P(Conformance, EveryNumberOfColumns) {
  for_each_variant({Method::cholesky, Method::lu}, [&](Variant variant) {
    const Problem problem({{{3, 2}, {11, 2}, {21, none}}}, variant, Diagonal::dominant);
    Trial trial(GetParam(), problem);
    trial.factor(fast);
    for (Index columns = 1; columns <= solve_columns; ++columns) check_solves(trial, variant, {columns});
  });
}

TEST_P(Conformance, UnfactoredPositions) {
  check_dominant(GetParam(), {{{5, none}}, 2}, {1, 3});
  check_dominant(GetParam(), {{{40, 1}, {0, none}, {7, none}, {60, 4}, {130, none}}, 110}, {1, 3});
}

TEST_P(Conformance, PivotsOffTheDiagonal) {
  for (const Shape& shape : {random_shape(30, 12, 3), middling(), large()})
    for_each_variant(pivoting_methods, [&](Variant variant) {
      const Problem problem(shape, variant, Diagonal::paired);
      Trial trial(GetParam(), problem);
      for (const PivotRules& rules : {fast, whole}) {
        const FactorStatus status = trial.factor(rules);
        EXPECT_EQ(status.null + status.failed, 0);
        EXPECT_TRUE(!rules.whole_front || status.growth < 1e3) << status.growth;
        EXPECT_TRUE(variant.method == Method::lu ? trial.pivots().rows != trial.pivots().columns
                                                 : trial.count(PivotState::pair_first) > problem.pattern.n / 4);
        check_solves(trial, variant, {rules.whole_front ? 1 : 2});
      }
    });
}

TEST_P(Conformance, FailedPivotsAreDroppedAndCanBeDelayed) {
  for_each_variant(pivoting_methods, [&](Variant variant) {
    Problem problem({{{1, 2}, {3, 2}, {2, 5}, {1, 4}, {9, 5}, {35, 7}, {1, 7}, {50, none}}}, variant, Diagonal::weak);
    problem.diagonal(0) = 0;
    EXPECT_GT(delay_until_stable(GetParam(), problem), 0);
  });
}

TEST_P(Conformance, FailedPivotsInLargeFronts) {
  for_each_variant(pivoting_methods, [&](Variant variant) {
    Problem problem({{{310, 1}, {220, none}}, 0, 2}, variant, Diagonal::weak);
    // These rows and columns have entries only in the parent.
    const Pattern& pattern = problem.pattern;
    for (Index i = 0; i < 310; i += 50)
      for (Index k = pattern.starts[i]; pattern.columns[k] < 310; ++k) {
        problem.values[k] = 0;
        problem.values[pattern.transpose_map()[k]] = 0;
      }
    EXPECT_EQ(delay_until_stable(GetParam(), problem), 1);
  });
}

TEST_P(Conformance, WeakDiagonalInATallPanelTwice) {
  for_each_variant(pivoting_methods, [&](Variant variant) {
    const Problem problem({{{110, 1}, {200, none}}, 450, 4}, variant, Diagonal::weak);
    Trial trial(GetParam(), problem);
    EXPECT_LT(trial.factor(whole).growth, 1e4);
    const std::vector<Number> diagonal = trial.pivots().diagonal;
    trial.factor(whole);
    EXPECT_TRUE(same_bits(trial.pivots().diagonal, diagonal));
    trial.check_solve(1);
  });
}

TEST_P(Conformance, DeterminantAndInertiaAreThoseOfLapack) {
  for_each_variant(all_methods, [&](Variant variant) {
    Problem problem({{{4, 2}, {13, 2}, {20, 3}, {27, none}}}, variant,
                    variant.method == Method::cholesky ? Diagonal::dominant : Diagonal::weak);
    delay_until_stable(GetParam(), problem);
    Trial trial(GetParam(), problem);
    trial.factor(whole);
    const Invariants found = from_pivots(trial.pivots(), variant), expected = from_lapack(problem);
    EXPECT_NEAR(found.log_determinant, expected.log_determinant, 1e4 * variant.epsilon());
    EXPECT_EQ(found.negative, expected.negative);
  });
}

TEST_P(Conformance, NullPivotsAreDropped) {
  for_each_variant(pivoting_methods, [&](Variant variant) {
    Problem problem({{{1, 2}, {20, 2}, {210, 3}, {90, none}}, 0, 2}, variant, Diagonal::alternating);
    const auto cleared = {0, 5, 21, 130, 230, 231, 320};
    for (const Index i : cleared) problem.clear_row_and_column(i);
    Trial trial(GetParam(), problem);
    for (const PivotRules& rules : {fast, whole}) {
      const FactorStatus status = trial.factor(rules);
      EXPECT_EQ(status.null, Index(cleared.size()));
      EXPECT_EQ(status.failed, 0);
      check_solves(trial, variant, {1, 2});
    }
  });
}

// Without whole_front, the pivot is null although its column is not.
TEST_P(Conformance, NullPivotAboveOtherEntries) {
  for_each_variant(pivoting_methods, [&](Variant variant) {
    Problem problem({{{1, 1}, {12, none}}}, variant, Diagonal::alternating);
    problem.diagonal(0) = 0;
    Trial trial(GetParam(), problem);
    EXPECT_EQ(trial.factor(fast).null, 1);
    check_solves(trial, variant, {1, 2});
    EXPECT_EQ(trial.factor(whole).failed, 1);
    check_solves(trial, variant, {1, 2});
  });
}

TEST_P(Conformance, CholeskyNamesThePivotThatIsNotPositiveAndRecovers) {
  for_each_variant({Method::cholesky}, [&](Variant variant) {
    Problem problem(large(), variant, Diagonal::dominant);
    Trial trial(GetParam(), problem);
    for (const Index position : {0, 155, 600, problem.pattern.n - 1}) {
      const Number kept = std::exchange(problem.diagonal(position), position == 155 ? NAN : -1);
      EXPECT_EQ(trial.factor(fast).not_positive, position);
      problem.diagonal(position) = kept;
    }
    ASSERT_EQ(trial.factor(fast).not_positive, none);
    trial.check_solve(1);
  });
}

TEST_P(Conformance, LdlTellsWhetherTheMatrixIsDefinite) {
  for_each_variant({Method::ldlt, Method::ldlh}, [&](Variant variant) {
    if (!is_self_adjoint(variant)) return;
    Problem problem(middling(), variant, Diagonal::dominant);
    Trial trial(GetParam(), problem);
    EXPECT_TRUE(trial.factor(fast).definite);
    problem.diagonal(200) *= -1;
    EXPECT_FALSE(trial.factor(fast).definite);
  });
}

TEST_P(Conformance, GrowthCoversTheFactorsAndWhatIsNotFinite) {
  for_each_variant(pivoting_methods, [&](Variant variant) {
    Problem problem({{{1, 1}, {70, 2}, {140, none}}}, variant, Diagonal::alternating);
    Trial trial(GetParam(), problem);
    const Index last_in_row = problem.pattern.starts[1] - 1;
    const Number pivot = std::exchange(problem.diagonal(0), 0x1p-20);
    EXPECT_GE(trial.factor(fast).growth,
              0.99 * 0x1p20 * std::abs(problem.values[problem.pattern.transpose_map()[last_in_row]]));
    problem.diagonal(0) = pivot;

    for (const Index entry : {last_in_row, problem.pattern.diagonal[40], problem.pattern.diagonal[210]})
      for (const double bad : {double(NAN), HUGE_VAL}) {
        const Number kept = std::exchange(problem.values[entry], bad);
        EXPECT_EQ(trial.factor(fast).growth, HUGE_VAL) << bad << " at entry " << entry;
        problem.values[entry] = kept;
      }
    EXPECT_LT(trial.factor(fast).growth, 1e3);
    check_solves(trial, variant, {1, 2});
  });
}

TEST_P(Conformance, SameBitsAfterOtherValuesAndInAnotherObject) {
  for_each_variant(all_methods, [&](Variant variant) {
    Problem problem(middling(), variant, variant.method == Method::cholesky ? Diagonal::dominant : Diagonal::paired);
    Trial fresh(GetParam(), problem), used(GetParam(), problem);
    fresh.factor(fast);
    const std::vector<Number> values = problem.values;
    for (const Index k : problem.pattern.diagonal) problem.values[k] += 200;
    used.factor(whole);
    used.check_solve(3);
    problem.values = values;
    used.factor(fast);
    EXPECT_TRUE(same_bits(fresh.pivots().diagonal, used.pivots().diagonal));
    for (const Index columns : {1, 4}) EXPECT_TRUE(same_bits(fresh.check_solve(columns), used.check_solve(columns)));
  });
}

}  // namespace frond::test
