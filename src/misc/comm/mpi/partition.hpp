// Arrays that are cut into one block for each rank, and moves between those blocks and the first rank. Each call is
// collective, and agrees before its first message.
#pragma once

#include "misc/array.hpp"
#include "misc/comm/mpi/communicator.hpp"

namespace frond {

class Partition {
 public:
  Partition() = default;
  Partition(const Communicator& comm, Offset own_count);

  Offset first() const { return starts_[rank_]; }
  Offset count() const { return starts_[rank_ + 1] - first(); }
  Offset total() const { return starts_.back(); }
  Offset start(int rank) const { return starts_[rank]; }
  int owner(Offset item) const;
  bool operator==(const Partition&) const = default;

  // Of column-major arrays. The whole is the first rank's, and its columns are `total()` apart unless told otherwise.
  template <class U>
  void gather(const U* own, U* whole, Offset columns = 1, Offset own_step = 0, Offset whole_step = 0) const {
    move({own, whole, sizeof(U), columns, own_step, whole_step}, true);
  }
  template <class U>
  void scatter(const U* whole, U* own, Offset columns = 1, Offset own_step = 0, Offset whole_step = 0) const {
    move({own, whole, sizeof(U), columns, own_step, whole_step}, false);
  }

  // From the blocks of this partition to those of another of the same items.
  template <class U> void recut(const U* own, const Partition& other, U* others) const {
    recut_bytes(own, other, others, sizeof(U));
  }
  Offset largest_count() const;

  // Empty but on the first rank.
  template <class U> Array<U> gathered(const U* own) const {
    Array<U> whole(rank_ == 0 ? total() : 0);
    gather(own, whole.data());
    return whole;
  }
  template <class U> Array<U> scattered(const U* whole) const {
    Array<U> own(count());
    scatter(whole, own.data());
    return own;
  }

 private:
  struct Arrays {
    const void *own, *whole;
    Offset item_bytes, columns, own_step, whole_step;
  };
  void move(Arrays arrays, bool to_first) const;
  void recut_bytes(const void* own, const Partition& other, void* others, Offset item_bytes) const;

  const Communicator* comm_ = nullptr;
  int rank_ = 0;
  std::vector<Offset> starts_;
};

// The first rank has bytes for each, and calls for_rank(rank) to find them. allocate(bytes) makes room for this one's.
void deal_bytes(const Communicator& comm, const std::function<std::span<const std::byte>(int)>& for_rank,
                const std::function<void*(Offset)>& allocate);

template <class Own, class ForRank> void deal(const Communicator& comm, Own& own, ForRank for_rank) {
  deal_bytes(
      comm, [&](int rank) { return std::as_bytes(std::span(for_rank(rank))); },
      [&](Offset bytes) { return own.resize(bytes / sizeof(typename Own::value_type)), own.data(); });
}

// Gives every rank the first one's vector or string.
template <class Items> void broadcast_items(const Communicator& comm, Items& items) {
  std::size_t count = items.size();
  comm.agree();
  comm.broadcast(&count, 1, 0);
  items.resize(count);
  comm.agree();
  comm.broadcast(items.data(), Offset(count), 0);
}

}  // namespace frond
