// A factorization or a sweep as a list of launches, planned once and free of any scalar type.
#pragma once

#include <cstdint>

#include "misc/parallel.hpp"
#include "sparse/numeric/cuda/layout.hpp"

namespace frond::gpu {

enum class Action : std::uint8_t {
  follow,        // one lane waits for another
  move_factors,  // of a stage, to the host

  assemble_panel,
  assemble_update,
  factor_block,      // the diagonal block at `begin`
  solve_below,       // the rows below it
  threshold_panel,   // the steps up to `end`, with pivots from the whole front
  update_panel,      // columns [first_column, last_column) by the steps [begin, end)
  update_latest,     // the columns from `end` on, by each front's latest threshold panel
  update_schur,      // by the band of the panel that holds column `begin`
  library_cholesky,  // the columns from `begin` on of one root
  library_panel,     // as update_panel, in one front and below a diagonal block `width` wide
  library_schur,     // likewise

  permute_left,   // applies each block's exchanges to the columns left of it
  invert_block,   // in place
  invert_first,   // joins the inverses of two neighbours `width` wide: T = L21 X11
  invert_second,  // X21 = -X22 T

  // A sweep of one column.
  clear_vector,
  sweep_small_fronts,
  sweep_vector,

  // A sweep of several.
  gather_vectors,     // from the children
  forward_diagonal,   // the inverted block at `begin`
  forward_below,      // the rows below it
  hand_over,          // an unfactored root's update vector
  divide,             // by D
  backward_updates,   // the update rows
  backward_diagonal,  // the inverted block at `begin`
  backward_left,      // the columns left of it
};

// For a trace.
constexpr const char* name_of(Action action) {
  using enum Action;
  if (action <= move_factors) return "transfer";
  if (action <= assemble_update) return "assembly";
  if (action == solve_below) return "rows below a diagonal block";
  if (action <= threshold_panel) return "diagonal block";
  if (action <= update_schur) return "update";
  if (action <= library_schur) return "cuBLAS or cuSOLVER";
  if (action <= invert_second) return "inverses";
  if (action <= sweep_vector) return "sweep of one column";
  return action <= divide ? "forward sweep" : "backward sweep";
}

// One thread block's, or one warp's, share of a launch.
struct alignas(8) Task {
  Index front;
  std::uint16_t row, column;  // in tiles; in a sweep of one column, `column` counts the warps that share it
};

struct Launch {
  Action action;
  int lane = 0;
  Index width = 0;  // of the blocks or tiles; in a sweep of several columns, the warps that share a task
  Index begin = 0, end = 0;
  Index first_column = 0, last_column = 0;
  Index subject = none;   // the front of a library call, the stage to move, or the lane to follow
  Index columns = 0;      // of a sweep, at most
  bool narrow = false;    // a thread block takes task_size::narrow_columns of them, instead of all
  bool backward = false;  // in a sweep of one column
  Offset first_task = 0, tasks = 0;
};

// The extents of a task, on which the programs and the kernels agree.
namespace task_size {
constexpr Index lines = 8;
constexpr Index line_rows = 512;
constexpr Index most_rows = 65'000 * lines;  // of a front, for a Task to count them
constexpr Index small_tile = 32;
constexpr Index large_tile = 64;

constexpr Index sweep_rows = 32;
constexpr Index vector_warps = 8;                     // of a thread block in a sweep of one column
constexpr Index small_pivots = 16, small_rows = 128;  // of a front that one of those warps sweeps alone
constexpr Index narrow_columns = 8;
FROND_HOST_DEVICE constexpr Index block_warps(bool narrow) { return narrow ? 8 : 4; }  // for several columns
FROND_HOST_DEVICE constexpr Index rows_below(Index block_width) { return 2 * block_width; }
}  // namespace task_size

struct Program {
  std::vector<Launch> launches;
  Array<Task> tasks;

  void add(const Launch& launch) { launches.push_back(launch); }
  void add_task(Index front, Index row = 0, Index column = 0) {
    tasks.push_back({front, std::uint16_t(row), std::uint16_t(column)});
  }
  void add_tasks(Index front, Index extent, Index size) {
    for (Index row = 0; row * size < extent; ++row) add_task(front, row);
  }
  Offset open_tasks() const { return std::ssize(tasks) - closed_; }
  // Adds a launch of the tasks added since the last one, if there are any.
  void close(Launch launch) {
    launch.first_task = closed_, launch.tasks = open_tasks();
    closed_ = std::ssize(tasks);
    if (launch.tasks > 0) launches.push_back(launch);
  }

 private:
  Offset closed_ = 0;
};

// Calls plan(step, program) for each step, on all threads, and returns the programs to run one after the other.
template <class PlanStep> std::vector<Program> plan_in_parts(const Layout& layout, Index steps, PlanStep plan) {
  constexpr Index most_parts = 64, fewest_fronts = 2000;
  const Index grain = std::max(layout.symbolic().fronts() < fewest_fronts ? steps : ceil_div(steps, most_parts), 1);
  std::vector<Program> parts(ceil_div(steps, grain));
  parallel_for(layout.threads, steps, grain, [&](Index step) { plan(step, parts[step / grain]); });
  return parts;
}

std::vector<Program> factor_program(const Layout& layout, bool whole_front);
std::vector<Program> vector_program(const Layout& layout, bool backward);
// For two columns or more, up to task_size::narrow_columns or to solve_columns.
std::vector<Program> block_program(const Layout& layout, bool backward, Index columns);
// Ends a forward sweep.
void add_hand_overs(const Layout& layout, Program& program);

}  // namespace frond::gpu
