// Parses the unusual spellings of numbers, and words the errors.
#include "cli/formats/text.hpp"

#include <cctype>
#include <cstdlib>

namespace frond::cli {

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = char(std::tolower(static_cast<unsigned char>(c)));
  return result;
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t longest = 40;
  constexpr std::string_view hex = "0123456789abcdef";
  std::string excerpt;
  for (const unsigned char byte : text.substr(0, longest))
    excerpt += byte >= ' ' && byte <= '~' ? std::string(1, char(byte)) : join("\\x", hex[byte / 16], hex[byte % 16]);
  return "'" + excerpt + (text.size() > longest ? "...'" : "'");
}

double parse_real(std::string_view word, std::string_view what) {
  if (word.empty()) reject("the ", what, " is missing");
  std::string text = lower_case(word);
  if (const auto letter = text.find_first_of("dq"); letter != std::string::npos) text[letter] = 'e';
  // Fortran drops the letter before an exponent of three digits.
  const auto sign = text.find_last_of("+-");
  const bool has_three_digits = sign != std::string::npos && sign + 4 == text.size();
  if (has_three_digits && text.find('.') < sign && text.find('e') == std::string::npos) text.insert(sign, 1, 'e');

  char* end = nullptr;
  const double value = std::strtod(text.c_str(), &end);
  if (end != text.data() + text.size())
    reject("the ", what, " ", in_quotes(word), " is not a number",
           text.find_first_of(",;") == std::string::npos ? "" : "; use a decimal point, and blanks between numbers");
  if (!std::isfinite(value)) reject("the ", what, " ", in_quotes(word), " is not a finite number");
  return value;
}

std::int64_t parse_integer(std::string_view word, std::string_view what) {
  const double value = parse_real(word, what);
  if (value != std::trunc(value)) reject("the ", what, " ", in_quotes(word), " is not a whole number");
  if (std::abs(value) > 0x1p53) reject("the ", what, " ", in_quotes(word), " is too large");
  return std::int64_t(value);
}

void reject_index(std::int64_t index, std::int64_t size, std::string_view what) {
  reject("the ", what, " ", index, " is out of the range 1 to ", size,
         index == 0 ? "; this format counts from 1, not from 0" : "");
}

}  // namespace frond::cli
