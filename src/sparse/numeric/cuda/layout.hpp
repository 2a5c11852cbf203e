// Where everything lies in memory.
#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "misc/cuda/arena.hpp"
#include "sparse/numeric/cuda/placement.hpp"
#include "sparse/numeric/cuda/tuning.hpp"
#include "sparse/symbolic/split.hpp"

namespace frond::gpu {

// The fronts at one depth of the tree, by descending pivot count.
using Level = std::vector<Index>;

struct LayoutRequest {
  Method method;
  int scalar_bytes;
  int threads = 1;
  Offset device_bytes = std::numeric_limits<Offset>::max();  // a limit
  Tuning sizes = {};
  bool may_cut_fronts = true;  // into bands or, under a limit, into chains
};

// Fronts are numbered stage by stage, and within a stage by descending pivot count. Under a limit that the factors
// and their workspace would pass, the stages are small, and what does not fit goes to the host. A limit that is too
// small even then shows in device_bytes(). Makes no CUDA call. The plan and the scatter must outlive it.
class Layout : public LayoutRequest {
 public:
  Layout(const SymbolicFactorization& symbolic, const AssemblyMap& assembly_map, const LayoutRequest& request);

  bool cuts_fronts() const;
  Layout allowing_cuts(bool allowed) const;

  const SymbolicFactorization& symbolic() const { return split_ ? split_->symbolic : *symbolic_; }
  const AssemblyMap& scatter() const { return split_ ? split_->assembly_map : *assembly_map_; }
  // The front that holds the update matrix of one in the plan as given.
  const Front& front_for(Index given) const { return fronts[renumbered_[split_ ? split_->last_piece[given] : given]]; }

  template <class T> DeviceFronts<T> take_arrays(Arena& arena) const;
  Offset needed_device_bytes() const { return other_bytes() + placement.storage * scalar_bytes; }
  Offset needed_host_bytes() const { return placement.host_storage * scalar_bytes; }

  // As DeviceFronts::awaited.
  Offset awaited_size() const { return Offset{symbolic().n()} * 2 + std::ssize(symbolic().update_rows); }
  Offset sweep_size() const;

  bool uses_libraries = false;
  std::vector<Stage> stages;
  std::vector<Level> levels;  // from the roots down
  Placement placement;
  Array<Front> fronts;
  std::vector<Index> listed_starts;
  std::vector<ListedRow> listed_rows;

 private:
  void arrange(const StageLimits& limits);
  void shape_fronts(Stage& stage, std::span<Index> members, bool limited);
  void link_children(Index f, Front& front) const;
  void list_children(Index f, Front& front);
  void form_levels();
  void settle();
  Offset other_bytes() const;

  const SymbolicFactorization* symbolic_;
  const AssemblyMap* assembly_map_;
  std::optional<SplitFronts> split_;
  Array<Index> renumbered_;  // of each front of plan()
  Offset child_rows_ = 0, vector_rows_ = 0;
  bool has_large_fronts_ = false;
};

}  // namespace frond::gpu
