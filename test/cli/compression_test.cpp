// Compressed files and archives, whole and damaged.
#include <random>

#include "cli/shell.hpp"
#include "misc/error.hpp"

namespace frond::cli {
namespace {

constexpr const char* compressors[] = {"gzip -n", "bzip2", "xz -0", "zstd"};

class Compressed : public testing::Test {
 protected:
  Compressed() {
    for (int i = 1; i <= 20; ++i) text += join(i, ' ', i, " 1.", random(), '\n');
  }

  // Returns what the script prints when the file `a` holds these bytes.
  std::string output_of(const std::string& script, const std::string& bytes) const {
    shell.put("a", bytes);
    const Result result = shell.run("touch -d 2020-01-01 a; " + script);
    EXPECT_EQ(result.status, 0) << result.err;
    return result.out;
  }
  std::string compressed(const std::string& bytes, const std::string& compressor) const {
    return output_of(compressor + " <a", bytes);
  }

  // Returns the values of the matrix, or none if the file is refused.
  Values values_in(const std::string& bytes) const try {
    fs::remove(shell.folder() / "file");  // overwriting would wait for the disk
    shell.put("file", bytes);
    return read_file(shell.folder() / "file", {}, 1).matrix.values;
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ErrorCode::invalid_input) << error.what();
    return {};
  }

  // Each byte in turn gets a flipped bit, and is then made the end of the file.
  void expect_damage_to_show(const std::string& intact, const std::string& name) {
    const Values right = values_in(text);
    ASSERT_EQ(right.size(), 20);
    ASSERT_EQ(values_in(intact), right) << name;
    for (std::size_t k = 0; k < intact.size(); ++k) {
      std::string flipped = intact;
      flipped[k] ^= char(1 << random() % 8);
      for (const Values& found : {values_in(flipped), values_in(intact.substr(0, k))})
        ASSERT_TRUE(found.empty() || found == right) << name << ", byte " << k << " of " << intact.size();
    }
  }

  Shell shell;
  std::mt19937 random{1};
  std::string text = "%%MatrixMarket matrix coordinate real general\n20 20 20\n";
};

TEST_F(Compressed, FilesShowTheirDamage) {
  for (const char* compressor : compressors) expect_damage_to_show(compressed(text, compressor), compressor);
  expect_damage_to_show(output_of("zip -qX a.zip a; cat a.zip", text), "zip");
  expect_damage_to_show(output_of("zip -qX0 stored.zip a; cat stored.zip", text), "zip without compression");
}

// The padding puts the checksum far behind the end of the archive.
TEST_F(Compressed, ArchivesAreReadAsFarAsTheirChecksum) {
  const std::string tar = output_of("tar -c --blocking-factor 300 a", text);
  for (const char* compressor : compressors) expect_damage_to_show(compressed(tar, compressor), compressor);
}

// Without its second part, the text is still that of a matrix.
TEST_F(Compressed, PartsThatAreJoinedAllCount) {
  const std::size_t cut = text.size() - 5;
  for (const char* compressor : compressors) {
    const std::string first = compressed(text.substr(0, cut), compressor);
    std::string second = compressed(text.substr(cut), compressor);
    EXPECT_EQ(values_in(first + compressed("", compressor) + second), values_in(text)) << compressor;
    EXPECT_EQ(values_in(first + second.substr(0, 2)), Values()) << compressor;
    second[0] ^= 1;
    EXPECT_EQ(values_in(first + second), Values()) << compressor;
  }
}

TEST_F(Compressed, FilesMayBePaddedOrCompressedAgain) {
  EXPECT_EQ(values_in(compressed(text, "gzip") + std::string(1000, '\0')), values_in(text));
  for (const char* other : compressors) {
    EXPECT_EQ(values_in(compressed(compressed(text, "gzip"), other)), values_in(text)) << other;
    EXPECT_EQ(values_in(compressed(compressed(text, other), "gzip")), values_in(text)) << other;
  }
  for (int layer = 0; layer < 9; ++layer) text = compressed(text, "gzip");
  shell.put("deep.gz", text);
  EXPECT_TRUE(shell.fails("frond info deep.gz", 2, "compressed more than 8 times"));
}

TEST_F(Compressed, StandardInputIsVerifiedToo) {
  std::string bytes = compressed(text, "gzip");
  bytes[bytes.size() - 8] ^= 1;
  shell.put("a.gz", bytes);
  EXPECT_TRUE(shell.fails("cat a.gz | frond solve -", 2, "standard input: the compressed data is damaged"));
  EXPECT_TRUE(shell.fails("gzip </dev/null | frond solve -", 2, "standard input: the file is empty"));
}

}  // namespace
}  // namespace frond::cli
