#include "sparse/numeric/host/schedule.hpp"

#include <algorithm>
#include <cmath>

#include "dense/host/front.hpp"

namespace frond {
namespace {

constexpr double least_job_seconds = 20e-6;
constexpr double least_thread_seconds = 40e-6;
constexpr int jobs_per_thread = 6;
constexpr Index largest_assembly_tile = 4 * smallest_tile;

// The largest tiles that leave each of the threads more than one at a time.
void choose_tiles(Job& job, Index pivots, Index rows, double threads) {
  const double wanted = 2 * std::max(threads, 1.0);
  job.tile = std::clamp(Index(rows / (wanted * smallest_tile)) * smallest_tile, smallest_tile, largest_tile);
  const auto tiles = [&](Index order) { return ceil_div(pivots, order) * (rows - pivots / 2.0) / order; };
  job.assembly_tile = job.tile;
  while (job.assembly_tile + job.tile <= largest_assembly_tile && tiles(job.assembly_tile + job.tile) >= 2 * threads)
    job.assembly_tile += job.tile;
}

// Only rough ratios between the fronts' times matter.
template <class Seconds>
Schedule cut(const SymbolicFactorization& symbolic, int threads, Index most_serial_rows, Seconds seconds) {
  const Index fronts = symbolic.fronts();
  const Array<Index>& parent = symbolic.tree.parent;
  Array<double> subtree(fronts, 0.0);
  double total = 0;
  for (Index front = 0; front < fronts; ++front) {
    subtree[front] += seconds(symbolic.pivots(front), symbolic.rows(front));
    (parent[front] == none ? total : subtree[parent[front]]) += subtree[front];
  }

  Schedule schedule;
  schedule.threads = int(std::clamp<double>(total / least_thread_seconds, 1, threads));
  const double limit =
      schedule.threads == 1 ? HUGE_VAL : std::max(total / (schedule.threads * jobs_per_thread), least_job_seconds);
  Array<char> above(fronts, 0);
  for (Index front = 0; front < fronts; ++front) {
    if (subtree[front] > limit || symbolic.rows(front) > most_serial_rows) above[front] = 1;
    if (above[front] && parent[front] != none) above[parent[front]] = 1;
  }

  std::vector<Job>& jobs = schedule.jobs;
  for (Index front = 0, first = 0; front < fronts; ++front) {
    if (!above[front] && parent[front] != none && !above[parent[front]]) continue;
    const Index pivots = symbolic.pivots(front), rows = symbolic.rows(front), previous = first - 1;
    Job job{{first, front + 1},
            above[front] ? seconds(pivots, rows) : subtree[front],
            above[front] && rows > smallest_tile};
    first = front + 1;
    if (job.shared) choose_tiles(job, pivots, rows, schedule.threads * subtree[front] / total);

    // Light siblings go together, and so does a chain of small fronts.
    const bool follows = !job.shared && !jobs.empty() && !jobs.back().shared;
    if (follows && (above[front] ? symbolic.children_of(front).size() == 1
                                 : parent[previous] == parent[front] && !above[previous] &&
                                       jobs.back().seconds + job.seconds <= limit)) {
      jobs.back().fronts.end = job.fronts.end;
      jobs.back().seconds += job.seconds;
    } else {
      jobs.push_back(job);
    }
  }

  for (const Job& job : jobs) {
    const Index front = parent[job.fronts.end - 1];
    schedule.parent.push_back(front == none ? none : schedule.job_of(front));
  }
  schedule.children = group_by(schedule.parent, schedule.size(), 1);
  if (jobs.size() == 1 && !jobs[0].shared) schedule.threads = 1;
  return schedule;
}

}  // namespace

Index Schedule::job_of(Index front) const {
  return Index(std::partition_point(jobs.begin(), jobs.end(), [&](const Job& job) { return job.fronts.end <= front; }) -
               jobs.begin());
}

Schedule factor_schedule(const SymbolicFactorization& symbolic, Method method, int scalar_bytes, int threads) {
  // A stack holds about the square of its largest front. Together they may add this much to the factors.
  constexpr double stack_share = 0.05;
  const double entries = double(cost_of(symbolic, true).factor_entries);
  const auto most_serial_rows = Index(std::max<double>(std::sqrt(stack_share * entries / threads), largest_tile));
  const double weight = sides_of(method) * scalar_bytes / 8.0;
  return cut(symbolic, threads, most_serial_rows, [&](double pivots, double rows) {
    const double flops = pivots * (rows * (rows - pivots) + pivots * pivots / 3);
    return weight * (flops / 50e9 + rows * rows * 0.2e-9) + 0.2e-6;
  });
}

Schedule solve_schedule(const SymbolicFactorization& symbolic, int scalar_bytes, int threads) {
  return cut(symbolic, threads, symbolic.n(), [&](double pivots, double rows) {
    return scalar_bytes * (pivots * (rows - pivots / 2) / 5e9 + rows * 0.5e-9) + 0.1e-6;
  });
}

}  // namespace frond
