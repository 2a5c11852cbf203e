#include "sparse/solver/mpi/gathering.hpp"

#include <algorithm>

#include "misc/error.hpp"
#include "sparse/matrix/pattern_checks.hpp"
#include "sparse/solver/intake.hpp"

namespace frond {
namespace {

struct Header {
  PatternView view;  // with its counts of entries and of lines
  bool is_empty() const { return view.entries == 0 && view.lines == 0; }
};

Header check_own(const PatternView& view, int threads) {
  const bool compressed = view.format != Format::triplets;
  PatternView block = view, counted = view;
  if (compressed && view.lines >= 0) block.n = view.lines;
  block.lines = -1;
  counted.entries = check_shape(block, threads);
  counted.lines = compressed ? block.n : 0;
  return {counted};
}

void check_agreement(const Header& own, const PatternView& common) {
  const PatternView& view = own.view;
  if (view.n != common.n && !(view.n == 0 && own.is_empty()))
    fail(ErrorCode::invalid_input, "the matrix has order ", view.n, ", but another rank gave ", common.n);
  if (!own.is_empty() && (view.format != common.format || view.conventions.base != common.conventions.base ||
                          view.conventions.storage != common.conventions.storage))
    fail(ErrorCode::invalid_input,
         "the format, the index base or the storage of the matrix is not that of another rank");
}

// The items that read(k) gives on each rank, after `skipped` places.
template <class I, class Read>
IndexArray gather_as(const Communicator& comm, const Partition& partition, Offset skipped, Read read,
                     Array<std::byte>& storage) {
  Array<I> own(partition.count());
  for (Offset k = 0; k < partition.count(); ++k) own[k] = I(read(k));
  storage.resize(comm.leads() ? (skipped + partition.total()) * sizeof(I) : 0);
  I* whole = reinterpret_cast<I*>(storage.data());
  partition.gather(own.data(), comm.leads() ? whole + skipped : nullptr);
  return whole;
}

}  // namespace

GatheredPattern gather_pattern(const Communicator& comm, const PatternView& own, void* stream, int threads) {
  const HostPattern host(own, stream);
  const Header header = check_own(host.view(), threads);
  const std::vector<Header> headers = comm.from_all(header);
  const auto claim = [](const Header& other) { return std::pair(!other.is_empty(), other.view.n != 0); };
  GatheredPattern whole{std::ranges::max_element(headers, {}, claim)->view, Partition(comm, header.view.entries)};
  check_agreement(header, whole.view);
  check_entry_limit(whole.entries.total(), "the matrix");
  if (!headers[0].is_empty() && std::all_of(headers.begin() + 1, headers.end(), std::mem_fn(&Header::is_empty)))
    return whole.view = own, std::move(whole);

  const bool wide = std::ranges::any_of(headers, [](const Header& other) {
    return other.view.inner.wide || (other.view.format == Format::triplets && other.view.outer.wide);
  });
  const auto gather_indices = [&](IndexArray indices, Array<std::byte>& storage) {
    const auto read = [reader = IndexReader(indices, 0)](Offset k) { return reader.as_given(k); };
    return wide ? gather_as<std::int64_t>(comm, whole.entries, 0, read, storage)
                : gather_as<std::int32_t>(comm, whole.entries, 0, read, storage);
  };
  whole.view.inner = gather_indices(header.view.inner, whole.inner);
  if (whole.view.format == Format::triplets) {
    whole.view.outer = gather_indices(header.view.outer, whole.outer);
    whole.view.entries = whole.entries.total(), whole.view.lines = -1;
    return whole;
  }
  const Partition lines(comm, header.view.lines);
  const IndexReader offsets(header.view.outer, 0);
  whole.view.outer = gather_as<Offset>(
      comm, lines, 1, [&](Offset k) { return whole.entries.first() + offsets.as_given(k + 1); }, whole.outer);
  if (comm.leads()) *reinterpret_cast<Offset*>(whole.outer.data()) = whole.view.conventions.base;
  whole.view.lines = lines.total();
  return whole;
}

BlockShape agree_on_shape(const Communicator& comm, const char* name, const void* data, Offset rows, Offset columns,
                          Offset leading_dimension) {
  if (rows < 0) fail(ErrorCode::invalid_input, name, " has a negative number of rows: ", rows);
  check_entry_limit(rows, name);
  check_block(name, data, rows, columns, leading_dimension, Index(rows));
  BlockShape shape{Partition(comm, rows), 0};
  shape.columns = comm.from_all(columns)[shape.rows.total() > 0 ? shape.rows.owner(0) : 0];
  if (rows > 0 && columns != shape.columns)
    fail(ErrorCode::invalid_input, name, " has ", columns, " columns, but another rank gave ", shape.columns);
  comm.agree();
  return shape;
}

}  // namespace frond
