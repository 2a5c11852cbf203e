// Builds the tiles of one front from the entries of A, from the children on the stack, and from parcels. Deferred
// parcels make the top of the tree left-looking, as in Ng and Peyton, "Block sparse Cholesky algorithms on advanced
// uniprocessor computers", so that its large update matrices are never stored.
#pragma once

#include "sparse/numeric/host/storage.hpp"
#include "sparse/symbolic/assembly_map.hpp"

namespace frond {

template <class F> class Assembly {
 public:
  // The thread is the one that makes the calls.
  Assembly(const FrontStorage<F>& storage, const Kernels<F>& kernels, Index index, int thread)
      : storage_(storage),
        symbolic_(storage.symbolic()),
        layout_(storage.layout()),
        kernels_(kernels),
        index_(index),
        thread_(thread),
        front_(storage.front(index, thread)) {}

  const Front<F>& front() const { return front_; }
  bool forms_update() const { return front_.rows > front_.pivots && layout_.places[index_].fate != Fate::deferred; }

  // A tile's columns are whole blocks of the job's assembly tiles.
  void assemble_panel(Tile tile, const AssemblyMap& assembly_map, const F* entries) const;
  void form_update(Tile tile) const;

  // tile -= L(rows, steps) D M(columns, steps)^T, on each side.
  void subtract_steps(Tile tile, Range steps, bool overwrite) const;

  // Copies out the finished update matrix, if that is its fate.
  void ship() const;

 private:
  void add_children(Tile tile) const;
  void add_parcels(Tile tile) const;
  void locate(Index source, Range rows, Index first_row, Index* landing) const;

  const FrontStorage<F>& storage_;
  const SymbolicFactorization& symbolic_;
  const Layout& layout_;
  const Kernels<F>& kernels_;
  Index index_;
  int thread_;
  Front<F> front_;
};

}  // namespace frond
