#include "sparse/accuracy/strategy.hpp"

#include <algorithm>
#include <random>

#include "misc/error.hpp"
#include "sparse/accuracy/kind.hpp"
#include "sparse/symbolic/delay.hpp"

namespace frond {
namespace {

constexpr double usual_threshold = 0.01, strict_threshold = 0.4;

Scaling scaling_for(Kind kind) {
  return kind == Kind::positive_definite ? Scaling::diagonal
         : kind == Kind::general         ? Scaling::general
                                         : Scaling::symmetric;
}

// Growth that no threshold stops builds up along a chain of pivots. Dissection cuts such chains, and this mixes them.
void shuffle_fronts(AssemblyTree& tree) {
  for (Array<Index>* order : {&tree.row_order, &tree.column_order}) {
    std::minstd_rand bits;
    for (Index front = 0; front < tree.fronts(); ++front)
      std::shuffle(order->begin() + tree.first_pivot[front], order->begin() + tree.first_pivot[front + 1], bits);
  }
}

template <class T> constexpr Kind indefinite_kind = is_complex<T> ? Kind::hermitian : Kind::symmetric;

}  // namespace

template <class T>
Strategy<T>::Strategy(Values<T>& values, Factors<T>& factors, const Pattern& pattern, const Settings& settings,
                      bool for_gpu)
    : values_(values),
      factors_(factors),
      pattern_(pattern),
      settings_(settings),
      for_gpu_(for_gpu),
      kind_(assume_kind(pattern, settings.kind, is_complex<T>)),
      narrow_(settings.narrow) {}

template <class T> void Strategy<T>::read(const T* values) {
  matching_is_fresh_ = false;
  kind_ = find_kind(pattern_, values_.read(values, settings_.kind != Kind::general), settings_.kind, is_complex<T>);
  constexpr Index worth_a_sample = 5000;
  indefinite_ = kind_ == Kind::positive_definite && settings_.kind == Kind::automatic &&
                (indefinite_ || (!scaling_ && pattern_.n >= worth_a_sample && sample_is_indefinite(pattern_, values_)));
  if (indefinite_) kind_ = indefinite_kind<T>;
  scale();
}

template <class T> void Strategy<T>::scale() {
  const Scaling scaling = scaling_for(kind_);
  quality_.reset();
  scaling == scaling_ ? values_.equilibrate(scaling) : start_over(scaling);
}

template <class T> void Strategy<T>::start_over(Scaling scaling) {
  const bool matched = !matching_.column_scales.empty();
  if (matched || delayed_ > 0 || !constraints_.is_constraint.empty()) planned_ = false;
  scaling_.reset();
  if (matched) values_.seed_scales({});
  constraints_ = {}, matching_ = {};
  whole_front_ = strict_ = shuffled_ = false;
  values_.equilibrate(scaling);
  if (values_.has_weak_diagonal()) {
    planned_ = false;
    const EntrySizes entries = values_.sizes();
    constraints_ = find_constraints(pattern_, entries, 1000 * epsilon<T>, settings_.threads);
    if (!is_saddle_point(pattern_, entries, constraints_, kind_ != Kind::general)) match(entries);
  }
  scaling_ = scaling;
}

template <class T> void Strategy<T>::match(const EntrySizes& entries) {
  Matching matching = maximum_product_matching(pattern_, entries.sizes, kind_ != Kind::general,
                                               std::numeric_limits<Real<T>>::max_exponent / 2, settings_.threads);
  if (!constraints_.is_constraint.empty() || matching.columns != matching_.columns ||
      matching.partners != matching_.partners)
    planned_ = false;
  constraints_ = {};
  matching_ = std::move(matching);
  values_.seed_scales(matching_.column_scales);
  values_.equilibrate(scaling_for(kind_));
  matching_is_fresh_ = true;
  // Diagonal blocks would cut pairs in two.
  if (!matching_.partners.empty()) search_whole_fronts();
}

template <class T> void Strategy<T>::plan() {
  factors_.set_method(method_for(kind_, is_complex<T>), narrow_, whole_front_);
  if (planned_) return;
  AnalysisRequest request = settings_.request(for_gpu_);
  request.matched_columns = matching_.columns, request.partners = matching_.partners;
  if (shuffled_) request.ordering = Ordering::dissection;
  if (shuffled_ || !request.matched_columns.empty() || !request.partners.empty()) {
    Analysis matched = analyze_pattern(pattern_, request);
    if (shuffled_) shuffle_fronts(matched.tree);
    ordering_ = matched.ordering;
    factors_.set_tree(std::move(matched.tree));
  } else {
    if (!analysis_) analysis_ = std::make_shared<Analysis>(analyze_pattern(pattern_, request));
    ordering_ = analysis_->ordering;
    factors_.set_tree(constraints_.is_constraint.empty()
                          ? analysis_->tree
                          : defer_constraints(analysis_->tree, constraints_, settings_.threads));
  }
  delayed_ = 0;
  planned_ = true;
}

template <class T> void Strategy<T>::factor(double tiny) {
  std::vector<Index> distances;
  for (;;) {
    plan();
    const FactorStatus status = factors_.factor(rules(tiny));
    if (status.failed > 0 && has_outgrown_matching(status.failed)) {
      match(values_.sizes());
      planned_ = false;
    } else if (status.failed > 0) {
      delay_failed_pivots(distances);
    } else if (status.not_positive == none) {
      indefinite_ = indefinite_ && !status.definite;
      if (matching_is_fresh_) matched_entries_ = factors_.description().factor_entries;
      // From this growth on, solves tend to need refinement. Stricter pivoting inside the blocks costs less than that,
      // though it cannot help a saddle point, whose growth comes from between them.
      if (!whole_front_ && status.growth > 100 && constraints_.is_constraint.empty()) strict_ = true;
      return;
    } else if (!widen()) {
      if (settings_.kind == Kind::positive_definite)
        fail(ErrorCode::not_positive_definite, "the matrix is not positive definite as declared: the pivot of row ",
             factors_.tree().row_order[status.not_positive] + pattern_.conventions.base, " is not positive");
      give_up_cholesky();
    }
  }
}

template <class T> PivotRules Strategy<T>::rules(double tiny) const {
  return {.whole_front = whole_front_, .threshold = strict_ ? strict_threshold : usual_threshold, .tiny = tiny};
}

// A strict threshold would delay too many pivots, so it comes last.
template <class T> void Strategy<T>::search_whole_fronts() {
  if (!std::exchange(whole_front_, true)) strict_ = false;
}

// Delays only add up from one set of values to the next, so at some point a new matching is cheaper.
template <class T> bool Strategy<T>::has_outgrown_matching(Index failed) {
  return !matching_is_fresh_ &&
         (failed > pattern_.n / 20 || double(factors_.description().factor_entries) > 1.3 * double(matched_entries_));
}

// A row that fails again goes twice as far, so that it takes few passes to reach any ancestor.
template <class T> void Strategy<T>::delay_failed_pivots(std::vector<Index>& distances) {
  const Pivots<T> pivots = factors_.pivots();
  distances.resize(pattern_.n, 0);
  std::vector<Index> delays(pivots.states.size(), 0);
  for (std::size_t step = 0; step < delays.size(); ++step) {
    if (pivots.states[step] != PivotState::failed) continue;
    Index& distance = distances[factors_.tree().row_order[pivots.rows[step]]];
    delayed_ += distance == 0;
    delays[step] = distance = std::clamp<Offset>(2 * Offset{distance}, 1, pattern_.n);
  }
  planned_ = false;  // should memory run out
  factors_.set_tree(delay_pivots(factors_.tree(), pivots.rows, pivots.columns, delays));
  planned_ = true;
}

template <class T> bool Strategy<T>::give_up_cholesky() {
  if (kind_ != Kind::positive_definite) return false;
  indefinite_ = true;
  kind_ = indefinite_kind<T>;
  scale();
  return true;
}

template <class T> bool Strategy<T>::escalate() {
  if (widen()) return true;
  if (kind_ == Kind::positive_definite) return false;
  if (!matching_is_fresh_) {
    match(values_.sizes());
    if (matching_.columns.empty()) search_whole_fronts();
    return true;
  }
  if (!whole_front_) return search_whole_fronts(), true;
  if (!std::exchange(strict_, true)) return true;
  if (shuffled_ || factors_.status().growth < 1e3) return false;
  shuffled_ = true, planned_ = false;
  return true;
}

template <class T> Kind Strategy<T>::kind() const {
  const bool found = settings_.kind == Kind::automatic && kind_ == indefinite_kind<T> && factors_.status().definite;
  return found ? Kind::positive_definite : kind_;
}

template <class T> ScalingQuality Strategy<T>::scaling_quality() {
  using enum ScalingQuality;
  if (matching_is_fresh_) return sound;
  if (quality_) return *quality_;
  if (!values_.has_weak_diagonal()) return quality_.emplace(sound);
  const bool saddle_point = !constraints_.is_constraint.empty();
  return quality_.emplace(saddle_point && spread_of_unknowns(pattern_, values_.sizes()) < std::pow(epsilon<T>, -0.25)
                              ? plausible
                              : doubtful);
}

template <class T> std::vector<std::string> Strategy<T>::steps() const {
  std::vector<std::string> steps;
  if (settings_.narrow)
    steps.emplace_back(narrow_ ? "factors in single precision" : "single precision did not suffice");
  if (!constraints_.is_constraint.empty()) steps.emplace_back("constraints ordered after their unknowns");
  if (!matching_.column_scales.empty())
    steps.emplace_back(matching_.partners.empty() ? "maximum-product matching" : "maximum-product matching, in pairs");
  if (whole_front_) steps.push_back(join("pivoting over whole fronts, with threshold ", rules(0).threshold));
  if (shuffled_) steps.emplace_back("a new ordering, against growth");
  if (delayed_ > 0) steps.push_back(join("delayed pivots: ", delayed_));
  if (factors_.status().null > 0) steps.push_back(join("null pivots: ", factors_.status().null));
  return steps;
}

#define INSTANTIATE(T) template class Strategy<T>;
FROND_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace frond
