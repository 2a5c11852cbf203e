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
    if (text.size() > 1 << 16) {
      file << text;
      text.clear();
    }
  }
  if (!(file << text << std::flush)) cannot_write(path);
}

template <class T> void append_value(std::string& text, const T& value) {
  append_market_value(text, reinterpret_cast<const Real<T>*>(&value), is_complex<T>);
}

struct Coordinates {
  Array<Index> rows, columns;
};

// Returns where each of the caller's values lies, counted from 0. Of two triangles Matrix Market stores the lower.
Coordinates coordinates_of_values(const Pattern& pattern) {
  Coordinates places{Array<Index>(pattern.given_entries), Array<Index>(pattern.given_entries)};
  const Storage storage = pattern.conventions.storage;
  for (Index i = 0; i < pattern.n; ++i)
    for (Index k = pattern.starts[i]; k < pattern.starts[i + 1]; ++k) {
      if (!stores(storage, i, pattern.columns[k])) continue;
      for (const Index source : pattern.sources_of(k)) {
        places.rows[source] = i;
        places.columns[source] = pattern.columns[k];
      }
    }
  if (!stores(storage, 1, 0)) places.rows.swap(places.columns);
  return places;
}

}  // namespace

template <class T> void Dump<T>::write_matrix(const Pattern& pattern, std::span<const T> values) {
  if (parent_.empty()) return;
  const DenseView<const T> given(values);
  StagedView staged(given, Device::cpu(), stream_);
  staged.fetch();
  const T* host = staged.view(given).data;
  std::error_code absent;
  std::filesystem::remove(path_of("b.mtx"), absent);  // it belonged to the matrix before

  const Coordinates places = coordinates_of_values(pattern);
  const Storage storage = pattern.conventions.storage;
  const bool hermitian = is_complex<T> && storage >= Storage::hermitian_lower;
  const char* symmetry = storage == Storage::full ? "general" : hermitian ? "hermitian" : "symmetric";
  const std::string header =
      join(market_banner("coordinate", is_complex<T>, symmetry), pattern.n, ' ', pattern.n, ' ', given.rows, '\n');
  write_lines(path_of("A.mtx"), header, given.rows, [&](std::string& text, Offset k) {
    text += std::to_string(places.rows[k] + 1) + ' ' + std::to_string(places.columns[k] + 1) + ' ';
    const bool is_conjugated = storage == Storage::hermitian_upper && places.rows[k] != places.columns[k];
    append_value(text, conjugate_if(is_conjugated, host[k]));
  });
}

template <class T> void Dump<T>::write_right_hand_sides(DenseView<const T> b, Operation operation) {
  if (parent_.empty()) return;
  StagedView staged(b, Device::cpu(), stream_);
  staged.fetch();
  const DenseView<const T> host = staged.view(b);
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
