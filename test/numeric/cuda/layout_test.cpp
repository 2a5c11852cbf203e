// The memory plan of the GPU back end, which needs no GPU.
#include "sparse/numeric/cuda/layout.hpp"

#include <gtest/gtest.h>

#include <map>

#include "numeric/cuda/planned.hpp"

namespace frond::test {
namespace {

// The stretches in use, none of which may overlap another or span the two memories.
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

// Plays a factorization, and the start of a sweep.
void check_lifetimes(const gpu::Layout& layout) {
  Occupied memory(layout.placement);
  const auto of_stage = [&](const gpu::Stage& stage) {
    return std::span(layout.fronts).subspan(stage.first, stage.last - stage.first);
  };
  for (Index s = 0; s < Index(layout.stages.size()); ++s) {
    const gpu::Stage& stage = layout.stages[s];
    const auto release_children = [&] {
      for (const gpu::Stage& child : layout.stages)
        if (child.parent == s)
          for (const gpu::Front& front : of_stage(child)) memory.release(front.update, front.update_size());
    };
    memory.take(stage.factors.start, stage.factors.size);
    for (const gpu::Front& front : of_stage(stage)) memory.take(front.update, front.update_size());
    // With no update matrix to make, the children are done with before the temporaries are used.
    if (stage.updates.size == 0) release_children();
    memory.take(stage.temporaries.start, stage.temporaries.size);
    memory.release(stage.temporaries.start, stage.temporaries.size);
    if (stage.updates.size > 0) release_children();
    if (stage.moved == 0) continue;
    memory.release(stage.factors.start, stage.factors.size);
    memory.take(stage.factors.start + stage.moved, stage.factors.size);
  }
  memory.take(layout.placement.steps, layout.sweep_size());
}

TEST(Layout, NothingOverlapsUnderAnyLimit) {
  for (unsigned seed = 0; seed < 6; ++seed) {
    for (const Method method : {Method::cholesky, Method::ldlt, Method::lu}) {
      Shape shape = random_shape(30, 20 + 40 * Index(seed), seed);
      shape.unfactored = seed % 2 ? 50 : 0;
      Planned planned(shape, method);
      if (seed % 3 > 0) planned.sizes.split_gigaflops = 0;
      const Offset all = planned.unlimited().needed_device_bytes();
      for (const double share : {1.0, 0.9, 0.6, 0.3, 0.0}) {
        SCOPED_TRACE(testing::Message() << "seed " << seed << ", method " << int(method) << ", share " << share);
        const gpu::Layout layout = planned.within(Offset(share * double(all)));
        check_lifetimes(layout);
        check_lifetimes(layout.allowing_cuts(false));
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

TEST(Layout, BandsAndTurnsOfSubtreesSaveMemory) {
  Shape shape;
  add_subtree(shape, 2400, 300);
  for (const Method method : {Method::cholesky, Method::ldlt, Method::lu}) {
    Planned planned(shape, method);
    planned.sizes.panel_band = 512;
    const gpu::Layout banded = planned.unlimited(), whole = banded.allowing_cuts(false);
    planned.sizes.split_gigaflops = 0;
    const gpu::Layout split = planned.unlimited();
    for (const gpu::Layout* layout : {&whole, &banded, &split}) check_lifetimes(*layout);
    EXPECT_TRUE(banded.cuts_fronts() && !whole.cuts_fronts());
    EXPECT_LT(banded.placement.steps, whole.placement.steps - Offset{2400} * 2400 / 3);
    EXPECT_LT(split.placement.storage, banded.placement.storage * 0.95);
    EXPECT_EQ(split.levels.size(), banded.stages.size());
  }
}

// The sweep of one column needs the most room where a long chain carries many unfactored rows.
TEST(Layout, StaysAlignedWhateverTheSweepsNeed) {
  for (const Index unfactored : {300, 301, 302}) {
    Shape chain{{}, unfactored, 20};
    for (Index front = 0; front < 401; ++front) chain.fronts.push_back({1, front < 400 ? front + 1 : none});
    const Planned planned(chain, Method::cholesky);
    const gpu::Layout layout = planned.unlimited();
    EXPECT_LT(layout.sweep_size(), layout.awaited_size() + 128);
    check_lifetimes(layout), check_lifetimes(planned.within(0));
  }
}

// One root's update matrix must outlast a later tree whose root makes none.
TEST(Layout, PlacesAnyForestOfStages) {
  std::vector<gpu::Front> fronts(3, {.update_taper = 32});
  std::vector<gpu::Stage> stages{{0, 1}, {1, 2, 2, 1}, {2, 3}};
  for (const Index f : {0, 1}) {
    fronts[f].updates = fronts[f].update_leading = 32;
    stages[f].updates.size = fronts[f].update_size();
  }
  Occupied memory(gpu::place_on_device(stages, fronts, 0, 16));
  for (const Index f : {0, 1}) memory.take(stages[f].updates.start + fronts[f].update, fronts[f].update_size());
}

TEST(Layout, KeepsToALimitBelowItsLargestFront) {
  const Planned planned({{{600, 2}, {600, 2}, {2000, none}}}, Method::cholesky);
  EXPECT_EQ(planned.unlimited().needed_host_bytes(), 0);
  constexpr Offset root_bytes = Offset{2000} * 2000 * sizeof(double), limit = root_bytes / 3;
  const gpu::Layout cut = planned.within(limit), whole = cut.allowing_cuts(false);
  EXPECT_TRUE(cut.cuts_fronts() && cut.placement.moves_factors);
  EXPECT_LE(cut.needed_device_bytes(), limit);
  EXPECT_FALSE(whole.cuts_fronts());
  EXPECT_LE(whole.needed_device_bytes(), limit);
  EXPECT_GE(whole.needed_host_bytes(), root_bytes);
}

}  // namespace
}  // namespace frond::test
