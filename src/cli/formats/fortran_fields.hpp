// Numbers laid out by a Fortran format.
#pragma once

#include <span>
#include <vector>

#include "cli/formats/fortran_format.hpp"
#include "cli/formats/text.hpp"

namespace frond::cli {

// Reads `count` numbers that start on the next line. Their fields may touch. The format must outlive it.
class FortranFields {
 public:
  FortranFields(Lines& lines, const FortranFormat& format, std::int64_t count);

  std::int64_t integer(std::string_view what);
  double real(std::string_view what);

 private:
  std::size_t advance();
  void split_next_line();

  Lines& lines_;
  const FortranFormat& format_;
  std::int64_t unsplit_;
  std::size_t next_record_ = 0;
  std::span<const FortranField> fields_;  // of the current line
  std::vector<std::string_view> texts_;   // of those fields
  std::size_t next_ = 0;
};

}  // namespace frond::cli
