// A parallel, stable counting sort that needs no atomics.
#pragma once

#include <limits>
#include <utility>
#include <vector>

#include "misc/array.hpp"
#include "misc/parallel.hpp"

namespace frond {

// Sorts items into buckets in three steps: the constructor counts them, count() gives the buckets' sizes, and place()
// hands each item its rank in its bucket. Each thread takes a run of the sources, and keeps counters only for the range
// of buckets that its run reaches, which is short for banded matrices.
//
// visit(source, emit) calls emit(bucket, item...) for each item of a source. It is called several times on each source,
// and must emit the same items every time.
template <class Visit> class Buckets {
 public:
  Buckets(int threads, Index sources, Visit visit)
      : threads_(threads),
        sources_(sources),
        run_length_(std::max(sources / threads + 1, 4096)),
        visit_(std::move(visit)) {
    runs_.resize(sources / run_length_ + 1);
    parallel_ranges(threads, sources, run_length_, [&](Index begin, Index end, int /*thread*/) {
      Index low = std::numeric_limits<Index>::max();
      Index high = none;
      visit_run(begin, end, [&](Index bucket, auto... /*item*/) {
        low = std::min(low, bucket);
        high = std::max(high, bucket);
      });
      if (high == none) return;
      RunCounts& run = runs_[begin / run_length_];
      run = {low, Array<Index>(high - low + 1, 0)};
      visit_run(begin, end, [&](Index bucket, auto... /*item*/) { ++run.counts[bucket - low]; });
    });
  }

  bool empty() const {
    return std::all_of(runs_.begin(), runs_.end(), [](const RunCounts& run) { return run.counts.empty(); });
  }

  // Writes the sizes of the first `buckets` buckets. Call it once, before place().
  void count(Index buckets, Index* sizes) {
    parallel_ranges(threads_, buckets, 8192, [&](Index begin, Index end, int /*thread*/) {
      std::fill(sizes + begin, sizes + end, 0);
      for (RunCounts& run : runs_) {
        const Index last = std::min(end, run.low + Index(run.counts.size()));
        for (Index bucket = std::max(begin, run.low); bucket < last; ++bucket)
          sizes[bucket] += std::exchange(run.counts[bucket - run.low], sizes[bucket]);
      }
    });
  }

  // Calls store(bucket, rank within the bucket, item...) for every item.
  template <class Store> void place(Store store) {
    parallel_ranges(threads_, sources_, run_length_, [&](Index begin, Index end, int /*thread*/) {
      RunCounts& run = runs_[begin / run_length_];
      if (run.counts.empty()) return;
      visit_run(begin, end,
                [&](Index bucket, auto... item) { store(bucket, run.counts[bucket - run.low]++, item...); });
    });
  }

 private:
  struct RunCounts {
    Index low = 0;        // the first bucket that the run reaches
    Array<Index> counts;  // its items in each bucket from `low` on; after count(), the rank of its next item there
  };

  template <class Emit> void visit_run(Index begin, Index end, Emit emit) const {
    Visit visit = visit_;  // a copy, so that it may keep state
    for (Index source = begin; source < end; ++source) visit(source, emit);
  }

  int threads_;
  Index sources_;
  Index run_length_;
  Visit visit_;
  std::vector<RunCounts> runs_;
};

}  // namespace frond
