// One rank's factors: subtrees in a back end of its own, and its part of the fronts above them. Its calls are those of
// a Factorization, but collective, and on arrays that are partitioned among the ranks.
#pragma once

#include "sparse/numeric/distributed/top_fronts.hpp"

namespace frond {

template <class T> class RankFactors final : public Factorization<T> {
 public:
  // Plans, and allocates little. The transport must outlive it.
  RankFactors(const Communicator& comm, RankSymbolic symbolic, Method method, int threads, bool on_host);
  RankFactors(const RankFactors&) = delete;
  RankFactors& operator=(const RankFactors&) = delete;

  const RankSymbolic& symbolic() const { return symbolic_; }
  // Without the subtrees' factors.
  Bytes bytes() const;
  bool is_on_host() const { return tops_.is_on_host(); }
  // The subtrees take pointers to host memory, and are null if the rank has none. The rest is as in TopFronts.
  void allocate(std::unique_ptr<Factorization<T>> subtrees, std::unique_ptr<TileOperations<T>> workshop, bool direct,
                const Partition& entries, const Partition& positions);

  // Takes the scaled entries in the pattern's order. Every rank gets the status of the whole.
  FactorStatus factor(const T* entries, const PivotRules& rules);
  // Empty but on the first rank.
  Pivots<T> pivots() const;

  void forward(T* x, Index columns, bool transposed);
  void backward(T* x, Index columns, bool transposed);

  void copy_update(Index /*root*/, Range /*rows*/, Range /*columns*/, T* /*to*/) const override {}

 private:
  FactorStatus combine(const FactorStatus& of_subtrees, const FactorStatus& of_tops) const;

  const Communicator& comm_;
  RankSymbolic symbolic_;
  TopFronts<T> tops_;
  std::unique_ptr<Factorization<T>> subtrees_;
  // The vectors have the rows of the subtrees' plan, then those of the top fronts.
  Route<T> to_entries_, to_subtrees_, to_reached_, to_tops_;
  Array<T> entries_, vectors_;
};

}  // namespace frond
