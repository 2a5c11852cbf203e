// The part of a workshop that is the same on any executor (misc/executor.hpp).
#pragma once

#include <exception>
#include <utility>

#include "dense/tile_operations.hpp"
#include "misc/executor.hpp"
#include "misc/scalar.hpp"

namespace frond {

template <class T> struct PackRuns {
  static constexpr int maxima = 0;
  const Run* runs;
  const Index* rows;
  const T* matrix;
  Offset row_step;
  T* message;

  template <class Team> FROND_HOST_DEVICE void operator()(Index number, Team team) const {
    const Run run = runs[number];
    for (Index k = team.lane; k < run.count; k += team.lanes)
      message[run.start + k] = matrix[run.column + rows[run.first_row + k] * row_step];
  }
};

template <class T> struct AddRuns {
  static constexpr int maxima = 0;
  const Run* runs;
  const Index* rows;
  const T* message;
  T* matrix;

  template <class Team> FROND_HOST_DEVICE void operator()(Index number, Team team) const {
    const Run run = runs[number];
    for (Index k = team.lane; k < run.count; k += team.lanes)
      matrix[run.column + rows[run.first_row + k]] += message[run.start + k];
  }
};

template <class T> struct ClearPieces {
  static constexpr int maxima = 0;
  static constexpr Index piece = 4096;
  T* data;
  Offset count;

  template <class Team> FROND_HOST_DEVICE void operator()(Index number, Team team) const {
    const Offset begin = Offset{number} * piece, end = begin + piece < count ? begin + piece : count;
    for (Offset k = begin + team.lane; k < end; k += team.lanes) data[k] = T(0);
  }
};

template <class T, class Executor> class TileOperationsOn : public TileOperations<T> {
 public:
  explicit TileOperationsOn(Executor executor) : executor_(executor) {}

  std::shared_ptr<void> allocate(Offset bytes) override {
    const auto buffer = std::make_shared<typename Executor::template Buffer<std::byte>>(bytes);
    return {buffer, buffer->data()};
  }

  void copy(const void* from, Offset bytes, void* to) override {
    attempt([&] { executor_.copy(static_cast<const std::byte*>(from), bytes, static_cast<std::byte*>(to)); });
  }
  void clear(T* data, Offset count) override {
    constexpr Index piece = ClearPieces<T>::piece;
    attempt([&] { executor_.run({Index(ceil_div(count, piece)), 1, piece}, ClearPieces<T>{data, count}); });
  }
  void pack(const Runs& runs, const T* matrix, Offset row_step, T* message) override {
    attempt([&] {
      executor_.run(extent_of(runs), PackRuns<T>{runs.runs.data(), runs.rows, matrix, row_step, message});
    });
  }
  void add(const Runs& runs, const T* message, T* matrix) override {
    attempt([&] { executor_.run(extent_of(runs), AddRuns<T>{runs.runs.data(), runs.rows, message, matrix}); });
  }

  void finish() override {
    attempt([&] { executor_.finish(); });
  }
  void rethrow_failure() override {
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 protected:
  template <class Work> void attempt(Work work) noexcept {
    try {
      work();
    } catch (...) {
      if (!failure_) failure_ = std::current_exception();
    }
  }

 private:
  static Extent extent_of(const Runs& runs) { return {Index(runs.runs.size()), 1, runs.typical_count}; }

  Executor executor_;
  std::exception_ptr failure_;
};

}  // namespace frond
