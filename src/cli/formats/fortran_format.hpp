// Where a Fortran format, such as (16I5), (1P,3D24.15) or (1X,2(F7.2,1X)), puts numbers on lines.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

namespace frond::cli {

struct FortranField {
  char letter = 0;  // i, f, e, d or g
  int column = 0;   // from 0
  int width = 0;
  int decimals = 0;
  int scale = 0;                  // kP: a value with no exponent was written times 10^k
  bool blanks_are_zeros = false;  // BZ
};

struct FortranFormat {
  // The fields of each line that has any. There is at least one such line.
  std::vector<std::vector<FortranField>> records;
  // The index of the record that comes after the last one. Fortran calls this reversion.
  std::size_t restart = 0;
};

// The parenthesized formats on the line, up to the four that a header has. They may hold I, F, E, D, G, ES and EN
// fields, X, T, TL, TR, P, BN, BZ, S, SP, SS, slashes, colons, and repeated groups of those.
std::vector<FortranFormat> parse_formats(std::string_view line);

}  // namespace frond::cli
