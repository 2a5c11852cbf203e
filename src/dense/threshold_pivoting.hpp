// Left-looking elimination with threshold pivoting, for LDL^T, LDL^H and LU, on the host and on the device.
// The 2x2 pivots follow Duff and Reid, "The multifrontal solution of indefinite sparse symmetric linear equations".
#pragma once

#include "dense/pivots.hpp"
#include "misc/scalar.hpp"

namespace frond {

// The pivot columns of a front, or one diagonal block, as two column-major rows-by-pivots trapezoids. Every update has
// the form lower -= lower * upper^T and, for LU, upper -= upper * lower^T. Nothing above the diagonals is touched.
template <class T> struct Panel {
  T* lower;  // A from the diagonal down, then the unit L
  T* upper;  // LU: A^T below the diagonal, then U^T. Otherwise it receives L D, conjugated if Hermitian.
  Offset leading;
  Index rows;
  Index pivots;

  // One for each pivot, as in Pivots. The orders are exchanged along with the rows and the columns.
  Index* row_order;
  Index* column_order;
  PivotState* states;
  T* diagonal;
  T* subdiagonal;

  T* workspace;  // 2 * rows
};

template <class R> struct Largest {
  R size = 0;
  Index index = none;
};

// The threads that share a panel. On the device they are a block; `largest` breaks ties towards the lowest index.
struct SerialTeam {
  static constexpr Index rank() { return 0; }
  static constexpr Index size() { return 1; }
  void synchronize() const {}
  template <class R> Largest<R> largest(Largest<R> own) const { return own; }
};

// The inverse of the pivot [[a, mirror(b)], [b, c]], where the mirror conjugates if it is Hermitian.
template <class T> struct PairInverse {
  T first, below, above, second;

  FROND_HOST_DEVICE PairInverse(T a, T b, T c, bool hermitian) {
    // Scaled by b, so that the determinant stays in range.
    const Real<T> scale = 1 / rough_magnitude(b);
    a = a * scale, b = b * scale, c = c * scale;
    const T mirrored = conjugate_if(hermitian, b), factor = T(scale) / (a * c - b * mirrored);
    first = c * factor, below = -b * factor, above = -mirrored * factor, second = a * factor;
  }
};

template <class Team, class T> class ThresholdElimination {
 public:
  FROND_HOST_DEVICE ThresholdElimination(Team team, Method method, const Panel<T>& panel, const PivotRules& rules)
      : team_(team),
        panel_(panel),
        symmetric_(method != Method::lu),
        hermitian_(is_hermitian(method)),
        // Rough magnitudes need the lower bound for a dense block always to have a pivot.
        threshold_(R(is_complex<T> && rules.threshold > 0.25 ? 0.25 : rules.threshold)),
        tiny_(R(rules.tiny)),
        replacement_(R(rules.replacement)),
        first_(panel.workspace),
        second_(panel.workspace + panel.rows) {}

  // Makes the steps from `begin` up to `end`, choosing among all the pivots left, and returns the step reached: one
  // more if a pair ends there, or all if the rest were dropped. On entry the columns from `begin` on hold the updates
  // of the earlier steps; the caller then applies the new steps to the columns that remain.
  FROND_HOST_DEVICE Index run(Index begin, Index end) {
    begin_ = step_ = begin;
    // Candidates are tried in a cycle, so that one that failed waits until the others have had their turn.
    for (Index candidate = begin, refused = 0; step_ < end; ++candidate) {
      if (candidate < step_ || candidate == panel_.pivots) candidate = step_;
      refused = (symmetric_ ? try_symmetric(candidate) : try_unsymmetric(candidate)) ? 0 : refused + 1;
      if (refused > 0 && refused == panel_.pivots - step_) drop_remaining();
    }
    return step_;
  }

 private:
  using R = Real<T>;

  // The largest entries of a column: among the pivot rows, and among all.
  struct Extremes {
    Largest<R> eligible;
    R overall;
  };

  FROND_HOST_DEVICE bool try_symmetric(Index c) {
    update_column(c, first_);
    const Extremes column = extremes(first_, c, c);
    if (passes(first_[c], column.overall)) return take_single(c, first_), true;
    if (column.overall <= tiny_) {
      exchange_symmetric(step_, c);
      return drop(PivotState::null), true;
    }
    if (column.eligible.size <= tiny_) return false;

    const Index r = column.eligible.index;
    update_column(r, second_);
    const R rest_of_c = extremes(first_, c, r).overall, rest_of_r = extremes(second_, c, r).overall;
    if (pair_passes(first_[c], first_[r], second_[r], rest_of_c, rest_of_r)) return take_pair(c, r), true;
    if (passes(second_[r], std::fmax(rest_of_r, column.eligible.size))) return take_single(r, second_), true;
    return false;
  }

  FROND_HOST_DEVICE bool try_unsymmetric(Index c) {
    update_column(c, first_);
    const Extremes column = extremes(first_, none, none);
    const Index r = passes(first_[c], column.overall) ? c : column.eligible.index;
    if (r == none || !passes(first_[r], column.overall)) return false;

    exchange_lines(step_, c, true);
    exchange_lines(step_, r, false);
    exchange_entries(first_, step_, r);
    update_row(step_, second_);
    const T pivot = first_[step_], inverse = T(1) / pivot;
    for_each(step_ + 1, panel_.rows, [&](Index i) {
      lower(i, step_) = first_[i] * inverse;
      upper(i, step_) = second_[i];
    });
    finish_step(PivotState::single, pivot);
    return true;
  }

  FROND_HOST_DEVICE bool passes(T pivot, R rest) const {
    const R size = size_of(pivot);
    return size > tiny_ && size >= threshold_ * rest;
  }

  // The determinant must not cancel, and |D^-1| times the rest of the two columns must stay under 1 / threshold.
  FROND_HOST_DEVICE bool pair_passes(T a, T b, T c, R rest_of_first, R rest_of_second) const {
    const R scale = 1 / size_of(b);
    const T along = a * scale * (c * scale), across = b * scale * conjugate_if(hermitian_, b * scale);
    if (!(2 * size_of(along - across) >= std::fmax(size_of(along), size_of(across)))) return false;
    const PairInverse<T> inverse(a, b, c, hermitian_);
    const R first = size_of(inverse.first), off = size_of(inverse.below), second = size_of(inverse.second);
    return tiny_ * std::fmax(first, second) < 1 && threshold_ * (first * rest_of_first + off * rest_of_second) <= 1 &&
           threshold_ * (off * rest_of_first + second * rest_of_second) <= 1;
  }

  FROND_HOST_DEVICE void take_single(Index c, T* column) {
    exchange_symmetric(step_, c);
    exchange_entries(column, step_, c);
    const T pivot = on_diagonal(column[step_]), inverse = T(1) / pivot;
    for_each(step_ + 1, panel_.rows, [&](Index i) {
      lower(i, step_) = column[i] * inverse;
      upper(i, step_) = mirror(column[i]);
    });
    finish_step(PivotState::single, pivot);
  }

  FROND_HOST_DEVICE void take_pair(Index c, Index r) {
    const Index s = step_;
    exchange_symmetric(s, c), exchange_entries(first_, s, c), exchange_entries(second_, s, c);
    if (r == s) r = c;
    exchange_symmetric(s + 1, r), exchange_entries(first_, s + 1, r), exchange_entries(second_, s + 1, r);
    const T a = on_diagonal(first_[s]), b = first_[s + 1], d = on_diagonal(second_[s + 1]);
    const PairInverse<T> inverse(a, b, d, hermitian_);
    for_each(s + 2, panel_.rows, [&](Index i) {
      lower(i, s) = first_[i] * inverse.first + second_[i] * inverse.below;
      lower(i, s + 1) = first_[i] * inverse.above + second_[i] * inverse.second;
      upper(i, s) = mirror(first_[i]);
      upper(i, s + 1) = mirror(second_[i]);
    });
    if (team_.rank() == 0) lower(s + 1, s) = T(0), upper(s + 1, s) = mirror(b);
    finish_step(PivotState::pair_first, a, b);
    finish_step(PivotState::pair_second, d);
  }

  FROND_HOST_DEVICE void drop_remaining() {
    // All are judged before any is dropped. In a dense block only tiny entries are left without a pivot.
    for (Index c = step_; c < panel_.pivots; ++c) {
      bool null = panel_.rows == panel_.pivots;
      if (!null && !symmetric_) {
        update_column(c, first_), update_row(c, second_);
        null = extremes(first_, none, none).overall <= tiny_ && extremes(second_, none, none).overall <= tiny_;
      }
      if (team_.rank() == 0) panel_.states[c] = null ? PivotState::null : PivotState::failed;
    }
    team_.synchronize();
    while (step_ < panel_.pivots) drop(panel_.states[step_]);
  }

  FROND_HOST_DEVICE void drop(PivotState state) {
    team_.synchronize();
    for_each(step_ + 1, panel_.rows, [&](Index i) { lower(i, step_) = upper(i, step_) = T(0); });
    const bool is_replaced = state == PivotState::null && replacement_ > 0;
    finish_step(is_replaced ? PivotState::single : state, T(is_replaced ? replacement_ : R(0)));
  }

  FROND_HOST_DEVICE void finish_step(PivotState state, T pivot, T below = T(0)) {
    if (team_.rank() == 0) {
      panel_.states[step_] = state;
      panel_.diagonal[step_] = upper(step_, step_) = pivot;
      panel_.subdiagonal[step_] = below;
      lower(step_, step_) = T(1);
    }
    ++step_;
    team_.synchronize();
  }

  FROND_HOST_DEVICE void update_column(Index c, T* line) const {
    team_.synchronize();
    for_each(step_, panel_.rows, [&](Index i) { line[i] = symmetric_ && i < c ? mirror(lower(c, i)) : entry(i, c); });
    subtract_steps(panel_.lower, panel_.upper + c, line);
    team_.synchronize();
  }

  FROND_HOST_DEVICE void update_row(Index r, T* line) const {
    team_.synchronize();
    for_each(step_, panel_.rows, [&](Index j) { line[j] = entry(r, j); });
    subtract_steps(panel_.upper, panel_.lower + r, line);
    team_.synchronize();
  }

  // line -= columns(:, begin:step) * weights(begin:step). It holds no barrier, since a compiler may move a restricted
  // store past one.
  FROND_HOST_DEVICE void subtract_steps(const T* columns, const T* weights, T* __restrict__ line) const {
    const Offset ld = panel_.leading;
    Index l = begin_;
    for (; l + 4 <= step_; l += 4) {
      const T *x = columns + l * ld, *w = weights + l * ld;
      const T w0 = w[0], w1 = w[ld], w2 = w[2 * ld], w3 = w[3 * ld];
      for_each(step_, panel_.rows,
               [&](Index i) { line[i] -= x[i] * w0 + x[i + ld] * w1 + (x[i + 2 * ld] * w2 + x[i + 3 * ld] * w3); });
    }
    for (; l < step_; ++l) {
      const T *x = columns + l * ld, w = weights[l * ld];
      for_each(step_, panel_.rows, [&](Index i) { line[i] -= x[i] * w; });
    }
  }

  FROND_HOST_DEVICE Extremes extremes(const T* line, Index skip, Index skip_too) const {
    Largest<R> eligible, below;
    for_each(step_, panel_.pivots, [&](Index i) {
      if (const R size = size_of(line[i]); size > eligible.size && i != skip && i != skip_too) eligible = {size, i};
    });
    for_each(panel_.pivots, panel_.rows, [&](Index i) {
      if (const R size = size_of(line[i]); size > below.size) below.size = size;
    });
    eligible = team_.largest(eligible);
    if (panel_.rows > panel_.pivots) below = team_.largest(below);
    return {eligible, std::fmax(eligible.size, below.size)};
  }

  // Exchanges rows and columns a <= b.
  FROND_HOST_DEVICE void exchange_symmetric(Index a, Index b) const {
    if (a == b) return;
    team_.synchronize();
    for_each(0, a, [&](Index j) { exchange(lower(a, j), lower(b, j)); });
    for_each(begin_, step_, [&](Index j) { exchange(upper(a, j), upper(b, j)); });
    for_each(a + 1, b, [&](Index i) {
      const T moved = mirror(lower(i, a));
      lower(i, a) = mirror(lower(b, i)), lower(b, i) = moved;
    });
    for_each(b + 1, panel_.rows, [&](Index i) { exchange(lower(i, a), lower(i, b)); });
    if (team_.rank() == 0) {
      exchange(lower(a, a), lower(b, b));
      lower(b, a) = mirror(lower(b, a));
      exchange(panel_.row_order[a], panel_.row_order[b]);
      exchange(panel_.column_order[a], panel_.column_order[b]);
    }
    team_.synchronize();
  }

  // Exchanges two rows, or two columns, of an LU factorization.
  FROND_HOST_DEVICE void exchange_lines(Index a, Index b, bool columns) const {
    if (a == b) return;
    team_.synchronize();
    for_each(0, panel_.rows,
             [&](Index t) { columns ? exchange(entry(t, a), entry(t, b)) : exchange(entry(a, t), entry(b, t)); });
    Index* order = columns ? panel_.column_order : panel_.row_order;
    if (team_.rank() == 0) exchange(order[a], order[b]);
    team_.synchronize();
  }

  FROND_HOST_DEVICE void exchange_entries(T* line, Index a, Index b) const {
    if (a == b) return;
    if (team_.rank() == 0) exchange(line[a], line[b]);
    team_.synchronize();
  }

  template <class Body> FROND_HOST_DEVICE void for_each(Index begin, Index end, Body body) const {
    for (Index i = begin + team_.rank(); i < end; i += team_.size()) body(i);
  }
  template <class V> FROND_HOST_DEVICE static void exchange(V& a, V& b) {
    const V kept = a;
    a = b, b = kept;
  }
  // NaN counts as huge, so that it is never taken for a null pivot.
  FROND_HOST_DEVICE static R size_of(T x) {
    const R size = rough_magnitude(x);
    return size < std::numeric_limits<R>::max() ? size : std::numeric_limits<R>::max();
  }
  FROND_HOST_DEVICE T& lower(Index i, Index j) const { return panel_.lower[i + j * panel_.leading]; }
  FROND_HOST_DEVICE T& upper(Index i, Index j) const { return panel_.upper[i + j * panel_.leading]; }
  FROND_HOST_DEVICE T& entry(Index i, Index j) const { return i >= j ? lower(i, j) : upper(j, i); }
  FROND_HOST_DEVICE T mirror(T x) const { return conjugate_if(hermitian_, x); }
  FROND_HOST_DEVICE T on_diagonal(T x) const { return hermitian_ ? T(real_part(x)) : x; }

  Team team_;
  Panel<T> panel_;
  bool symmetric_, hermitian_;
  R threshold_, tiny_, replacement_;
  T *first_, *second_;
  Index begin_ = 0, step_ = 0;
};

}  // namespace frond
