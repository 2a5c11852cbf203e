// Splits lines into the fields of a Fortran format, and reads a number from each.
#include "cli/formats/fortran_fields.hpp"

namespace frond::cli {
namespace {

using FieldSpan = std::span<const FortranField>;

std::size_t end_of(const FortranField& field) { return std::size_t(field.column) + field.width; }

// Whether the fields follow one another from the first column, with nothing skipped.
bool are_packed(FieldSpan fields) {
  std::size_t end = 0;
  for (const FortranField& field : fields) {
    if (std::size_t(field.column) != end) return false;
    end = end_of(field);
  }
  return true;
}

// Whether the field holds one word that ends in its last column, as Fortran writes a number.
bool is_filled(std::string_view line, const FortranField& field) {
  if (end_of(field) > line.size()) return false;
  std::string_view text = line.substr(field.column, field.width);
  return !take_word(text).empty() && text.empty();
}

// Whether the fields are filled, and no word is partly in them and partly in columns that they skip.
bool fits_columns(std::string_view line, FieldSpan fields) {
  const auto cuts_a_word = [&](std::size_t column) {
    return column > 0 && column < line.size() && !is_blank(line[column - 1]) && !is_blank(line[column]);
  };
  if (!std::ranges::all_of(fields, [&](const FortranField& field) { return is_filled(line, field); })) return false;
  std::size_t end = 0;
  for (const FortranField& field : fields) {
    if (std::size_t(field.column) != end && (cuts_a_word(end) || cuts_a_word(field.column))) return false;
    end = end_of(field);
  }
  return !cuts_a_word(end);
}

// Whether to split the line at its blanks rather than at the format's columns. Writers in other languages often miss
// the declared width, so the words are taken if there is one for each field. They are not if the format tabs backward,
// or if one of them may be a label in columns that it skips.
bool splits_at_blanks(std::string_view line, FieldSpan fields, std::size_t words) {
  if (words != fields.size()) return false;
  return are_packed(fields) ||
         (std::ranges::is_sorted(fields, {}, &FortranField::column) && !fits_columns(line, fields));
}

}  // namespace

FortranFields::FortranFields(LineReader& lines, const FortranFormat& format, std::int64_t count)
    : lines_(lines), format_(format), numbers_left_(count) {}

void FortranFields::split_next_line() {
  std::string_view line;
  while (skip_blanks(line).empty()) {
    if (lines_.done()) reject("the file ends ", numbers_left_, " numbers short of what the header declares");
    line = lines_.next();
  }
  const FieldSpan record = format_.records[next_record_];
  next_record_ = next_record_ + 1 < format_.records.size() ? next_record_ + 1 : format_.restart;
  fields_ = record.first(std::min(std::ssize(record), numbers_left_));
  numbers_left_ -= std::ssize(fields_);
  next_ = 0;
  for (const FortranField& field : fields_)
    if (field.blanks_are_zeros && !is_filled(line, field))
      reject("the field at column ", field.column + 1, " has blanks that BZ would read as zeros");

  texts_.clear();
  for (std::string_view rest = line; !skip_blanks(rest).empty();) texts_.push_back(take_word(rest));
  if (splits_at_blanks(line, fields_, texts_.size())) return;

  texts_.clear();
  for (const FortranField& field : fields_) {
    if (std::size_t(field.column) >= line.size())
      reject("the line has ", texts_.size(), " of the ", fields_.size(), " numbers that its format calls for");
    texts_.push_back(line.substr(field.column, field.width));
  }
}

// Moves to the next field, and returns its index in the current line.
std::size_t FortranFields::advance() {
  if (next_ == fields_.size()) split_next_line();
  return next_++;
}

std::int64_t FortranFields::integer(std::string_view what) {
  const std::string_view field = texts_[advance()];
  std::string_view rest = field;
  const auto value = take_number<std::int64_t>(rest, what);
  if (!skip_blanks(rest).empty()) reject("the ", what, " ", in_quotes(field), " does not fit its format");
  return value;
}

double FortranFields::real(std::string_view what) {
  const std::size_t k = advance();
  const std::string_view field = texts_[k];
  std::string_view rest = field;
  std::string word(take_word(rest));
  // Old files have a blank for the plus sign of an exponent.
  if (!word.empty() && std::string_view("EeDd").find(word.back()) != std::string_view::npos) word += take_word(rest);
  if (!skip_blanks(rest).empty()) reject("the ", what, " ", in_quotes(field), " does not fit its format");

  std::string_view text = word;
  const auto value = take_number<double>(text, what);
  const FortranField& form = fields_[k];
  if (form.letter == 'i' || value == 0) return value;
  if (form.decimals > 0 && word.find('.') == std::string::npos)
    reject("the ", what, " ", in_quotes(word), " has no decimal point, which Fortran would place and C would not");
  if (form.scale == 0 || word.find_first_of("EeDdQq+-", 1) != std::string::npos) return value;
  if (form.letter == 'g')
    reject("the ", what, " ", in_quotes(word), " is in a G field after ", form.scale,
           "P, which Fortran applies in reading it but not in writing it; remove that scale factor, or say F for G");
  return value / std::pow(10.0, form.scale);
}

}  // namespace frond::cli
