// Reads numbers that are laid out by a Fortran format.
#pragma once

#include <span>
#include <vector>

#include "cli/formats/fortran_format.hpp"
#include "cli/formats/text.hpp"

namespace frond::cli {

// Reads `count` numbers that start on the next line. Their fields may touch. The format must outlive this object.
class FortranFields {
 public:
  FortranFields(LineReader& lines, const FortranFormat& format, std::int64_t count);

  std::int64_t integer(std::string_view what);
  double real(std::string_view what);

 private:
  std::size_t advance();
  void split_next_line();

  LineReader& lines_;
  const FortranFormat& format_;
  std::int64_t numbers_left_;  // the numbers on lines that are still to be read
  std::size_t next_record_ = 0;
  std::span<const FortranField> fields_;  // the fields of the current line
  std::vector<std::string_view> texts_;   // the text of each field
  std::size_t next_ = 0;                  // the next field to read
};

}  // namespace frond::cli
