// Array, the library's vector type, and its allocator.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace frond {

// Large blocks get huge pages, since the first touch of small pages is slow on virtual machines.
void* allocate_host(std::size_t bytes);
void free_host(void* block, std::size_t bytes) noexcept;

template <class T> struct ArrayAllocator {
  using value_type = T;

  ArrayAllocator() = default;
  template <class U> ArrayAllocator(const ArrayAllocator<U>& /*other*/) {}
  T* allocate(std::size_t count) { return static_cast<T*>(allocate_host(count * sizeof(T))); }
  void deallocate(T* block, std::size_t count) noexcept { free_host(block, count * sizeof(T)); }
  // This default-initializes, which leaves numbers unset where std::allocator would zero them.
  template <class U> void construct(U* place) { ::new (static_cast<void*>(place)) U; }
  bool operator==(const ArrayAllocator&) const = default;
};

// A vector aligned to cache lines, whose elements start uninitialized unless a value is given.
template <class T> using Array = std::vector<T, ArrayAllocator<T>>;

}  // namespace frond
