// Interprets the text of a Fortran format.
#include "cli/formats/fortran_format.hpp"

#include <optional>

#include "cli/formats/text.hpp"

namespace frond::cli {
namespace {

// These limits keep a damaged format from taking long. No real file comes near them.
constexpr int largest_number = 1 << 20;
constexpr int most_steps = 1 << 22;
constexpr int last_column = 1 << 30;
constexpr std::size_t most_characters = 256;

// Follows a format as Fortran's READ does, and notes where each field lies.
class FormatInterpreter {
 public:
  // The text is in lower case, has no blanks, and ends with the parenthesis that closes its first.
  explicit FormatInterpreter(std::string_view text) : whole_(text), rest_(text.substr(1)), reversion_(rest_) {}

  FortranFormat run() {
    if (whole_.size() > most_characters) refuse("is too long");
    follow_group(0);
    end_record();
    format_.restart = format_.records.size();
    // The scale and the meaning of blanks carry over, so the repeated part may differ from its first reading.
    rest_ = reversion_;
    follow_group(0);
    end_record();
    if (format_.restart == format_.records.size()) refuse("has no field for a number in the part that repeats");
    return std::move(format_);
  }

 private:
  [[noreturn]] void refuse(const std::string& fault) const {
    reject("the Fortran format ", in_quotes(whole_), " ", fault);
  }

  // Consumes these letters if they come next, and returns whether they did.
  bool take(std::string_view letters) {
    if (!rest_.starts_with(letters)) return false;
    rest_.remove_prefix(letters.size());
    return true;
  }

  std::optional<int> take_digits() {
    const std::string_view digits = rest_.substr(0, rest_.find_first_not_of("0123456789"));
    if (digits.empty()) return std::nullopt;
    rest_.remove_prefix(digits.size());
    int value = 0;
    if (std::from_chars(digits.begin(), digits.end(), value).ec != std::errc() || value > largest_number)
      refuse(join("has a count or a width above ", largest_number));
    return value;
  }

  int positive(std::optional<int> number) const {
    if (number.value_or(0) < 1) refuse("has a count or a width that is missing or zero");
    return *number;
  }

  void count_step() {
    ++steps_;
    if (steps_ > most_steps) refuse("repeats too often");
  }

  void move_to(int column) {
    if (column > last_column) refuse("describes too long a line");
    next_.column = std::max(column, 0);
  }

  void end_record() {
    if (!record_.empty()) format_.records.push_back(std::move(record_));
    record_.clear();
    next_.column = 0;
  }

  // Follows the items up to the parenthesis that closes the group, and consumes that too.
  void follow_group(int depth) {
    while (true) {
      count_step();
      if (take(")")) return;
      follow_item(depth);
    }
  }

  void follow_item(int depth) {
    const std::string_view start = rest_;
    if (take(",") || take(":") || follow_mode() || follow_tab()) return;
    const bool is_negative = take("-");
    const bool is_signed = is_negative || take("+");
    const std::optional<int> number = take_digits();
    if (number && take("p")) {
      next_.scale = is_negative ? -*number : *number;
      return;
    }
    if (is_signed) refuse("has a sign that belongs to no scale factor");

    const int count = positive(number.value_or(1));
    if (take("x")) {
      move_to(next_.column + count);
    } else if (take("/")) {
      end_record();
    } else if (take("(")) {
      if (depth == 0) reversion_ = start;
      repeat_group(count, depth + 1);
    } else {
      repeat_field(count);
    }
  }

  // Consumes a mode for blanks or for signs, if one comes next. The modes for signs matter only in writing.
  bool follow_mode() {
    if (take("bz"))
      next_.blanks_are_zeros = true;
    else if (take("bn"))
      next_.blanks_are_zeros = false;
    else
      return take("sp") || take("ss") || take("s");
    return true;
  }

  // Consumes a tab, if one comes next.
  bool follow_tab() {
    if (take("tl"))
      move_to(next_.column - positive(take_digits()));
    else if (take("tr"))
      move_to(next_.column + positive(take_digits()));
    else if (take("t"))
      move_to(positive(take_digits()) - 1);
    else
      return false;
    return true;
  }

  void repeat_group(int count, int depth) {
    const std::string_view group = rest_;
    for (int turn = 0; turn < count; ++turn) {
      rest_ = group;
      follow_group(depth);
    }
  }

  // A field has the form Lw[.d][Ee]. The size of the exponent, e, matters only in writing.
  void repeat_field(int count) {
    next_.letter = rest_.front();
    if (!(take("es") || take("en") || take("e") || take("d") || take("g") || take("f") || take("i")))
      refuse("has " + in_quotes(rest_.substr(0, 1)) + " in place of an I, F, E, D or G field");
    next_.width = positive(take_digits());
    next_.decimals = take(".") ? take_digits().value_or(0) : 0;
    if (take("e")) take_digits();
    for (int turn = 0; turn < count; ++turn) {
      count_step();
      record_.push_back(next_);
      move_to(next_.column + next_.width);
    }
  }

  std::string_view whole_;
  std::string_view rest_;       // the text that is still to be followed
  std::string_view reversion_;  // where Fortran starts again: at the last of the outermost groups, if there is one
  FortranField next_;           // the column and the modes that the next field will have
  std::vector<FortranField> record_;  // the fields of the current line
  FortranFormat format_;
  int steps_ = 0;
};

}  // namespace

std::vector<FortranFormat> parse_formats(std::string_view line) {
  constexpr std::size_t most_formats = 4;
  std::vector<FortranFormat> formats;
  std::string text;
  std::int64_t depth = 0;
  for (const char c : lower_case(line)) {
    if (c == '(') ++depth;
    if (depth == 0 || is_blank(c)) continue;
    text += c;
    if (c == ')') --depth;
    if (depth > 0) continue;
    formats.push_back(FormatInterpreter(text).run());
    if (formats.size() == most_formats) break;
    text.clear();
  }
  return formats;
}

}  // namespace frond::cli
