// Checks the caller's arguments, and brings arrays to the host from a device that the solver does not work on.
#pragma once

#include <frond/matrix.hpp>

#include "sparse/accuracy/settings.hpp"

namespace frond {

int threads_for(const Options& options);
// A list of distinct unknowns from the options, counted from 0.
std::vector<Index> read_unknowns(const char* name, const std::vector<std::int64_t>& given, const Pattern& pattern);
Settings read_settings(const Options& options, const Pattern& pattern, int threads, bool single_precision);

void check_block(const char* name, const void* data, Offset rows, Offset columns, Offset leading_dimension, Index n);
void check_columns(const char* name, Offset columns, Offset of_right_hand_side);
// Of a factorization. The pattern is null if there is none yet.
void check_values(const Pattern* pattern, const void* values);
void check_operation(Operation operation);

// A pattern whose index arrays are in host memory, copied there if need be.
class HostPattern {
 public:
  HostPattern(const PatternView& given, void* stream);
  HostPattern(const HostPattern&) = delete;
  HostPattern& operator=(const HostPattern&) = delete;

  const PatternView& view() const { return view_; }
  // Of either array as given, or `none`.
  int device() const { return device_; }

 private:
  void fetch(IndexArray& indices, Offset count, Array<std::byte>& copy, void* stream);

  PatternView view_;
  Array<std::byte> outer_, inner_;
  int device_ = none;
};

// A column-major block of the caller's, or its stand-in on the host if it is on another device than `home`.
class StagedView {
 public:
  template <class T>
  StagedView(DenseView<T> given, Device home, void* stream)
      : StagedView(given.data, given.rows * sizeof(T), given.columns, given.leading_dimension * sizeof(T), home,
                   stream) {}

  template <class T> DenseView<T> view(DenseView<T> given) {
    return device_ == none ? given : DenseView<T>(reinterpret_cast<T*>(copy_.data()), given.rows, given.columns);
  }
  void fetch() { transfer(true); }
  void put_back() { transfer(false); }

 private:
  StagedView(const void* data, std::size_t column_bytes, Offset columns, std::size_t pitch, Device home, void* stream);
  void transfer(bool to_host);

  const void* data_;
  std::size_t column_bytes_, pitch_;
  int device_;  // `none` if the block can be used where it is
  void* stream_;
  Array<std::byte> copy_;
};

}  // namespace frond
