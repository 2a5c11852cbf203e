// The bytes of a file or of standard input, decompressed and unpacked.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "misc/array.hpp"

namespace frond::cli {

// One file of an archive, or the whole of a file that is no archive.
struct Member {
  std::string name;  // the path inside the archive; empty if there is no archive
  Array<char> bytes;

  std::string_view text() const { return {bytes.data(), bytes.size()}; }
};

// The path "-" is standard input. The content decides, not the name: gzip, bzip2, xz, zstd, tar and zip are undone,
// and their checksums are verified.
std::vector<Member> read_members(const std::string& path, int threads);

}  // namespace frond::cli
