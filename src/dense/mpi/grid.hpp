#pragma once

#include "dense/mpi/block_cyclic.hpp"
#include "misc/mpi/transport.hpp"

namespace frond {

// A grid of ranks as one of them sees it, with its BLACS context. Making one is collective over those ranks.
class Grid {
 public:
  Grid(const Transport& transport, GridShape shape);
  Grid(const Grid&) = delete;
  Grid& operator=(const Grid&) = delete;
  ~Grid();

  const Transport& all() const { return all_; }
  // Of this rank. Its members are numbered by their columns, and by their rows.
  const Transport& row() const { return row_; }
  const Transport& column() const { return column_; }
  int context() const { return context_; }

 private:
  Transport all_, row_, column_;
  int context_;
};

// While it lives, BLAS starts no threads. Those of a second pool would spin on the cores that OpenMP's need.
class SerialBlas {
 public:
  SerialBlas();
  SerialBlas(const SerialBlas&) = delete;
  SerialBlas& operator=(const SerialBlas&) = delete;
  ~SerialBlas();

 private:
  int of_openmp_, of_openblas_;
};

}  // namespace frond
