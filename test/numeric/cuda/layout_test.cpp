// Tests where the GPU back end places its fronts in memory. They need no GPU.
#include "sparse/numeric/cuda/device_layout.hpp"

#include <gtest/gtest.h>

#include <map>

#include "numeric/cuda/analyzed_problem.hpp"

namespace frond::test {
namespace {

// The intervals in use, none of which may overlap another or span the two memories.
class Occupied {
 public:
  explicit Occupied(const gpu::Placement& placement) : placement_(placement) {}

  void take(Offset start, Offset size) {
    if (size == 0) return;
    ASSERT_EQ(start % 2, 0) << "kernels move aligned pairs";
    const Offset limit = placement_.storage + (start < placement_.storage ? 0 : placement_.host_storage);
    ASSERT_TRUE(0 <= start && start + size <= limit) << start << " + " << size;
    const auto next = ends_.lower_bound(start);
    ASSERT_TRUE(next == ends_.end() || start + size <= next->first) << start;
    ASSERT_TRUE(next == ends_.begin() || std::prev(next)->second <= start) << start;
    ends_[start] = start + size;
  }
  void release(Offset start, Offset size) {
    if (size > 0) ends_.erase(start);
  }

 private:
  gpu::Placement placement_;
  std::map<Offset, Offset> ends_;
};

// Follows the memory in use through a factorization, and into a triangular solve.
void check_lifetimes(const gpu::DeviceLayout& layout) {
  Occupied memory(layout.placement);
  const auto of_stage = [&](const gpu::Stage& stage) {
    return std::span(layout.fronts).subspan(stage.first, stage.last - stage.first);
  };
  for (Index s = 0; s < Index(layout.stages.size()); ++s) {
    const gpu::Stage& stage = layout.stages[s];
    const auto release_children = [&] {
      for (const gpu::Stage& child : layout.stages)
        if (child.parent == s)
          for (const gpu::FrontDescriptor& front : of_stage(child)) memory.release(front.update, front.update_size());
    };
    memory.take(stage.factors.start, stage.factors.size);
    for (const gpu::FrontDescriptor& front : of_stage(stage)) memory.take(front.update, front.update_size());
    // With no update matrix to make, the children are done with before the temporaries are used.
    if (stage.updates.size == 0) release_children();
    memory.take(stage.temporaries.start, stage.temporaries.size);
    memory.release(stage.temporaries.start, stage.temporaries.size);
    if (stage.updates.size > 0) release_children();
    if (stage.moved == 0) continue;
    memory.release(stage.factors.start, stage.factors.size);
    memory.take(stage.factors.start + stage.moved, stage.factors.size);
  }
  memory.take(layout.placement.steps, layout.solve_workspace());
}

TEST(Layout, NothingOverlapsUnderAnyLimit) {
  for (unsigned seed = 0; seed < 6; ++seed) {
    for (const Method method : {Method::cholesky, Method::ldlt, Method::lu}) {
      Shape shape = random_shape(30, 20 + 40 * Index(seed), seed);
      shape.unfactored = seed % 2 ? 50 : 0;
      AnalyzedProblem analyzed(shape, method);
      if (seed % 3 > 0) analyzed.tuning.split_gigaflops = 0;
      const Offset all = analyzed.unlimited().needed_device_bytes();
      for (const double share : {1.0, 0.9, 0.6, 0.3, 0.0}) {
        SCOPED_TRACE(testing::Message() << "seed " << seed << ", method " << int(method) << ", share " << share);
        for (const bool may_cut_fronts : {true, false})
          check_lifetimes(analyzed.within(Offset(share * double(all)), may_cut_fronts));
      }
    }
  }
}

// Each front of a full binary tree has half as many pivots as its parent, and is joined to all its ancestors' rows.
Index add_subtree(Shape& shape, Index pivots, Index least) {
  const auto children = pivots > least
                            ? std::vector{add_subtree(shape, pivots / 2, least), add_subtree(shape, pivots / 2, least)}
                            : std::vector<Index>();
  for (const Index child : children) shape.fronts[child].parent = Index(shape.fronts.size());
  shape.fronts.push_back({pivots, none});
  return Index(shape.fronts.size()) - 1;
}

TEST(Layout, BandsAndSubtreesInSequenceSaveMemory) {
  Shape shape;
  add_subtree(shape, 2400, 300);
  for (const Method method : {Method::cholesky, Method::ldlt, Method::lu}) {
    AnalyzedProblem analyzed(shape, method);
    analyzed.tuning.panel_band = 512;
    const gpu::DeviceLayout banded = analyzed.unlimited();
    const gpu::DeviceLayout whole = analyzed.unlimited(false);
    analyzed.tuning.split_gigaflops = 0;
    const gpu::DeviceLayout split = analyzed.unlimited();
    for (const gpu::DeviceLayout* layout : {&whole, &banded, &split}) check_lifetimes(*layout);
    EXPECT_TRUE(banded.cuts_fronts() && !whole.cuts_fronts());
    EXPECT_LT(banded.placement.steps, whole.placement.steps - Offset{2400} * 2400 / 3);
    EXPECT_LT(split.placement.storage, banded.placement.storage * 0.95);
    EXPECT_EQ(split.levels.size(), banded.stages.size());
  }
}

// The solve of one column needs the most room where a long chain carries many unfactored rows.
TEST(Layout, StaysAlignedWhateverTheSolvesNeed) {
  for (const Index unfactored : {300, 301, 302}) {
    Shape chain{{}, unfactored, 20};
    for (Index front = 0; front < 401; ++front) chain.fronts.push_back({1, front < 400 ? front + 1 : none});
    const AnalyzedProblem analyzed(chain, Method::cholesky);
    const gpu::DeviceLayout layout = analyzed.unlimited();
    EXPECT_LT(layout.solve_workspace(), layout.awaited_size() + 128);
    check_lifetimes(layout);
    check_lifetimes(analyzed.within(0));
  }
}

// One root's update matrix must outlast a later tree whose root makes none.
TEST(Layout, PlacesAnyForestOfStages) {
  std::vector<gpu::FrontDescriptor> fronts(3, {.update_band_width = 32});
  std::vector<gpu::Stage> stages{{0, 1}, {1, 2, 2, 1}, {2, 3}};
  for (const Index f : {0, 1}) {
    fronts[f].updates = fronts[f].update_leading = 32;
    stages[f].updates.size = fronts[f].update_size();
  }
  Occupied memory(gpu::place_on_device(stages, fronts, 0, 16));
  for (const Index f : {0, 1}) memory.take(stages[f].updates.start + fronts[f].update, fronts[f].update_size());
}

TEST(Layout, KeepsToALimitBelowItsLargestFront) {
  const AnalyzedProblem analyzed({{{600, 2}, {600, 2}, {2000, none}}}, Method::cholesky);
  EXPECT_EQ(analyzed.unlimited().needed_host_bytes(), 0);
  constexpr Offset root_bytes = Offset{2000} * 2000 * sizeof(double);
  constexpr Offset limit = root_bytes / 3;
  const gpu::DeviceLayout cut = analyzed.within(limit);
  const gpu::DeviceLayout whole = analyzed.within(limit, false);
  EXPECT_TRUE(cut.cuts_fronts() && cut.placement.moves_factors);
  EXPECT_LE(cut.needed_device_bytes(), limit);
  EXPECT_FALSE(whole.cuts_fronts());
  EXPECT_LE(whole.needed_device_bytes(), limit);
  EXPECT_GE(whole.needed_host_bytes(), root_bytes);
}

}  // namespace
}  // namespace frond::test
