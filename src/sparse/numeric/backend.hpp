#pragma once

#include <frond/report.hpp>

#include "dense/tile_operations.hpp"
#include "misc/monitor.hpp"
#include "sparse/matrix/ghosts.hpp"
#include "sparse/numeric/system.hpp"

namespace frond {

// The plan and the scatter must outlive the factorization.
struct FactorSpec {
  const SymbolicFactorization& symbolic;
  const AssemblyMap& assembly_map;
  Method method;
  bool low_precision;             // in single precision, for a matrix in double
  Offset shared_index_bytes = 0;  // of the host's index arrays that the system reads, and so copies to a device
  bool on_host_arrays = false;    // it takes pointers to host memory, wherever it works
  const Monitor* monitor = nullptr;
  bool whole_front = false;  // as the first PivotRules are expected to say

  template <class T> int scalar_bytes() const { return sizeof(T) / (low_precision ? 2 : 1); }
};

// Where one solver keeps its matrix and its factors, and works on them.
template <class T> class Backend {
 public:
  virtual ~Backend() = default;

  virtual Device device() const = 0;
  // Everything that a back end makes is used and destroyed, and the back end itself is destroyed, while the calling
  // thread holds the result. Throws if the device has shut down.
  virtual std::shared_ptr<void> enter() const = 0;

  virtual std::unique_ptr<System<T>> make_system(const Pattern& pattern) = 0;
  // Of the one last described.
  virtual std::unique_ptr<Factorization<T>> make_factorization(const FactorSpec& spec) = 0;
  // Otherwise the scatter may go once the factorization is made.
  virtual bool reads_scatter_later() const { return true; }
  // For fronts that ranks share. Its work is ordered with that of the factorizations.
  virtual std::unique_ptr<TileOperations<T>> make_tile_operations() = 0;

  // Fills in the device and adds the memory of a factorization, and of a system of the given size.
  virtual void describe(const FactorSpec& spec, Offset system_bytes, Report& report) = 0;
  // Whether it has room for what the report says.
  virtual bool can_hold(const Report& report) const = 0;
};

template <class T> std::unique_ptr<Backend<T>> make_host_backend(int threads);
// For a block of rows. The blocks named x that a residual reads go on with the ghosts' rows.
template <class T> std::unique_ptr<System<T>> make_host_system(const Pattern& rows, Ghosts<T>& ghosts, int threads);

}  // namespace frond
