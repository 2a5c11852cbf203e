// The fronts as the kernels see them.
#pragma once

#include "dense/columns.hpp"
#include "dense/pivots.hpp"
#include "misc/scalar.hpp"

namespace frond::gpu {

FROND_HOST_DEVICE constexpr bool has_diagonal_factor(Method method) {
  return method == Method::ldlt || method == Method::ldlh;
}

// A front gathers from its largest children through maps as long as itself. The others are listed row by row, so
// that a front with thousands of small children costs no more than they do.
constexpr int most_gathered = 4;

// Some columns of a lower trapezoid, after bands that are each `width` wide and `width` shorter than the one before.
// Entry (i, j) lies at origin + i + j * leading.
struct Band {
  Offset origin;
  Index leading;

  FROND_HOST_DEVICE Band(Offset first, Index width, Index longest, Index skew)
      : origin(first * longest - first * (first - width) / 2 + (skew - first) * (longest - first + 1)),
        leading(Index(longest - first)) {}
  Offset end(Index rows, Index columns) const { return origin + Offset{columns - 1} * leading + rows; }
};

// Places are counted in scalars, through the device's storage and then on through the host's.
struct Front {
  Offset lower, upper;   // the two column-major panels of dense/threshold_pivoting.hpp
  Offset moved;          // how far the finished panels are moved, to the host
  Offset update;         // the update matrix, from the start of its skew
  Offset scratch;        // for threshold pivoting
  Offset vector;         // the first row of its update vectors in a forward sweep of several columns
  Offset update_rows;    // as SymbolicFactorization::update_starts
  Offset child_rows;     // for each gathered child, its row at each local row, or `none`
  Offset listed_starts;  // for each local row, the rows of listed children there; `none` with no such children
  Index first_pivot, pivots, updates;
  Index leading, update_leading;
  // Columns are kept in bands this wide, a power of two, each from its diagonal down.
  Index panel_taper, update_taper;
  Index last_band;  // the first column of the panels' last one, which may be wider
  Index children[most_gathered];
  std::uint8_t gathered;
  std::uint8_t skew;  // unused rows and columns ahead of the update matrix, which align it as the panel's rows are
  bool large;         // its strips overlap, and cuBLAS may make their wide updates
  bool large_update;  // cuBLAS makes its update matrix
  bool preassembled;  // its update matrix is assembled first, instead of gathered in the product

  FROND_HOST_DEVICE Index rows() const { return pivots + updates; }

  // The columns of the panels' band that holds column j.
  FROND_HOST_DEVICE Index band_begin(Index j) const { return j < last_band ? j & -panel_taper : last_band; }
  FROND_HOST_DEVICE Index band_end(Index j) const { return j < last_band ? band_begin(j) + panel_taper : pivots; }

  FROND_HOST_DEVICE Band panel_band(Index j) const { return {band_begin(j), panel_taper, leading, 0}; }
  FROND_HOST_DEVICE Band update_band(Index j) const {
    return {(j + skew) & -update_taper, update_taper, update_leading, skew};
  }
  Offset panel_size() const { return panel_band(pivots).end(leading, pivots); }
  Offset update_size() const { return updates == 0 ? 0 : update_band(updates - 1).end(update_leading - skew, updates); }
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
  unsigned tickets = 0, small_tickets = 0;  // the thread blocks that the kernels of a sweep of one column have started

  unsigned not_positive = unsigned(none);
  Index null = 0, failed = 0, negative = 0;
  bool indefinite = false;
  unsigned growth = 0;  // the bits of a float, which may be NaN
  float smallest_pivot = ordinary_pivot;
};

template <class T> struct DeviceFronts {
  Method method;
  Index n;
  Index factored;  // the positions that are pivots
  Call<T>* call;
  Front* fronts;

  Index *update_rows, *relative_indices;  // as in SymbolicFactorization
  Index *line_starts, *line_rows;         // as in AssemblyMap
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
  T* vectors;       // in the storage: the fronts' update vectors, for several columns
  Offset awaited;   // for one column: the size of the steps, the remainders and the update vectors, which adjoin

  FROND_HOST_DEVICE T* remainders() const { return steps + n; }
  FROND_HOST_DEVICE T* update_vector(const Front& front) const { return remainders() + n + front.update_rows; }
  FROND_HOST_DEVICE int sides() const { return method == Method::lu ? 2 : 1; }
  FROND_HOST_DEVICE T* at(Offset place) const {
    return place < storage_size ? storage + place : host_storage + (place - storage_size);
  }
};

// These are good for the band that holds column j. Side 0 is `lower`. For Cholesky, side 1 is the same panel and is
// read conjugated.
template <class T>
FROND_HOST_DEVICE Columns<T> panel_of(const DeviceFronts<T>& data, const Front& front, int side, Index j,
                                      Offset moved = 0) {
  T* const start = data.at((side ? front.upper : front.lower) + moved);
  if (front.last_band == 0) return {start, front.leading};
  const Band band = front.panel_band(j);
  return {start + band.origin, band.leading};
}

template <class T>
FROND_HOST_DEVICE Columns<T> factor_of(const DeviceFronts<T>& data, const Front& front, int side, Index j) {
  return panel_of(data, front, side, j, front.moved);
}

template <class T> FROND_HOST_DEVICE Columns<T> update_of(const DeviceFronts<T>& data, const Front& front, Index j) {
  const Band band = front.update_band(j);
  return {data.at(front.update) + band.origin, band.leading};
}

}  // namespace frond::gpu
