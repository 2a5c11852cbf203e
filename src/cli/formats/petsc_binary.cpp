// Reads PETSc's binary files, whose numbers are big-endian, and whose types must be inferred.
#include "cli/formats/petsc_binary.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "cli/limits.hpp"

namespace frond::cli {
namespace {

// Each object starts with the number of its class.
constexpr std::int64_t first_class = 1211211;
constexpr std::int64_t vector_class = 1211214;
constexpr std::int64_t matrix_class = 1211216;
constexpr std::int64_t last_class = 1211230;

class BigEndianReader {
 public:
  // The first integer is a class number, so it has 64 bits if it starts with four zero bytes.
  explicit BigEndianReader(std::string_view bytes)
      : bytes_(bytes), integer_bytes_(bytes.starts_with(std::string(4, '\0')) ? 8 : 4) {}

  std::int64_t position() const { return position_; }
  std::int64_t integer_bytes() const { return integer_bytes_; }
  std::int64_t left() const { return std::ssize(bytes_) - position_; }

  std::int64_t integer() { return integer_bytes_ == 8 ? std::int64_t(take(8)) : std::int32_t(take(4)); }
  double real() { return std::bit_cast<double>(take(8)); }

  // The integer that lies so many bytes ahead; 0 past the end.
  std::int64_t peek(std::int64_t ahead = 0) const {
    BigEndianReader copy = *this;
    copy.position_ += ahead;
    return copy.left() < integer_bytes_ ? 0 : copy.integer();
  }

 private:
  std::uint64_t take(std::int64_t count) {
    if (left() < count) reject("the file ends early");
    std::uint64_t bits = 0;
    for (const char byte : bytes_.substr(position_, count)) bits = bits << 8 | static_cast<unsigned char>(byte);
    position_ += count;
    return bits;
  }

  std::string_view bytes_;
  std::int64_t integer_bytes_;
  std::int64_t position_ = 0;
};

// Decides between real and complex, and allocates `count` entries. The file does not name its scalar type, so this
// takes the one whose values, after so many indices, end where the file ends or another object starts.
void infer_scalar_type(const BigEndianReader& input, std::int64_t indices, std::int64_t count, Entries& a) {
  const auto fits = [&](std::int64_t scalar_bytes) {
    const std::int64_t end = indices * input.integer_bytes() + count * scalar_bytes;
    return end == input.left() || (first_class <= input.peek(end) && input.peek(end) <= last_class);
  };
  if (!fits(8) && !fits(16))
    reject("the file's length does not fit ", count, " real or complex values in double precision");
  a.complex = !fits(8);
  a.resize(count);
}

void read_values(BigEndianReader& input, Entries& a) {
  for (double& value : a.values) {
    value = input.real();
    if (!std::isfinite(value)) reject("a value is not a finite number");
  }
}

Entries read_vector(BigEndianReader& input, const Wanted& wanted) {
  Entries b;
  b.dense = true;
  b.rows = input.integer();
  b.columns = 1;
  check_shape(b, b.rows, wanted);
  infer_scalar_type(input, 0, b.rows, b);
  read_values(input, b);
  return b;
}

Entries read_matrix(BigEndianReader& input, const Wanted& wanted) {
  Entries a;
  a.rows = input.integer();
  a.columns = input.integer();
  const std::int64_t count = input.integer();
  if (count == -1) reject("the matrix is in PETSc's native dense format, which is not read");
  check_shape(a, count, wanted);
  infer_scalar_type(input, a.rows + count, count, a);

  std::int64_t filled = 0;
  for (Index i = 1; i <= a.rows; ++i) {
    const std::int64_t length = input.integer();
    if (length < 0 || length > count - filled) reject("the row lengths do not add up to ", count);
    std::fill_n(a.row.begin() + filled, length, i);
    filled += length;
  }
  if (filled != count) reject("the row lengths do not add up to ", count);
  for (Index& column : a.column) {
    const std::int64_t j = input.integer();
    if (j < 0 || j >= a.columns) reject("the column index ", j, " is out of the range 0 to ", a.columns - 1);
    column = Index(j + 1);
  }
  read_values(input, a);
  return a;
}

Entries read_object(BigEndianReader& input, const Wanted& wanted) {
  return input.integer() == vector_class ? read_vector(input, wanted) : read_matrix(input, wanted);
}

}  // namespace

bool is_petsc_binary(std::string_view bytes) {
  const std::int64_t first = BigEndianReader(bytes).peek();
  return first == matrix_class || first == vector_class;
}

Contents read_petsc_binary(std::string_view bytes, const Wanted& wanted) {
  BigEndianReader input(bytes);
  const auto read = [&] {
    Contents contents{read_object(input, wanted), {}, {}};
    if (wanted.own_right_hand_sides && input.peek() == vector_class)
      contents.right_hand_sides = read_object(input, {contents.matrix.rows});
    return contents;
  };
  return located([&] { return join("byte ", input.position()); }, read);
}

}  // namespace frond::cli
