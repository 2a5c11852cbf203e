// Allocates aligned host memory, and asks Linux for huge pages behind large blocks.
#include "misc/array.hpp"

#include <sys/mman.h>

#include <new>

namespace frond {
namespace {

constexpr std::size_t cache_line = 64;
constexpr std::size_t huge_page = std::size_t{2} << 20;

std::align_val_t alignment_for(std::size_t bytes) {
  return std::align_val_t{bytes >= huge_page ? huge_page : cache_line};
}

}  // namespace

void* allocate_host(std::size_t bytes) {
  void* block = ::operator new(bytes, alignment_for(bytes));
  if (bytes >= huge_page) madvise(block, bytes, MADV_HUGEPAGE);
  return block;
}

void free_host(void* block, std::size_t bytes) noexcept { ::operator delete(block, alignment_for(bytes)); }

}  // namespace frond
