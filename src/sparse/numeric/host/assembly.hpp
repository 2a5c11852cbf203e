// Assembles the tiles of one front: from the arrowheads of A, from the update matrices of its children on the stack,
// and from slices of the update matrices of descendants in other units of work.
//
// Implicit slices make the top of the tree left-looking, as in Ng and Peyton, "Block sparse Cholesky algorithms on
// advanced uniprocessor computers", so that its large update matrices are never stored.
#pragma once

#include "sparse/numeric/host/factor_memory.hpp"
#include "sparse/symbolic/assembly_map.hpp"

namespace frond {

template <class F> class FrontAssembler {
 public:
  // The thread is the one that makes the calls.
  FrontAssembler(const FactorMemory<F>& memory, const Kernels<F>& kernels, Index index, int thread)
      : memory_(memory),
        symbolic_(memory.symbolic()),
        layout_(memory.layout()),
        kernels_(kernels),
        index_(index),
        thread_(thread),
        front_(memory.front(index, thread)) {}

  const Front<F>& front() const { return front_; }
  bool forms_update() const { return front_.rows > front_.pivots && storage_of(index_) != UpdateStorage::implicit; }

  // In these two, a tile's columns are whole block columns of the unit's assembly tiles.
  // panel(tile) = the entries of A + the descendants' updates.
  void assemble_panel(Tile tile, const AssemblyMap& assembly_map, const F* entries) const;
  // update(tile) = -L(rows, :) D M(columns, :)^T + the descendants' updates. The panel must be factored.
  void form_update(Tile tile) const;

  // tile -= L(rows, steps) D M(columns, steps)^T on each side, starting from zero if `overwrite`.
  void subtract_steps(Tile tile, Range steps, bool overwrite) const;

  // Copies the finished update matrix from the stack to the main array, if it is stored as slices.
  void store_slices() const;

 private:
  UpdateStorage storage_of(Index front) const { return layout_.placements[front].update_storage; }
  void add_children(Tile tile) const;
  void add_slices(Tile tile) const;
  void find_relative_indices(Index source, Range rows, Index lowest, Index* relative) const;

  const FactorMemory<F>& memory_;
  const SymbolicFactorization& symbolic_;
  const HostLayout& layout_;
  const Kernels<F>& kernels_;
  Index index_;
  int thread_;
  Front<F> front_;
};

}  // namespace frond
