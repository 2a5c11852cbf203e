// The tile operations that are the same on any executor (misc/executor.hpp).
#pragma once

#include <exception>
#include <utility>

#include "dense/tile_operations.hpp"
#include "misc/executor.hpp"
#include "misc/scalar.hpp"

namespace frond {

// The passes of TileOperations::pack, add and clear. A team of threads takes one segment, or one piece.
template <class T> struct PackSegments {
  static constexpr int maxima = 0;
  const ColumnSegment* segments;
  const Index* rows;
  const T* matrix;
  Offset row_step;
  T* message;

  template <class Team> FROND_HOST_DEVICE void operator()(Index number, Team team) const {
    const ColumnSegment segment = segments[number];
    for (Index k = team.lane; k < segment.count; k += team.lanes)
      message[segment.start + k] = matrix[segment.column + rows[segment.first_row + k] * row_step];
  }
};

template <class T> struct AddSegments {
  static constexpr int maxima = 0;
  const ColumnSegment* segments;
  const Index* rows;
  const T* message;
  T* matrix;

  template <class Team> FROND_HOST_DEVICE void operator()(Index number, Team team) const {
    const ColumnSegment segment = segments[number];
    for (Index k = team.lane; k < segment.count; k += team.lanes)
      matrix[segment.column + rows[segment.first_row + k]] += message[segment.start + k];
  }
};

template <class T> struct ClearPieces {
  static constexpr int maxima = 0;
  static constexpr Index piece = 4096;
  T* data;
  Offset count;

  template <class Team> FROND_HOST_DEVICE void operator()(Index number, Team team) const {
    const Offset begin = Offset{number} * piece;
    const Offset end = begin + piece < count ? begin + piece : count;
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
  void pack(const ColumnSegments& segments, const T* matrix, Offset row_step, T* message) override {
    attempt([&] {
      executor_.run(extent_of(segments),
                    PackSegments<T>{segments.segments.data(), segments.rows, matrix, row_step, message});
    });
  }
  void add(const ColumnSegments& segments, const T* message, T* matrix) override {
    attempt([&] {
      executor_.run(extent_of(segments), AddSegments<T>{segments.segments.data(), segments.rows, message, matrix});
    });
  }

  void finish() override {
    attempt([&] { executor_.finish(); });
  }
  void rethrow_failure() override {
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 protected:
  // Runs the work, and keeps its exception if that is the first.
  template <class Work> void attempt(Work work) noexcept {
    try {
      work();
    } catch (...) {
      if (!failure_) failure_ = std::current_exception();
    }
  }

 private:
  static Extent extent_of(const ColumnSegments& segments) {
    return {Index(segments.segments.size()), 1, segments.typical_count};
  }

  Executor executor_;
  std::exception_ptr failure_;
};

}  // namespace frond
