// The fronts as the kernels see them.
#pragma once

#include "dense/columns.hpp"
#include "dense/pivots.hpp"
#include "misc/scalar.hpp"

namespace frond::gpu {

// A front gathers from its largest children through maps as long as itself. The others are listed row by row, so
// that a front with thousands of small children costs no more than they do.
constexpr int most_gathered = 4;

// Places are counted in scalars, through the device's storage and then on through the host's.
struct Front {
  Offset lower, upper;   // the two column-major panels of dense/threshold_pivoting.hpp
  Offset moved;          // how far the finished panels are moved, to the host
  Offset update;         // the update matrix, from the start of its skew
  Offset scratch;        // for threshold pivoting
  Offset vector;         // the first row of its update vectors in a forward sweep
  Offset update_rows;    // as Plan::update_starts
  Offset child_rows;     // for each gathered child, its row at each local row, or `none`
  Offset listed_starts;  // for each local row, the rows of listed children there; `none` with no such children
  Index first_pivot, pivots, updates;
  Index leading, update_leading;
  Index skew;   // unused rows and columns ahead of the update matrix, which align it as the panel's rows are
  Index taper;  // the update matrix is kept in bands of this many columns, a power of two, each from its diagonal down
  Index gathered;
  Index children[most_gathered];
  bool large;         // its strips overlap, and cuBLAS may make their wide updates
  bool large_update;  // cuBLAS makes its update matrix
  bool preassembled;  // its update matrix is assembled first, instead of gathered in the product

  FROND_HOST_DEVICE Index rows() const { return pivots + updates; }

  // Entry (i, j) of the update matrix lies at update + origin + i + j * leading, for the band that holds column j.
  struct Band {
    Offset origin;
    Index leading;
  };
  FROND_HOST_DEVICE Band band(Index j) const {
    const Offset first = (j + skew) & -taper, length = update_leading - first;
    return {first * update_leading - first * (first - taper) / 2 + (skew - first) * (length + 1), Index(length)};
  }
  Offset update_size() const {
    const Band last = band(updates - 1);
    return updates == 0 ? 0 : last.origin + Offset{updates - 1} * last.leading + update_leading - skew;
  }
};

struct ListedRow {
  Index child, row;
};

// Steps of a front, as threshold pivoting made them in its latest panel.
struct StepRange {
  Index begin, end;
};

// The arguments and results of the current call. They live on the device, so that graphs need no update.
template <class T> struct Call {
  const T* entries = nullptr;
  PivotRules rules;
  T* x = nullptr;
  Index columns = 0;
  bool transposed = false;

  unsigned not_positive = unsigned(none);
  Index null = 0, failed = 0;
  bool indefinite = false;
  unsigned growth = 0;  // the bits of a float, which may be NaN
};

template <class T> struct DeviceFronts {
  Method method;
  Index n;
  Index factored;  // the positions that are pivots
  Call<T>* call;
  Front* fronts;

  Index *update_rows, *parent_rows;  // as in Plan
  Index *line_starts, *line_rows;    // as in Scatter
  Index *child_rows, *listed_starts;
  ListedRow* listed_rows;

  Index *row_order, *column_order;  // as in Pivots; null for Cholesky
  PivotState* states;
  T *diagonal, *subdiagonal;
  StepRange* latest_steps;
  int* library_info;

  T* storage;
  Offset storage_size;
  T* host_storage;  // mapped, so that kernels reach it
  T* steps;         // in the storage: a sweep's values, step by step
  T* vectors;       // in the storage: the fronts' update vectors

  FROND_HOST_DEVICE int sides() const { return method == Method::lu ? 2 : 1; }
  FROND_HOST_DEVICE T* at(Offset place) const {
    return place < storage_size ? storage + place : host_storage + (place - storage_size);
  }
};

// Side 0 is `lower`. For Cholesky, side 1 is the same panel and is read conjugated.
template <class T> FROND_HOST_DEVICE Columns<T> panel_of(const DeviceFronts<T>& data, const Front& front, int side) {
  return {data.at(side ? front.upper : front.lower), front.leading};
}

template <class T> FROND_HOST_DEVICE Columns<T> factor_of(const DeviceFronts<T>& data, const Front& front, int side) {
  return {data.at((side ? front.upper : front.lower) + front.moved), front.leading};
}

// Good for the band that holds column j.
template <class T> FROND_HOST_DEVICE Columns<T> update_of(const DeviceFronts<T>& data, const Front& front, Index j) {
  const Front::Band band = front.band(j);
  return {data.at(front.update) + band.origin, band.leading};
}

}  // namespace frond::gpu
