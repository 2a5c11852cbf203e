// One rank's block of the rows of A and of each vector. A host System does the arithmetic, and this moves the data. Its
// calls are those of Values and of System, but collective. Whole arrays, given or returned, are the first rank's alone.
//
// Blocks named w are cut by position at the same places as the rows are.
#pragma once

#include "misc/comm/mpi/route.hpp"
#include "sparse/numeric/backend.hpp"

namespace frond {

template <class T> class RankSystem final : Ghosts<T> {
 public:
  // `given` partitions the caller's values. The transport must outlive it.
  RankSystem(const Communicator& comm, const Pattern* whole, const Partition& given, int threads);
  RankSystem(const RankSystem&) = delete;
  RankSystem& operator=(const RankSystem&) = delete;
  ~RankSystem() = default;

  const Partition& rows() const { return rows_; }
  const Partition& entries() const { return entries_; }
  Offset block_size(Index columns) const { return (rows_.count() + ghost_rows_) * columns; }
  Offset bytes() const;
  // For the calls that need no other rank's data.
  System<T>& local() { return *local_; }

  ValueFaults read(const T* own_values, Comparison comparison);
  void seed_scales(const double* column_scales, bool any);
  EntrySizes sizes();
  Array<T> pick(Array<Index> entries);

  void set_order(const AssemblyTree* tree, bool symmetric);
  void load(const Equations<T>& equations, T* w);
  void unload(const Equations<T>& equations, const T* w, T* x, bool add);
  // Fills the ghosts' rows of x.
  void residual(const Equations<T>& equations, T* x, T* w);
  Measures measures();
  void store(const T* x, bool conjugated, DenseView<T> solution);
  Coefficients<T> dot(Index columns, const T* u, const T* v);

 private:
  Index ghost_rows() const override { return ghost_rows_; }
  Index ghost_entries() const override { return ghost_entries_; }
  void fill_rows(double* per_row) override;
  void fill_entries(T* values) override;
  void maximum(double* maxima, Index count) override;

  void receive_rows(const Pattern* whole);
  void receive_sources(const Pattern* whole, const Partition& given);
  // Readies the scratch block, and the route from the rows in it to their positions.
  Route<T>& to_positions(const Equations<T>& equations, bool of_equations);

  const Communicator& comm_;
  Partition rows_, entries_, given_, dealt_;
  Pattern pattern_;
  Index ghost_rows_ = 0, ghost_entries_ = 0;
  Route<T> to_sources_, to_ghost_entries_, to_ghost_rows_, to_row_positions_, to_column_positions_;
  Route<double> to_ghost_scales_;
  SymbolicFactorization own_order_;
  AssemblyMap own_lines_;
  Array<T> dealt_values_, sources_, scratch_;
  std::unique_ptr<System<T>> local_;
};

}  // namespace frond
