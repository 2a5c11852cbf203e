// Reads and writes Matrix Market text. The body is cut into pieces of whole lines, which threads count and then read.
#include "cli/formats/matrix_market.hpp"

#include "cli/formats/text.hpp"
#include "misc/market_text.hpp"
#include "misc/parallel.hpp"

namespace frond::cli {
namespace {

bool is_data(std::string_view line) {
  line = skip_blanks(line);
  return !line.empty() && line.front() != '%';
}

// The next line that is neither blank nor a comment; empty at the end.
std::string_view next_data(LineReader& lines) {
  while (!lines.done())
    if (const std::string_view line = lines.next(); is_data(line)) return line;
  return {};
}

struct MarketHeader {
  Entries shape;
  bool vector = false;   // the file has no column indices
  bool pattern = false;  // the file has no values
  std::int64_t count = 0;
};

// Takes the next word of the banner, and returns its place among the choices.
int take_choice(std::string_view& banner, std::initializer_list<std::string_view> choices) {
  const std::string_view word = take_word(banner);
  const auto* found = std::find(choices.begin(), choices.end(), word);
  if (found != choices.end()) return int(found - choices.begin());
  std::string list;
  for (const std::string_view choice : choices) list.append(list.empty() ? "" : ", ").append(choice);
  reject("the banner has ", word.empty() ? "nothing" : in_quotes(word), " in place of one of: ", list);
}

// The words after '%%MatrixMarket' on the first line that is not blank, in lower case.
std::optional<std::string> take_banner(LineReader& lines) {
  constexpr std::size_t longest = 1024;
  std::string_view line;
  while (!lines.done() && line.empty()) line = skip_blanks(lines.next());
  const std::string text = lower_case(line.substr(std::min(line.find_first_not_of("% \t"), line.size()), longest));
  std::string_view words = text;
  return take_word(words) == "matrixmarket" ? std::optional<std::string>(words) : std::nullopt;
}

MarketHeader read_banner(LineReader& lines) {
  const std::string text = take_banner(lines).value();
  std::string_view banner = text;
  MarketHeader header;
  header.vector = take_choice(banner, {"matrix", "vector"}) == 1;
  header.shape.dense = take_choice(banner, {"coordinate", "array"}) == 1;
  const int field = take_choice(banner, {"real", "complex", "pattern", "integer", "unsigned-integer", "double"});
  header.shape.complex = field == 1;
  header.pattern = field == 2;
  header.shape.symmetry = Symmetry(take_choice(banner, {"general", "symmetric", "skew-symmetric", "hermitian"}));
  if (header.pattern && header.shape.dense) reject("an array cannot be a pattern");
  return header;
}

MarketHeader read_header(LineReader& lines, const Wanted& wanted) {
  MarketHeader header = read_banner(lines);
  Entries& shape = header.shape;
  std::string_view line = next_data(lines);
  shape.rows = take_number<std::int64_t>(line, "number of rows");
  shape.columns = header.vector ? 1 : take_number<std::int64_t>(line, "number of columns");
  if (!shape.dense) header.count = take_number<std::int64_t>(line, "number of entries");
  if (is_data(line))
    reject("the sizes are followed by ", in_quotes(take_word(line)), ", which the banner does not call for");
  check_shape(shape, header.count, wanted);
  if (shape.dense) {
    header.count = dense_count(shape);
    check_shape(shape, header.count, wanted);
  }
  return header;
}

// Whole lines of the body, which one thread reads.
struct Piece {
  std::string_view text;
  std::int64_t lines_before = 0;
  std::int64_t entries_before = 0;
  std::int64_t lines = 0;
  std::int64_t entries = 0;
  std::int64_t line_with_ignored_value = 0;  // the first line that has a value though the file is a pattern, or 0
  std::exception_ptr fault = nullptr;        // the first error in the piece
};

std::vector<Piece> cut_into_pieces(const LineReader& body, int threads) {
  constexpr std::size_t piece_bytes = 1 << 18;
  std::vector<Piece> pieces;
  std::string_view text = body.rest();
  do {
    pieces.push_back({text.substr(0, std::min(text.find('\n', piece_bytes), text.size()) + 1)});
    text.remove_prefix(pieces.back().text.size());
  } while (!text.empty());

  parallel_for(threads, pieces.size(), 1, [&](std::size_t p) {
    LineReader lines(pieces[p].text);
    std::int64_t entries = 0;
    while (!next_data(lines).empty()) ++entries;
    pieces[p].entries = entries;
    pieces[p].lines = lines.number();
  });
  pieces[0].lines_before = body.number();
  for (std::size_t p = 1; p < pieces.size(); ++p) {
    pieces[p].lines_before = pieces[p - 1].lines_before + pieces[p - 1].lines;
    pieces[p].entries_before = pieces[p - 1].entries_before + pieces[p - 1].entries;
  }
  return pieces;
}

// Reads entry k from a line, and returns the rest of the line.
std::string_view read_entry(std::string_view line, const MarketHeader& header, std::int64_t k, Entries& a) {
  if (!a.dense) {
    a.row[k] = checked_index(take_number<std::int64_t>(line, "row index"), a.rows, "row index");
    a.column[k] =
        header.vector ? 1 : checked_index(take_number<std::int64_t>(line, "column index"), a.columns, "column index");
  }
  a.values[k * a.parts()] = header.pattern ? 1 : take_number<double>(line, "value");
  if (a.complex) a.values[2 * k + 1] = take_number<double>(line, "imaginary part");
  return line;
}

void read_piece(Piece& piece, const MarketHeader& header, Entries& a) {
  LineReader lines(piece.text, piece.lines_before);
  lines.locating([&] {
    for (std::int64_t k = piece.entries_before; k < piece.entries_before + piece.entries; ++k) {
      const std::string_view line = next_data(lines);
      if (k >= header.count) reject("there are more entries than the ", header.count, " that the header declares");
      std::string_view rest = read_entry(line, header, k, a);
      if (!is_data(rest)) continue;
      if (!header.pattern)
        reject("the entry is followed by ", in_quotes(take_word(rest)), ", which the banner does not call for");
      if (!piece.line_with_ignored_value) piece.line_with_ignored_value = lines.number();
    }
  });
}

}  // namespace

bool is_matrix_market(std::string_view text) {
  LineReader lines(text);
  return take_banner(lines).has_value();
}

Contents read_matrix_market(std::string_view text, const Wanted& wanted, int threads) {
  LineReader lines(text);
  const MarketHeader header = lines.locating([&] { return read_header(lines, wanted); });
  std::vector<Piece> pieces = cut_into_pieces(lines, threads);
  const Piece& last = pieces.back();
  const std::int64_t found = last.entries_before + last.entries;

  Contents contents{header.shape, {}, {}};
  contents.matrix.resize(std::min(found, header.count));
  parallel_for(threads, pieces.size(), 1, [&](std::size_t p) {
    try {
      read_piece(pieces[p], header, contents.matrix);
    } catch (const Error&) {
      pieces[p].fault = std::current_exception();
    }
  });
  for (const Piece& piece : pieces) {
    if (piece.fault) std::rethrow_exception(piece.fault);
    if (piece.line_with_ignored_value && contents.warnings.empty())
      contents.warnings.push_back(join(
          "line ", piece.line_with_ignored_value,
          " has a value, but the banner says 'pattern', so every entry is taken as 1; say 'real' to use the values"));
  }
  if (found < header.count)
    reject("line ", last.lines_before + last.lines, ": the file ends after ", found, " of the ", header.count,
           " entries that the header declares");
  return contents;
}

void write_matrix_market(const Entries& dense, int threads, const std::function<void(std::string_view)>& write) {
  constexpr std::int64_t piece_values = 1 << 15;
  write(join(market_banner("array", dense.complex), dense.rows, ' ', dense.columns, '\n'));
  for (std::int64_t first = 0; first < dense.count(); first += threads * piece_values) {
    std::vector<std::string> pieces(threads);
    const std::int64_t count = std::min(threads * piece_values, dense.count() - first);
    parallel_ranges(threads, count, piece_values, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      std::string piece;
      for (std::int64_t k = first + begin; k < first + end; ++k)
        append_market_value(piece, &dense.values[k * dense.parts()], dense.complex);
      pieces[begin / piece_values] = std::move(piece);
    });
    for (const std::string& piece : pieces) write(piece);
  }
}

}  // namespace frond::cli
