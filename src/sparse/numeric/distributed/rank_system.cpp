#include "sparse/numeric/distributed/rank_system.hpp"

#include <bit>

#include "misc/error.hpp"
#include "misc/lists.hpp"
#include "sparse/matrix/value_passes.hpp"

namespace frond {
namespace {

// Cuts the rows where that evens out their entries, counting a few more for each row's part in the vectors.
Offset own_row_count(const Communicator& comm, const Pattern* whole) {
  constexpr Offset per_row = 8;
  std::vector<Offset> counts(comm.size(), 0);
  for (Index row = 0; whole && row < whole->n; ++row)
    ++counts[(whole->starts[row] + per_row * row) * comm.size() / (whole->entries() + per_row * whole->n)];
  return comm.transpose(counts)[0];
}

// The own part of an array of starts, counted from zero.
Array<Index> scatter_starts(const Communicator& comm, const Partition& lines, const Array<Index>* starts) {
  Array<Index> own;
  deal(comm, own, [&](int rank) {
    return std::span(*starts).subspan(lines.start(rank), lines.start(rank + 1) - lines.start(rank) + 1);
  });
  for (const Index first = own[0]; Index & start : own) start -= first;
  return own;
}

// Numbers items from the first own one, and the others after those. Returns the others, ascending.
Array<Index> localize(Array<Index>& items, const Partition& partition) {
  const auto first = Index(partition.first()), count = Index(partition.count());
  const auto is_own = [=](Index item) { return first <= item && item < first + count; };
  // A bit for each item, with the count of those before each word, numbers them without sorting.
  std::vector<std::uint64_t> bits(partition.total() / 64 + 1, 0);
  for (const Index item : items)
    if (!is_own(item)) bits[item >> 6] |= std::uint64_t{1} << (item & 63);
  Array<Index> ghosts, before(bits.size());
  for (std::size_t word = 0; word < bits.size(); ++word) {
    before[word] = count + Index(ghosts.size());
    for (std::uint64_t left = bits[word]; left != 0; left &= left - 1)
      ghosts.push_back(Index(64 * word + std::countr_zero(left)));
  }
  for (Index& item : items)
    item = is_own(item) ? item - first
                        : before[item >> 6] + std::popcount(bits[item >> 6] & ((std::uint64_t{1} << (item & 63)) - 1));
  return ghosts;
}

template <class T> Route<T>& ready(const Communicator& comm, Route<T>& route, Index width) {
  route.prepare(width);
  comm.agree();
  return route;
}

}  // namespace

template <class T>
RankSystem<T>::RankSystem(const Communicator& comm, const Pattern* whole, const Partition& given, int threads)
    : comm_(comm), rows_(comm, own_row_count(comm, whole)) {
  receive_rows(whole);
  receive_sources(whole, given);
  local_ = make_host_system<T>(pattern_, *this, threads);
}

template <class T> void RankSystem<T>::receive_rows(const Pattern* whole) {
  pattern_.n = Index(rows_.count());
  pattern_.conventions = comm_.from_all(whole ? whole->conventions : Conventions())[0];
  pattern_.starts = scatter_starts(comm_, rows_, whole ? &whole->starts : nullptr);
  entries_ = Partition(comm_, pattern_.entries());
  pattern_.diagonal = rows_.scattered(whole ? whole->diagonal.data() : nullptr);
  pattern_.columns = entries_.scattered(whole ? whole->columns.data() : nullptr);
  Array<Index>& mirror = pattern_.mirrors->entries = entries_.scattered(whole ? whole->mirror().data() : nullptr);
  if (whole) whole->forget_mirrors();
  for (Index& entry : pattern_.diagonal) entry -= Index(entries_.first());

  const Array<Index> rows = localize(pattern_.columns, rows_), entries = localize(mirror, entries_);
  pattern_.mirrors->are_known = true;
  ghost_rows_ = Index(rows.size()), ghost_entries_ = Index(entries.size());
  to_ghost_rows_ = Route<T>(comm_, rows_, rows);
  to_ghost_scales_ = Route<double>(comm_, rows_, rows);
  to_ghost_entries_ = Route<T>(comm_, entries_, entries);
}

// Each own entry reads its values from a list of this rank's, which a route fills. Values that are given unevenly
// are first dealt evenly, so that no rank packs or buffers more than its share.
template <class T> void RankSystem<T>::receive_sources(const Pattern* whole, const Partition& given) {
  const bool has_duplicates = comm_.from_all(Offset{whole && !whole->source_starts.empty()})[0];
  if (has_duplicates) pattern_.source_starts = scatter_starts(comm_, entries_, whole ? &whole->source_starts : nullptr);
  const Partition sources(comm_, has_duplicates ? pattern_.source_starts.back() : entries_.count());
  pattern_.sources = sources.scattered(whole ? whole->sources.data() : nullptr);
  const Offset share = ceil_div(given.total(), comm_.size());
  given_ = dealt_ = given;
  if (given.largest_count() > share + share / 2)
    dealt_ = Partition(comm_, std::clamp<Offset>(given.total() - share * comm_.rank(), 0, share));
  to_sources_ = Route<T>(comm_, dealt_, pattern_.sources);
  pattern_.given_entries = Index(pattern_.sources.size());
  for (Index k = 0; k < pattern_.given_entries; ++k)
    if (pattern_.sources[k] != none) pattern_.sources[k] = k;
}

// An entry is held as given, in a message, in order and scaled, with six indices. A row has a few vectors.
template <class T> Offset RankSystem<T>::bytes() const {
  return entries_.count() * Offset(4 * sizeof(T) + 6 * sizeof(Index)) +
         block_size(1) * Offset(8 * sizeof(T) + 10 * sizeof(double));
}

template <class T> void RankSystem<T>::fill_rows(double* per_row) {
  ready(comm_, to_ghost_scales_, 1).fetch(per_row, per_row + pattern_.n);
}

template <class T> void RankSystem<T>::fill_entries(T* values) {
  ready(comm_, to_ghost_entries_, 1).fetch(values, values + pattern_.entries());
}

template <class T> void RankSystem<T>::maximum(double* maxima, Index count) {
  comm_.agree();
  comm_.maximum(maxima, count);
}

template <class T> ValueFaults RankSystem<T>::read(const T* own_values, Comparison comparison) {
  reserve(sources_, pattern_.given_entries);
  if (dealt_ != given_) {
    given_.recut(own_values, dealt_, reserve(dealt_values_, dealt_.count()));
    own_values = dealt_values_.data();
  }
  ready(comm_, to_sources_, 1).fetch(own_values, sources_.data());
  const ValueFaults own = local_->values().read(sources_.data(), comparison);
  const auto peak = [&](Index entry) { return entry == none ? 0 : index_as_maximum(Index(entries_.first() + entry)); };
  std::array maxima{peak(own.not_finite), peak(own.not_positive), peak(own.not_symmetric), peak(own.not_hermitian)};
  maximum(maxima.data(), Index(maxima.size()));
  return {maximum_as_index(maxima[0]), maximum_as_index(maxima[1]), maximum_as_index(maxima[2]),
          maximum_as_index(maxima[3])};
}

template <class T> void RankSystem<T>::seed_scales(const double* column_scales, bool any) {
  if (!any) return local_->values().seed_scales({});
  Array<double> own(block_size(1));
  rows_.scatter(column_scales, own.data());
  fill_rows(own.data());
  local_->values().seed_scales(own);
}

template <class T> EntrySizes RankSystem<T>::sizes() {
  const EntrySizes own = local_->values().sizes();
  return {entries_.gathered(own.sizes.data()), rows_.gathered(own.row_scales.data()),
          rows_.gathered(own.column_scales.data())};
}

template <class T> Array<T> RankSystem<T>::pick(Array<Index> entries) {
  broadcast_items(comm_, entries);
  Array<Index> own, places;
  for (Index k = 0; k < Index(entries.size()); ++k)
    if (entries_.owner(entries[k]) == comm_.rank())
      own.push_back(Index(entries[k] - entries_.first())), places.push_back(k);
  const Array<T> picked = local_->values().pick(own);
  Array<T> all(entries.size(), T(0));
  for (std::size_t k = 0; k < own.size(); ++k) all[places[k]] = picked[k];
  comm_.agree();
  comm_.sum(all.data(), std::ssize(all), 0);
  return all;
}

// The local system keeps the rows in their order, and packs all their entries as the lines that are rows.
template <class T> void RankSystem<T>::set_order(const AssemblyTree* tree, bool symmetric) {
  to_row_positions_ = Route<T>(comm_, rows_, rows_.scattered(tree ? tree->row_order.data() : nullptr));
  to_column_positions_ = Route<T>(comm_, rows_, rows_.scattered(tree ? tree->column_order.data() : nullptr));
  own_order_ = {};
  own_order_.tree.row_order = own_order_.tree.column_order = identity_permutation(pattern_.n, 1);
  own_lines_.starts.assign(symmetric ? 0 : pattern_.n, 0);
  own_lines_.starts.insert(own_lines_.starts.end(), pattern_.starts.begin(), pattern_.starts.end());
  own_lines_.sources = identity_permutation(pattern_.entries(), 1);
  local_->set_order(own_order_, own_lines_);
}

template <class T> Route<T>& RankSystem<T>::to_positions(const Equations<T>& equations, bool of_equations) {
  reserve(scratch_, rows_.count() * equations.columns);
  const bool by_rows = of_equations == (equations.operation == Operation::plain);
  return by_rows ? to_row_positions_ : to_column_positions_;
}

template <class T> void RankSystem<T>::load(const Equations<T>& equations, T* w) {
  Route<T>& route = to_positions(equations, true);
  local_->load(equations, scratch_.data());
  ready(comm_, route, equations.columns).fetch(scratch_.data(), w);
}

template <class T> void RankSystem<T>::unload(const Equations<T>& equations, const T* w, T* x, bool add) {
  Route<T>& route = to_positions(equations, false);
  ready(comm_, route, equations.columns).deliver(w, scratch_.data());
  local_->unload(equations, scratch_.data(), x, add);
}

template <class T> void RankSystem<T>::residual(const Equations<T>& equations, T* x, T* w) {
  Route<T>& route = to_positions(equations, true);
  ready(comm_, to_ghost_rows_, equations.columns).fetch(x, x + rows_.count() * equations.columns);
  local_->residual(equations, x, scratch_.data());
  if (w) ready(comm_, route, equations.columns).fetch(scratch_.data(), w);
}

template <class T> Measures RankSystem<T>::measures() {
  Measures measures = local_->measures();
  for (double& fault : measures.b_fault) fault = fault > 0 ? fault - double(rows_.first()) : 0;
  maximum(reinterpret_cast<double*>(&measures), sizeof(Measures) / sizeof(double));
  return measures;
}

template <class T> void RankSystem<T>::store(const T* x, bool conjugated, DenseView<T> solution) {
  const DenseView<T> own(reserve(scratch_, rows_.count() * solution.columns), rows_.count(), solution.columns);
  local_->store(x, conjugated, own, nullptr);
  rows_.gather(own.data, solution.data, solution.columns, 0, solution.leading_dimension);
}

template <class T> Coefficients<T> RankSystem<T>::dot(Index columns, const T* u, const T* v) {
  Coefficients<T> dots = local_->dot(columns, u, v);
  comm_.agree();
  comm_.sum(dots.data(), columns, 0);
  return dots;
}

#define INSTANTIATE(T) template class RankSystem<T>;
FROND_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace frond
