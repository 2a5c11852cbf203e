#pragma once

#include <algorithm>

#include "sparse/numeric/cuda/program.hpp"

namespace frond::gpu {

// Collects what the fronts have to update in one step, and cuts it into tiles.
class TileList {
 public:
  struct Region {
    Index front, rows, columns;
    Index band;  // if positive, only diagonal blocks of this width are wanted
  };

  TileList(const Tuning& tuning, Program& program) : tuning_(tuning), program_(program) {}

  void add(const Region& region) { regions_.push_back(region); }

  // Turns the regions into launches. Large tiles read less memory, while small ones waste less and occupy more
  // processors, so each size that has enough work gets a launch of its own.
  void close(Launch launch, bool above_diagonal_too) {
    const auto is_small = [&](const Region& region) { return region.rows <= tuning_.small_tile_rows; };
    double area = 0;
    double small_area = 0;
    for (const Region& region : regions_) {
      const double entries = double(region.band > 0 ? region.band : region.rows) * region.columns;
      area += entries;
      small_area += is_small(region) ? entries : 0;
    }
    const bool all_small = area <= tuning_.small_tile_area || small_area == area;
    const bool some_small = small_area > tuning_.small_tile_area;
    for (const Index tile : {task_size::large_tile, task_size::small_tile}) {
      for (const Region& region : regions_)
        if ((all_small || (some_small && is_small(region))) == (tile == task_size::small_tile))
          add_tiles(region, tile, above_diagonal_too);
      launch.width = tile;
      program_.close(launch);
    }
    regions_.clear();
  }

 private:
  // The tiles are listed a few columns at a time, so that the tiles in flight share their operands in the cache.
  void add_tiles(const Region& region, Index tile, bool above_diagonal_too) {
    const Index step = region.band > 0 ? region.band / tile : 16;
    const Index down = ceil_div(region.rows, tile);
    const Index across = ceil_div(region.columns, tile);
    for (Index first = 0; first < across; first += step) {
      const Index last = std::min(first + step, across);
      const Index last_row = region.band > 0 ? std::min(first + step, down) : down;
      for (Index row = above_diagonal_too ? 0 : first; row < last_row; ++row)
        for (Index column = first; column < last && (above_diagonal_too || column <= row); ++column)
          program_.add_task(region.front, row, column);
    }
  }

  const Tuning& tuning_;
  Program& program_;
  std::vector<Region> regions_;
};

}  // namespace frond::gpu
