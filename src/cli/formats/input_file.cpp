// Reads a file into memory, undoes its compression, and unpacks it if it is an archive.
#include "cli/formats/input_file.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <zlib.h>

#include <memory>
#include <optional>

#include "cli/descriptor.hpp"
#include "misc/parallel.hpp"

namespace frond::cli {
namespace {

// Collects the bytes from read(place, room) until that returns 0.
template <class Read> Array<char> read_to_end(Read read) {
  Array<char> bytes;
  std::size_t size = 0;
  while (true) {
    if (size == bytes.size()) {
      const std::size_t room = std::max<std::size_t>(2 * size, 1 << 16);
      require_memory(double(size + room), "the text of the file");
      bytes.resize(room);
    }
    const std::size_t count = read(bytes.data() + size, bytes.size() - size);
    if (count == 0) break;
    size += count;
  }
  bytes.resize(size);
  return bytes;
}

Array<char> read_bytes(const std::string& path, int threads) {
  const Descriptor file(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY));
  struct stat status {};
  checked_call(fstat(file, &status));
  if (path == "-" || !S_ISREG(status.st_mode))
    return read_to_end([&](char* place, std::size_t room) { return checked_call(read(file, place, room)); });

  require_memory(double(status.st_size), "the file");
  Array<char> bytes(status.st_size);
  parallel_ranges(threads, status.st_size, 1 << 22, [&](off_t begin, off_t end, int /*thread*/) {
    while (begin < end) {
      const ssize_t count = checked_call(pread(file, &bytes[begin], end - begin, begin));
      if (count == 0) reject("the file shrank while it was read");
      begin += count;
    }
  });
  return bytes;
}

[[noreturn]] void reject_damage(const char* cause) {
  reject("the compressed data is damaged or cut short", cause ? ": " : "", cause ? cause : "");
}

// Whether the bytes are all zero. Tapes, and programs that write as if to one, fill their last block with zeros.
bool is_zero_fill(std::string_view bytes) { return bytes.find_first_not_of('\0') == std::string_view::npos; }

bool is_gzip(std::string_view bytes) { return bytes.starts_with("\x1f\x8b"); }

// Reads gzip members, one after another, with zlib. libarchive would not verify their checksums.
class GzipReader {
 public:
  explicit GzipReader(std::string_view bytes) : unread_(bytes) {
    constexpr int with_gzip_wrapper = 16;
    if (inflateInit2(&stream_, MAX_WBITS + with_gzip_wrapper) != Z_OK) throw std::bad_alloc();
  }
  GzipReader(const GzipReader&) = delete;
  GzipReader& operator=(const GzipReader&) = delete;
  ~GzipReader() { inflateEnd(&stream_); }

  // Returns the number of bytes that it wrote, which is 0 only after the last member.
  std::size_t read(char* place, std::size_t room) {
    const uInt wanted = zlib_size(room);
    stream_.next_out = reinterpret_cast<Bytef*>(place);
    stream_.avail_out = wanted;
    while (stream_.avail_out > 0 && !finished_) inflate_some();
    return wanted - stream_.avail_out;
  }

 private:
  // Caps a size to what one call of zlib can take.
  static uInt zlib_size(std::size_t bytes) { return uInt(std::min<std::size_t>(bytes, 1 << 30)); }

  void inflate_some() {
    const uInt offered = zlib_size(unread_.size());
    stream_.next_in = reinterpret_cast<const Bytef*>(unread_.data());
    stream_.avail_in = offered;
    const int status = inflate(&stream_, Z_NO_FLUSH);
    unread_.remove_prefix(offered - stream_.avail_in);
    if (status == Z_OK) return;
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status != Z_STREAM_END) reject_damage(stream_.msg);
    finished_ = is_zero_fill(unread_);
    if (!finished_ && !is_gzip(unread_)) reject_damage("other bytes follow its end");
    inflateReset(&stream_);
  }

  std::string_view unread_;
  z_stream stream_{};
  bool finished_ = false;
};

// Reads with libarchive. Bytes in none of the `formats` are one entry, which has no name.
class ArchiveReader {
 public:
  ArchiveReader(std::string_view bytes, std::initializer_list<int (*)(archive*)> formats) : bytes_(bytes) {
    if (!reader_) throw std::bad_alloc();
    for (const auto support : formats) support(reader_.get());
    archive_read_support_format_raw(reader_.get());
    archive_read_support_format_empty(reader_.get());
    checked(archive_read_open_memory(reader_.get(), bytes.data(), bytes.size()));
  }

  // Moves to the next regular file, if there is one.
  bool advance() {
    while (true) {
      const int status = archive_read_next_header(reader_.get(), &entry_);
      if (status == ARCHIVE_EOF) return false;
      if (status != ARCHIVE_WARN) checked(status);
      if (archive_entry_filetype(entry_) == AE_IFREG) return true;
    }
  }

  bool packed() const { return archive_format(reader_.get()) != ARCHIVE_FORMAT_RAW; }
  bool compressed() const { return archive_filter_code(reader_.get(), 0) != ARCHIVE_FILTER_NONE; }
  std::string_view unread() const { return bytes_.substr(archive_filter_bytes(reader_.get(), -1)); }

  std::string name() const {
    const char* name = archive_entry_pathname(entry_);
    return name ? name : "";
  }
  Array<char> content() {
    return read_to_end(
        [&](char* place, std::size_t room) { return checked(archive_read_data(reader_.get(), place, room)); });
  }

 private:
  la_ssize_t checked(la_ssize_t result) const {
    if (result < 0) reject_damage(archive_error_string(reader_.get()));
    return result;
  }

  std::string_view bytes_;
  std::unique_ptr<archive, int (*)(archive*)> reader_{archive_read_new(), archive_read_free};
  archive_entry* entry_ = nullptr;
};

// Undoes one layer of compression, or returns nothing if there is none. It reads the bytes to their end, where the
// checksum is; a reader of tar would stop before that.
std::optional<Array<char>> decompress(std::string_view bytes) {
  if (is_gzip(bytes)) {
    GzipReader reader(bytes);
    return read_to_end([&](char* place, std::size_t room) { return reader.read(place, room); });
  }
  ArchiveReader reader(
      bytes, {archive_read_support_filter_bzip2, archive_read_support_filter_xz, archive_read_support_filter_zstd});
  if (!reader.compressed()) return std::nullopt;
  Array<char> content = reader.advance() ? reader.content() : Array<char>();
  if (!is_zero_fill(reader.unread())) reject_damage("other bytes follow its end");
  return content;
}

// A download may have been compressed again on its way.
void decompress_all_layers(Member& file) {
  constexpr int most_layers = 8;
  for (int layer = 0; layer <= most_layers; ++layer) {
    std::optional<Array<char>> content = decompress(file.text());
    if (!content) return;
    file.bytes = std::move(*content);
  }
  reject("the file has been compressed more than ", most_layers, " times over");
}

}  // namespace

std::vector<Member> read_members(const std::string& path, int threads) {
  Member file{"", read_bytes(path, threads)};
  decompress_all_layers(file);
  std::vector<Member> members;
  ArchiveReader reader(file.text(), {archive_read_support_format_tar, archive_read_support_format_zip});
  while (reader.advance()) {
    if (!reader.packed()) {
      members.push_back(std::move(file));
      break;
    }
    members.push_back({reader.name(), reader.content()});
  }
  return members;
}

}  // namespace frond::cli
