#include "sparse/solver/dump.hpp"

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "misc/market_text.hpp"
#include "misc/scalar.hpp"
#include "sparse/matrix/pattern_checks.hpp"
#include "sparse/solver/intake.hpp"

namespace frond {
namespace {

[[noreturn]] void cannot_write(const std::string& path, std::error_code cause = {errno, std::generic_category()}) {
  fail(ErrorCode::invalid_option, "the dump cannot be written to ", path, ": ", cause.message());
}

// Calls append_line(text, k) for each of the lines below the header.
template <class Append> void write_lines(const std::string& path, std::string text, Offset lines, Append append_line) {
  std::ofstream file(path);
  for (Offset k = 0; k < lines && file; ++k) {
    append_line(text, k);
    if (text.size() > 1 << 16) file << text, text.clear();
  }
  if (!(file << text << std::flush)) cannot_write(path);
}

template <class T> void append_value(std::string& text, const T& value) {
  append_market_value(text, reinterpret_cast<const Real<T>*>(&value), is_complex<T>);
}

}  // namespace

template <class T> void Dump<T>::keep_pattern(const PatternView& view, Index entries) {
  if (parent_.empty()) return;
  n_ = view.n;
  storage_ = view.conventions.storage;
  rows_.resize(entries), columns_.resize(entries);
  const IndexReader outer(view.outer, view.conventions.base), inner(view.inner, view.conventions.base);
  for (Index k = 0, line = 0; k < entries; ++k) {
    while (view.format != Format::triplets && k >= outer[line + 1]) ++line;
    rows_[k] = view.format == Format::triplets ? outer[k] : line;
    columns_[k] = inner[k];
  }
  if (view.format == Format::csc) rows_.swap(columns_);
  // Matrix Market stores the lower triangle.
  if (!stores(storage_, 1, 0)) rows_.swap(columns_);
}

template <class T> void Dump<T>::write_matrix(const T* values) {
  if (parent_.empty()) return;
  const DenseView<const T> given(values, std::ssize(rows_));
  StagedView reachable(given, Device::cpu(), stream_);
  reachable.fetch();
  const T* host = reachable.view(given).data;

  std::error_code absent;
  std::filesystem::remove(path_of("b.mtx"), absent);  // it belonged to the matrix before
  const bool hermitian = is_complex<T> && storage_ >= Storage::hermitian_lower;
  const char* symmetry = storage_ == Storage::full ? "general" : hermitian ? "hermitian" : "symmetric";
  write_lines(path_of("A.mtx"),
              join(market_banner("coordinate", is_complex<T>, symmetry), n_, ' ', n_, ' ', given.rows, '\n'),
              given.rows, [&](std::string& text, Offset k) {
                text += std::to_string(rows_[k] + 1) + ' ' + std::to_string(columns_[k] + 1) + ' ';
                const bool is_conjugated = storage_ == Storage::hermitian_upper && rows_[k] != columns_[k];
                append_value(text, conjugate_if(is_conjugated, host[k]));
              });
}

template <class T> void Dump<T>::write_right_hand_sides(DenseView<const T> b, Operation operation) {
  if (parent_.empty()) return;
  StagedView reachable(b, Device::cpu(), stream_);
  reachable.fetch();
  const DenseView<const T> host = reachable.view(b);
  constexpr std::array flags{"", " --transpose", " --conjugate-transpose"};
  const std::string header =
      join(market_banner("array", is_complex<T>), "% frond solve A.mtx --rhs b.mtx", flags[int(operation)],
           std::is_same_v<Real<T>, float> ? " --single" : "", '\n', b.rows, ' ', b.columns, '\n');
  write_lines(path_of("b.mtx"), header, b.rows * b.columns, [&](std::string& text, Offset k) {
    append_value(text, host.data[k / b.rows * host.leading_dimension + k % b.rows]);
  });
}

template <class T> std::string Dump<T>::path_of(const char* name) {
  if (folder_.empty()) {
    std::error_code cause;
    std::filesystem::create_directories(parent_, cause);
    if (cause) cannot_write(parent_, cause);
    std::string pattern = parent_ + "/solver-XXXXXX";
    if (!mkdtemp(pattern.data())) cannot_write(parent_);
    folder_ = pattern;
  }
  return folder_ + '/' + name;
}

#define FROND_INSTANTIATE(T) template class Dump<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond
