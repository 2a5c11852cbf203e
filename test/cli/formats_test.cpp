#include <gtest/gtest.h>

#include <bit>
#include <cstring>
#include <random>

#include "cli/formats/matrix_market.hpp"
#include "cli/formats/read.hpp"
#include "support/errors.hpp"

namespace frond::cli {
namespace {

using Values = std::vector<std::complex<double>>;
using namespace std::complex_literals;
using namespace std::string_literals;

Values values_of(const Entries& dense) {
  Values values(dense.count());
  for (std::int64_t k = 0; k < dense.count(); ++k) values[k] = dense.value<std::complex<double>>(k);
  return values;
}

// Column by column.
Values matrix_in(const std::string& text) { return values_of(to_dense(read_contents(text, {}, 2).matrix)); }

Values own_right_hand_sides_in(const std::string& text) {
  return values_of(read_contents(text, {{}, true}, 2).right_hand_sides.value());
}

testing::AssertionResult refused(const std::string& text, std::string_view words, Wanted wanted = {}) {
  return test::fails_with(ErrorCode::invalid_input, words, [&] { read_contents(text, wanted, 2); });
}

std::string banner(const std::string& words) { return "%%MatrixMarket matrix " + words + "\n"; }
std::string general(const std::string& body) { return banner("coordinate real general") + body; }

TEST(MatrixMarket, ReadsAFileHoweverItIsSaved) {
  for (
      const std::string& text : {
          general("2 2 3\n1 1 4\n2 1 -0.5\n1 2 1e-120\n"),
          "\xEF\xBB\xBF%%matrixmarket  MATRIX Coordinate Real General\r\n% c\r\n\r\n2 2 3\r\n1 1 4\r\n2 1 -.5\r\n1 2 1E-120"s,
          "\n  %MatrixMarket\tmatrix coordinate double general\n 2\t2\t3\n\n\t1\t1\t+4 \n% c\n2 1 -5.0D-01 % c\n1 2 0.1-119\n\n"s,
          general("2 2 5\n1 2 1e-120\n1 1 1\n2 1 -0.5\n1 1 3.\n2 2 1e-999\n"),
          general("2.0 2.0 3.0\n1.0e0 +1 4\n2.000 1 -0.5\n01 02 1e-120\n"),
          banner("array real general") + "2 2\n4\n-0.5\n1e-120\n0\n",
      })
    EXPECT_EQ(matrix_in(text), (Values{4, -0.5, 1e-120, 0})) << text;
}

TEST(MatrixMarket, MirrorsEitherTriangle) {
  const Values symmetric{1, 2. + 3i, 2. + 3i, 0}, hermitian{1, 2. + 3i, 2. - 3i, 0}, skew{0, 2, -2, 0};
  EXPECT_EQ(matrix_in(banner("coordinate complex symmetric") + "2 2 2\n1 1 1 0\n2 1 2 3\n"), symmetric);
  EXPECT_EQ(matrix_in(banner("coordinate complex symmetric") + "2 2 2\n1 1 1 0\n1 2 2 3\n"), symmetric);
  EXPECT_EQ(matrix_in(banner("coordinate complex hermitian") + "2 2 2\n1 1 1 0\n2 1 2 3\n"), hermitian);
  EXPECT_EQ(matrix_in(banner("coordinate complex hermitian") + "2 2 2\n1 1 1 0\n1 2 2 -3\n"), hermitian);
  EXPECT_EQ(matrix_in(banner("array complex hermitian") + "2 2\n1 0\n2 3\n0 0\n"), hermitian);
  EXPECT_EQ(matrix_in(banner("coordinate integer skew-symmetric") + "2 2 1\n1 2 -2\n"), skew);
  EXPECT_EQ(matrix_in(banner("array integer skew-symmetric") + "2 2\n2\n"), skew);
  EXPECT_EQ(matrix_in(banner("coordinate pattern symmetric") + "3 3 2\n2 1\n2 3\n"),
            (Values{0, 1, 0, 1, 0, 1, 0, 1, 0}));
}

TEST(MatrixMarket, ReadsRightHandSides) {
  const auto columns_in = [](const std::string& text) { return values_of(read_contents(text, {2}, 1).matrix); };
  EXPECT_EQ(columns_in(general("2 3 2\n2 1 5\n1 3 7\n")), (Values{0, 5, 0, 0, 7, 0}));
  EXPECT_EQ(columns_in("%%MatrixMarket vector coordinate real general\n2 1\n2 5\n"), (Values{0, 5}));
  EXPECT_EQ(columns_in("%%MatrixMarket vector array complex general\n2\n1 2\n3 4\n"), (Values{1. + 2i, 3. + 4i}));
  EXPECT_EQ(columns_in(banner("array real symmetric") + "2 2\n1\n2\n3\n"), (Values{1, 2, 2, 3}));
  EXPECT_TRUE(refused(banner("array real general") + "1 2\n1\n2\n", "line 2: the right-hand side is 1 by 2", {2}));
  EXPECT_TRUE(refused(general("2000000 2000000000 0\n"), "GB of memory", {2000000}));
}

TEST(MatrixMarket, NamesTheLineAndTheCause) {
  for (const auto& [text, words] : std::vector<std::pair<std::string, std::string>>{
           {"1 1 1\n1 1 1\n", "line 1: there is no '%%MatrixMarket' banner"},
           {"% c\n1 1 1\n1 1 1\n", "line 1: there is no '%%MatrixMarket' banner"},
           {"%%MatrixMarket\xC2\xA0matrix\n", "starts with '%%MatrixMarket\\xc2\\xa0matrix'"},
           {"%%MatrixMarket matrix array real general\r1 1\r1\r", "line 1: the lines end in CR alone"},
           {banner("coordinate real"), "line 1: the banner has nothing in place of one of: general"},
           {banner("coordinate quaternion general"), "line 1: the banner has 'quaternion'"},
           {banner("array pattern general"), "line 1: an array cannot be a pattern"},
           {general(""), "line 1: the number of rows is missing"},
           {general("% c\n2 3 0\n"), "line 3: the matrix is 2 by 3, which is not square"},
           {general("-2 -2 0\n"), "line 2: a size is negative"},
           {general("3000000000 3000000000 1\n1 1 1\n"), "line 2: the matrix is too large"},
           {banner("array real general") + "100000 100000\n1\n", "line 2: the matrix is too large"},
           {general("2 2 1e30\n"), "line 2: the number of entries '1e30' is too large"},
           {general("2 2 1000000\n1 1 1\n"), "line 3: the file ends after 1 of the 1000000 entries"},
           {general("2 2 1\n1 1 1\n\n2 2 1\n"), "line 5: there are more entries than the 1"},
           {general("2 2 1\n3 1 1\n"), "line 3: the row index 3 is out of the range 1 to 2"},
           {general("2 2 1\n1 0 1\n"), "counts from 1"},
           {general("2 2 1\n1.5 1 1\n"), "line 3: the row index '1.5' is not a whole number"},
           {general("2 2 1\n1 1\n"), "line 3: the value is missing"},
           {general("2 2 1\n1 1 1,5\n"), "line 3: the value '1,5' is not a number; use a decimal point"},
           {general("2 2 1\n1 1 1-2\n"), "line 3: the value '1-2' is not a number"},
           {general("2 2 1\n1 1 1\0x\n"s), "line 3: the value '1\\x00x' is not a number"},
           {general("2 2 1\n1 1 NaN\n"), "line 3: the value 'NaN' is not a finite number"},
           {general("2 2 1\n1 1 1e999\n"), "line 3: the value '1e999' is not a finite number"},
           {general("2 2 1\n1 1 1 2\n"), "line 3: the entry is followed by '2'"},
           {banner("coordinate complex general") + "2 2 1\n1 1 1\n", "line 3: the imaginary part is missing"},
           {banner("coordinate real symmetric") + "2 2 2\n1 2 1\n2 1 1\n",
            "both triangles are stored: (2, 1) and (1, 2)"},
       })
    EXPECT_TRUE(refused(text, words)) << text;
}

TEST(MatrixMarket, WarnsOfValuesInAPattern) {
  const Contents contents = read_contents(banner("coordinate pattern general") + "1 1 1\n1 1 7\n", {}, 1);
  EXPECT_EQ(contents.matrix.values[0], 1);
  ASSERT_EQ(contents.warnings.size(), 1);
  EXPECT_TRUE(contents.warnings[0].starts_with("line 3 has a value"));
}

TEST(MatrixMarket, KeepsOrderAndLineNumbersAcrossThreads) {
  constexpr int n = 100000;
  std::string text = general("100000 100000 100000\n");
  for (int i = 1; i <= n; ++i) text += std::to_string(i) + " 1 " + std::to_string(i) + (i % 10 ? "\n" : "\n% c\n");
  const Entries a = read_contents(text, {}, 3).matrix;
  ASSERT_EQ(a.count(), n);
  for (int k = 0; k < n; ++k) ASSERT_TRUE(a.row[k] == k + 1 && a.values[k] == k + 1) << k;
  text[text.find("\n99001 ") + 1] = text[text.find("\n50001 ") + 1] = 'x';
  EXPECT_TRUE(refused(text, "line 55003: the row index 'x0001'"));
}

TEST(MatrixMarket, WritesWhatReadsBackToTheSameBits) {
  Entries x{20001, 2, Symmetry::general, true, true, {}, {}, {-0.0, 5e-324, 1.7976931348623157e308, 0.1}};
  std::mt19937_64 random(1);
  while (x.count() < x.rows * x.columns)
    if (const auto value = std::bit_cast<double>(random()); std::isfinite(value)) x.values.push_back(value);
  std::string text;
  write_matrix_market(x, 3, [&](std::string_view piece) { text += piece; });
  const Entries back = read_contents(text, {x.rows}, 2).matrix;
  ASSERT_EQ(back.values.size(), x.values.size());
  EXPECT_EQ(std::memcmp(back.values.data(), x.values.data(), x.values.size() * sizeof(double)), 0);
}

std::string boeing(const std::string& type, const std::string& rest, int right_hand_side_lines = 0) {
  return "Title\n 3 1 1 1 " + std::to_string(right_hand_side_lines) + "\n" + type + "  2  2  3  0\n" + rest;
}

TEST(HarwellBoeing, ReadsFieldsHoweverTheyAreLaidOut) {
  for (const std::string& text : {
           boeing("RUA", "(3I3) (3I3) (3E10.2)\n  1  3  4\n  1  2  2\n  0.40E+01 -0.50E+00  0.20E+02\n"),
           boeing("RUA", "(2I1)(3I1)(2D9.2)\r\n13\r\n4\r\n122\r\n+0.40D+01-0.50D+00\r\n 0.20D 02\r\n"),
           boeing("rua", "(3i2) (3i2) (1p,3e25.16)\n 1 3 4\n 1 2 2\n4.0e0 -5.0e-1 2.0e1"),
           boeing("RUA", "(3I2) (3I2) (1P3F6.1)\n 1 3 4   CARD 1\n 1 2 2\n  40.0  -5.0 200.0\n"),
       })
    EXPECT_EQ(matrix_in(text), (Values{4, -0.5, 0, 20})) << text;
}

TEST(HarwellBoeing, FollowsAnyFormatThatFortranReads) {
  for (const auto& [format, lines] : std::vector<std::pair<std::string, std::string>>{
           {"(1X,3F4.1)", "  4.0-0.520.0"},
           {"(2(1X,F4.1))", "  4.0 -0.5\n 20.0"},
           {"( 3 ( F4.1 , X ) )", " 4.0,-0.5,20.0"},
           {"(F3.1,F4.1,ES7.1E1)", "4.0-0.5 2.0E+1"},
           {"(2(2(F4.1),2X))", " 4.0-0.5  20.0"},
           {"(T3,F3.1,TR1,2G4.1)", "  4.0 -0.520.0"},
           {"(T11,F5.1,TL10,F5.1,T1,F5.1)", " 20.0 -0.5  4.0"},
           {"(F4.1/2F4.1/)", " 4.0\n-0.520.0\n"},
           {"(3X,F3.1,1(F4.1))", "   4.0-0.5\n20.0"},
           {"(SP,BZ,3(F5.1,:))", " +4.0 -0.5+20.0"},
           {"(-1P,F4.1,0P,F4.1,2PF6.0)", " 0.4-0.5 2000."},
           {"(F5.1,1P,F5.1)", "  4.0 -5.0\n200.0"},
           {"(3X,3F4.1)", "1.  4.0-0.520.0 9."},
           {"(1X,3F9.1)", "4.0 -0.5 20.0"},
           {"(1000000F5.1)", "  4.0 -0.5 20.0"},
       })
    EXPECT_EQ(matrix_in(boeing("RUA", "(1X,3I1) (3(I1.1)) " + format + "\n 134\n122\n" + lines)),
              (Values{4, -0.5, 0, 20}))
        << format;
}

TEST(HarwellBoeing, RefusesAFormatThatIsAbsurdOrAmbiguous) {
  for (const auto& [format, words] : std::vector<std::pair<std::string, std::string>>{
           {"(99999999999999999999F4.1)", "has a count or a width above"},
           {"(999999999(1X,F4.1))", "has a count or a width above"},
           {"(99999(99999(99999(F4.1))))", "repeats too often"},
           {"(99999(99999(99999())),F4.1)", "repeats too often"},
           {"(999999F999999.1)", "too long a line"},
           {std::string(100000, '(') + "F4.1" + std::string(100000, ')'), "is too long"},
           {"(0F4.1)", "missing or zero"},
           {"(3F)", "missing or zero"},
           {"(-3F4.1)", "belongs to no scale factor"},
           {"()", "has no field"},
           {"(F4.1,2(1X))", "has no field"},
           {"(*)", "has '*' in place of an I, F, E, D or G field"},
           {"(3F4.1", "there are 2 Fortran formats in place of 3"},
           {"(1P,3G6.1)", "line 7: the value '3.0' is in a G field after 1P"},
           {"(BZ,3E6.1)", "line 7: the field at column 1 has blanks that BZ would read as zeros"},
       })
    EXPECT_TRUE(refused(boeing("RUA", "(3I2) (3I2) " + format + "\n 1 3 4\n 1 2 2\n4.0E1 2.0E1 3.0\n"), words))
        << format.substr(0, 40);
}

TEST(HarwellBoeing, PassesOverGuessesAndSolutions) {
  const auto file = [](const std::string& line, const std::string& rest) {
    return boeing("RUA", "(3I2) (3I2) (3I2) (2F4.1)\n" + line + "\n 1 3 4\n 1 2 2\n 1 2 3\n" + rest, 3);
  };
  for (const std::string type : {"F  ", "FG ", "F X", "FGX", "FNX", "f x"})
    EXPECT_EQ(own_right_hand_sides_in(file(type + "   1   0", " 7.0 8.0\n 1.0 2.0\n 3.0 4.0\n")), (Values{7, 8}));
  EXPECT_EQ(own_right_hand_sides_in(file("M X   1   1", " 1 2\n 2\n 7.0\n 1.0 2.0\n")), (Values{0, 7}));
  EXPECT_TRUE(refused(file("  X   1   0", " 7.0 8.0\n"), "starts with neither F nor M", {{}, true}));
}

TEST(HarwellBoeing, ReadsEachType) {
  const std::string lower = "\n 1 3 4\n 1 2 2\n";
  EXPECT_EQ(matrix_in(boeing("PSA", "(3I2) (3I2)" + lower)), (Values{1, 1, 1, 1}));
  EXPECT_EQ(matrix_in(boeing("iza", "(3I2) (3I2) (3I2)" + lower + " 0 5 0\n")), (Values{0, 5, -5, 0}));
  EXPECT_EQ(matrix_in(boeing("CHA", "(3I2) (3I2) (4F3.0)" + lower + " 1. 0. 2. 3.\n 4. 0.\n")),
            (Values{1, 2. + 3i, 2. - 3i, 4}));
}

TEST(HarwellBoeing, ReadsAMatrixWithNoEntries) {
  EXPECT_EQ(matrix_in("Title\n 1 1 0 0\nRUA 2 2 0\n(3I2) (3I2) (3I2)\n 1 1 1\n"), Values(4));
}

TEST(HarwellBoeing, ReadsRightHandSides) {
  const std::string formats = "(3I2) (3I2) (3I2) (2F4.1)\n", matrix = " 1 3 4\n 1 2 2\n 1 2 3\n";
  EXPECT_EQ(own_right_hand_sides_in(boeing("RUA", formats + "F  1  0\n" + matrix + " 7.0 8.0\n", 1)), (Values{7, 8}));
  EXPECT_EQ(own_right_hand_sides_in(boeing("RUA", formats + "M  2  1\n" + matrix + " 1 1 2\n 1\n 7.0\n", 3)),
            (Values{0, 0, 7, 0}));
  const std::string supplement = "Title\nrhsrd CASE     r             2             1             2\n(2F4.1)\n 7.0 8.0";
  EXPECT_EQ(values_of(read_contents(supplement, {2}, 1).matrix), (Values{7, 8}));
}

TEST(HarwellBoeing, NamesTheLineAndTheCause) {
  const std::string formats = "(3I2) (3I2) (3F4.1)\n";
  EXPECT_TRUE(refused(boeing("RUE", formats), "line 3: the matrix is in elemental form"));
  EXPECT_TRUE(refused(boeing("RUA", "(3I2) (3I2) (3A4)\n"), "line 4: the Fortran format '(3a4)'"));
  EXPECT_TRUE(refused(boeing("RUA", formats + " 1 5 4\n"), "line 5: column pointer 2 is 5"));
  EXPECT_TRUE(refused(boeing("RUA", formats + " 0 2 3\n"), "line 5: column pointer 1 is 0"));
  EXPECT_TRUE(refused(boeing("RUA", formats + " 1 3 4\n 1 3 2\n"), "line 6: the row index 3 is out of the range"));
  EXPECT_TRUE(refused(boeing("RUA", formats + " 1 3 4\n 1 2 2\n"), "line 6: the file ends 3 numbers short"));
  EXPECT_TRUE(
      refused(boeing("RUA", formats + " 1 3 4\n 1 2 2\n 1.0 2.0\n"), "line 7: the line has 2 of the 3 numbers"));
  EXPECT_TRUE(refused(boeing("RUA", formats + " 1 3 4\n 1 2 2\n 1.0  20 3.0\n"),
                      "line 7: the value '20' has no decimal point"));
}

std::string petsc_object(int integer_bytes, const std::vector<std::int64_t>& integers,
                         const std::vector<double>& reals) {
  std::string bytes;
  const auto append = [&](std::uint64_t bits, int count) {
    while (count--) bytes += char(bits >> 8 * count);
  };
  for (const std::int64_t integer : integers) append(integer, integer_bytes);
  for (const double real : reals) append(std::bit_cast<std::uint64_t>(real), 8);
  return bytes;
}

TEST(PetscBinary, ReadsEachIndexAndScalarType) {
  for (const int width : {4, 8}) {
    const std::vector<std::int64_t> pattern{1211216, 2, 2, 3, 2, 1, 0, 1, 1};
    const std::string real = petsc_object(width, pattern, {1, 2, 3}), b = petsc_object(width, {1211214, 2}, {7, 8});
    EXPECT_EQ(matrix_in(real), (Values{1, 0, 2, 3}));
    EXPECT_EQ(matrix_in(petsc_object(width, pattern, {1, 2, 3, 4, 5, 6})), (Values{1. + 2i, 0, 3. + 4i, 5. + 6i}));
    EXPECT_EQ(own_right_hand_sides_in(real + b), (Values{7, 8}));
    EXPECT_EQ(values_of(read_contents(b, {2}, 1).matrix), (Values{7, 8}));
    EXPECT_TRUE(refused(real.substr(0, real.size() - 1), "length does not fit"));
    EXPECT_TRUE(
        refused(petsc_object(width, {1211216, 1, 1, 1, 1, 1}, {1}), "column index 1 is out of the range 0 to 0"));
    EXPECT_TRUE(refused(petsc_object(width, {1211216, 1, 1, 1, 2, 0}, {1}), "row lengths"));
  }
}

}  // namespace
}  // namespace frond::cli
