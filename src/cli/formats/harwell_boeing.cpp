// Reads the header of a Harwell-Boeing or Rutherford-Boeing file, and then its compressed columns.
#include "cli/formats/harwell_boeing.hpp"

#include "cli/formats/fortran_fields.hpp"

namespace frond::cli {
namespace {

struct Formats {
  const FortranFormat& pointers;
  const FortranFormat& indices;
  const FortranFormat* values;  // null for a pattern, whose entries are taken as 1
};

// The three letters of a type give the field, the symmetry, and whether the matrix is assembled or elemental.
bool is_matrix_type(const std::string& type) {
  return type.size() == 3 && type.find_first_of("rcipq") == 0 && type.find_first_of("surhz", 1) == 1 &&
         type.find_first_of("ae", 2) == 2;
}

// A Rutherford-Boeing file of right-hand sides alone has them named on its second line.
bool is_supplement(std::string_view second_line) { return lower_case(second_line.substr(0, 3)) == "rhs"; }

Symmetry symmetry_named(char letter) {
  if (letter == 's') return Symmetry::symmetric;
  if (letter == 'z') return Symmetry::skew_symmetric;
  return letter == 'h' ? Symmetry::hermitian : Symmetry::general;
}

std::vector<FortranFormat> read_formats(LineReader& lines, std::size_t needed) {
  std::vector<FortranFormat> formats = parse_formats(lines.next());
  if (formats.size() < needed) reject("there are ", formats.size(), " Fortran formats in place of ", needed);
  return formats;
}

// Fails if the rest of the file is too short for so many numbers, before memory is allocated for them.
void require_length(const LineReader& lines, std::int64_t numbers) {
  if (numbers > std::ssize(lines.rest()))
    reject("the file is too short for the ", numbers, " numbers that the header declares");
}

void read_values(LineReader& lines, const FortranFormat& format, Entries& a) {
  FortranFields fields(lines, format, std::ssize(a.values));
  for (double& value : a.values) value = fields.real("value");
}

void read_dense(LineReader& lines, const FortranFormat& format, Entries& a) {
  a.dense = true;
  require_length(lines, dense_count(a));
  a.resize(dense_count(a));
  read_values(lines, format, a);
}

void read_compressed_columns(LineReader& lines, const Formats& formats, std::int64_t count, Entries& a) {
  require_length(lines, a.columns + count);
  a.resize(count);
  FortranFields pointers(lines, formats.pointers, a.columns + 1);
  for (std::int64_t j = 0, begin = 1; j <= a.columns; ++j) {
    const std::int64_t end = pointers.integer("column pointer");
    const std::int64_t least = j == a.columns ? count + 1 : begin;
    const std::int64_t greatest = j == 0 ? 1 : count + 1;
    if (end < least || end > greatest)
      reject("column pointer ", j + 1, " is ", end, ", but the pointers must rise from 1 to ", count + 1);
    std::fill_n(a.column.begin() + (begin - 1), end - begin, Index(j));
    begin = end;
  }
  FortranFields indices(lines, formats.indices, count);
  for (Index& row : a.row) row = checked_index(indices.integer("row index"), a.rows, "row index");
  if (formats.values)
    read_values(lines, *formats.values, a);
  else
    std::fill(a.values.begin(), a.values.end(), 1.0);
}

// Reads a file of right-hand sides alone. `line` is its second line, whose columns 5, 14 and 16 onward hold the
// organization, the field and the sizes.
Contents read_supplement(LineReader& lines, std::string_view line, const Wanted& wanted) {
  const std::string header = lower_case(line);
  if (header.size() < 16 || (header[4] != 'd' && header[4] != 's'))
    reject("only dense and sparse right-hand sides are read");
  line.remove_prefix(14);
  Entries b;
  b.complex = lower_case(take_word(line)) == "c";
  b.rows = take_number<std::int64_t>(line, "number of rows");
  b.columns = take_number<std::int64_t>(line, "number of right-hand sides");
  const auto count = take_number<std::int64_t>(line, "number of entries");
  check_shape(b, count, wanted);
  if (header[4] == 'd') {
    read_dense(lines, read_formats(lines, 1)[0], b);
  } else {
    const std::vector<FortranFormat> formats = read_formats(lines, 3);
    read_compressed_columns(lines, {formats[0], formats[1], &formats[2]}, count, b);
  }
  return {std::move(b), {}, {}};
}

// The line starts with a type of three columns. The first is F for full columns, or M for columns stored as the
// matrix's are. The others, which may be blank, tell whether guesses (G) and solutions (X) follow the right-hand sides.
Entries read_right_hand_sides(LineReader& lines, std::string_view line, const Formats& formats, const Entries& a) {
  line = skip_blanks(line);
  const std::string_view type = line.substr(0, line.find_first_of("+-0123456789"));
  line.remove_prefix(type.size());
  const bool full = lower_case(type).starts_with('f');
  if (!full && !lower_case(type).starts_with('m'))
    reject("the type of the right-hand sides, ", in_quotes(type.substr(0, 3)), ", starts with neither F nor M");
  Entries b;
  b.complex = a.complex;
  b.rows = a.rows;
  b.columns = take_number<std::int64_t>(line, "number of right-hand sides");
  const std::int64_t count = full ? 0 : take_number<std::int64_t>(line, "number of right-hand side entries");
  check_shape(b, count, {a.rows});
  if (full)
    read_dense(lines, *formats.values, b);
  else
    read_compressed_columns(lines, formats, count, b);
  return b;
}

// The second line counts the file's lines: all, pointers, indices, values and, if it goes on, right-hand sides.
bool has_right_hand_sides(std::string_view line) {
  for (int skipped = 0; skipped < 4; ++skipped) take_word(line);
  return !skip_blanks(line).empty() && take_number<std::int64_t>(line, "count of right-hand side lines") > 0;
}

Contents read_file(LineReader& lines, const Wanted& wanted) {
  lines.next();  // the title
  const std::string_view second_line = lines.next();
  if (is_supplement(second_line)) return read_supplement(lines, second_line, wanted);
  const bool has_b = has_right_hand_sides(second_line);

  std::string_view line = lines.next();
  const std::string type = lower_case(take_word(line));
  if (type[2] == 'e') reject("the matrix is in elemental form, and only assembled matrices are read");
  Contents contents;
  Entries& a = contents.matrix;
  a.complex = type[0] == 'c';
  a.symmetry = symmetry_named(type[1]);
  a.rows = take_number<std::int64_t>(line, "number of rows");
  a.columns = take_number<std::int64_t>(line, "number of columns");
  const auto count = take_number<std::int64_t>(line, "number of entries");
  check_shape(a, count, wanted);

  const bool pattern = type[0] == 'p' || type[0] == 'q';
  const std::vector<FortranFormat> listed = read_formats(lines, (pattern ? 2 : 3) + (has_b ? 1 : 0));
  const std::string_view b_line = has_b ? lines.next() : "";
  read_compressed_columns(lines, {listed[0], listed[1], pattern ? nullptr : &listed[2]}, count, a);
  if (has_b && wanted.own_right_hand_sides)
    contents.right_hand_sides = read_right_hand_sides(lines, b_line, {listed[0], listed[1], &listed.back()}, a);
  return contents;
}

}  // namespace

bool is_harwell_boeing(std::string_view text) {
  LineReader lines(text);
  lines.next();
  if (is_supplement(lines.next())) return true;
  std::string_view line = lines.next();
  return is_matrix_type(lower_case(take_word(line)));
}

Contents read_harwell_boeing(std::string_view text, const Wanted& wanted) {
  LineReader lines(text);
  return lines.locating([&] { return read_file(lines, wanted); });
}

}  // namespace frond::cli
