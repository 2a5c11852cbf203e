#include "sparse/numeric/distributed/rank_factors.hpp"

#include "misc/executor.hpp"
#include "misc/parallel.hpp"

namespace frond {

template <class T>
RankFactors<T>::RankFactors(const Communicator& comm, RankSymbolic symbolic, Method method, int threads, bool on_host)
    : comm_(comm), symbolic_(std::move(symbolic)), tops_(symbolic_, method, comm.rank(), threads, on_host) {}

// An entry has a value, its place in a front, and three indices to get there.
template <class T> Bytes RankFactors<T>::bytes() const {
  const std::size_t entries = symbolic_.assembly_map.sources.size() + symbolic_.entries.size();
  Bytes bytes = tops_.bytes();
  bytes.host +=
      Offset(entries * (sizeof(T) + 4 * sizeof(Index)) + 2 * symbolic_.symbolic.update_rows.size() * sizeof(Index));
  return bytes;
}

template <class T>
void RankFactors<T>::allocate(std::unique_ptr<Factorization<T>> subtrees, std::unique_ptr<TileOperations<T>> workshop,
                              bool direct, const Partition& entries, const Partition& positions) {
  subtrees_ = std::move(subtrees);
  Array<Index> sources = symbolic_.assembly_map.sources;
  sources.insert(sources.end(), symbolic_.entry_sources.begin(), symbolic_.entry_sources.end());
  entries_.resize(sources.size());
  to_entries_ = Route<T>(comm_, entries, sources);

  const std::span<const Index> known = symbolic_.symbolic.tree.row_order;
  const Index own = symbolic_.symbolic.tree.first_pivot.back();
  to_subtrees_ = Route<T>(comm_, positions, known.first(own));
  to_reached_ = Route<T>(comm_, positions, known.subspan(own));
  to_tops_ = Route<T>(comm_, positions, tops_.positions());
  tops_.allocate(comm_, std::move(workshop), direct);
}

// No rank waits for the others' subtrees. So one that has failed goes on with whatever its update matrices hold.
template <class T> FactorStatus RankFactors<T>::factor(const T* entries, const PivotRules& rules) {
  to_entries_.prepare(1), tops_.prepare_to_factor(rules);
  comm_.agree();
  to_entries_.fetch(entries, entries_.data());
  FirstException failure;
  FactorStatus below{.definite = true};
  if (subtrees_) failure.guard([&] { below = subtrees_->factor(entries_.data(), rules); });
  const auto copy_update = [&](Index root, Range rows, Range columns, T* to) {
    const bool is_sound = below.not_positive == none && below.growth < HUGE_VAL;
    if (is_sound) failure.guard([&] { subtrees_->copy_update(root, rows, columns, to); });
    return is_sound && !failure.caught();
  };
  const FactorStatus above =
      tops_.factor(entries_.data() + symbolic_.assembly_map.sources.size(), rules, std::ref(copy_update));
  failure.rethrow();
  if (below.not_positive != none) below.not_positive = symbolic_.symbolic.tree.row_order[below.not_positive];
  return combine(below, above);
}

// The first pivot that is not positive has only sound descendants.
template <class T>
FactorStatus RankFactors<T>::combine(const FactorStatus& of_subtrees, const FactorStatus& of_tops) const {
  FactorStatus whole{.definite = true};
  for (const auto& of_rank : comm_.from_all(std::array{of_subtrees, of_tops}))
    for (const FactorStatus& part : of_rank) {
      if (whole.not_positive == none || (part.not_positive != none && part.not_positive < whole.not_positive))
        whole.not_positive = part.not_positive;
      whole.null += part.null, whole.failed += part.failed;
      whole.growth = std::max(whole.growth, part.growth);
      whole.negative += part.negative;
      whole.definite = whole.definite && part.definite;
      whole.smallest_pivot = std::min(whole.smallest_pivot, part.smallest_pivot);
    }
  return whole;
}

template <class T> Pivots<T> RankFactors<T>::pivots() const {
  const Array<Index>& position = symbolic_.symbolic.tree.row_order;
  const Pivots<T> below = subtrees_ ? subtrees_->pivots() : Pivots<T>();
  Array<NumberedStep<T>> own;
  for (std::size_t s = 0; s < below.states.size(); ++s)
    own.push_back({position[s],
                   {{position[below.rows[s]], position[below.columns[s]]},
                    below.states[s],
                    below.diagonal[s],
                    below.subdiagonal[s]}});
  tops_.add_steps(own);

  const Array<NumberedStep<T>> all = Partition(comm_, std::ssize(own)).gathered(own.data());
  const std::size_t n = all.size();
  Pivots<T> whole{std::vector<Index>(n), std::vector<Index>(n), std::vector<PivotState>(n), std::vector<T>(n),
                  std::vector<T>(n)};
  for (const auto& [s, step] : all) {
    whole.rows[s] = step.order[0], whole.columns[s] = step.order[1], whole.states[s] = step.state;
    whole.diagonal[s] = step.diagonal, whole.subdiagonal[s] = step.subdiagonal;
  }
  return whole;
}

template <class T> void RankFactors<T>::forward(T* x, Index columns, bool transposed) {
  const Offset size = (symbolic_.symbolic.n() + std::ssize(tops_.positions())) * columns;
  T* own = reserve(vectors_, size);
  T *reached = own + Offset{symbolic_.symbolic.tree.first_pivot.back()} * columns,
    *top = own + Offset{symbolic_.symbolic.n()} * columns;
  for (Route<T>* route : {&to_subtrees_, &to_reached_, &to_tops_}) route->prepare(columns);
  tops_.prepare_to_solve(columns);
  std::fill(reached, own + size, T(0));
  comm_.agree();
  to_subtrees_.fetch(x, own);
  if (subtrees_) subtrees_->forward(own, columns, transposed);
  comm_.agree();
  to_reached_.accumulate(reached, x);
  to_tops_.fetch(x, top);
  tops_.forward(top, columns, transposed);
}

template <class T> void RankFactors<T>::backward(T* x, Index columns, bool transposed) {
  T* own = vectors_.data();
  T *reached = own + Offset{symbolic_.symbolic.tree.first_pivot.back()} * columns,
    *top = own + Offset{symbolic_.symbolic.n()} * columns;
  comm_.agree();
  tops_.backward(top, columns, transposed);
  to_tops_.deliver(top, x);
  to_reached_.fetch(x, reached);
  if (subtrees_) subtrees_->backward(own, columns, transposed);
  comm_.agree();
  to_subtrees_.deliver(own, x);
}

#define INSTANTIATE(T) template class RankFactors<T>;
FROND_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace frond
