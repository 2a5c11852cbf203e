#include "misc/comm/partition.hpp"

#include <algorithm>
#include <numeric>

namespace frond {
namespace {

void run_once(const Communicator& comm, std::span<const Message> sends, std::span<const Message> receives) {
  Exchange exchange = comm.plan(sends, receives);
  comm.agree();
  exchange.run();
}

}  // namespace

Partition::Partition(const Communicator& comm, Offset own_count) : comm_(&comm), starts_(comm.from_all(own_count)) {
  starts_.push_back(0);
  std::exclusive_scan(starts_.begin(), starts_.end(), starts_.begin(), Offset{0});
}

Partition Partition::all_on_first() const {
  Partition whole = *this;
  std::fill(whole.starts_.begin() + 1, whole.starts_.end(), total());
  return whole;
}

Offset Partition::largest_count() const {
  Offset largest = 0;
  for (int rank = 0; rank < comm_->size(); ++rank) largest = std::max(largest, count_of(rank));
  return largest;
}

int Partition::owner(Offset item) const { return int(std::ranges::upper_bound(starts_, item) - starts_.begin()) - 1; }

// Returns a message for each piece of a column that this rank's block has in common with a block of the other
// partition.
std::vector<Message> Partition::overlaps(Block own, const Partition& other, Offset columns, Offset item_bytes) const {
  const Offset step = std::max(own.step, count());
  std::vector<Message> messages;
  for (int rank = 0; rank < comm_->size(); ++rank) {
    const Offset begin = std::max(first(), other.start(rank));
    const Offset end = std::min(first() + count(), other.start(rank + 1));
    for (Offset c = 0; c < columns && begin < end; ++c) {
      const char* piece = static_cast<const char*>(own.data) + (c * step + begin - first()) * item_bytes;
      messages.push_back({rank, piece, (end - begin) * item_bytes});
    }
  }
  return messages;
}

void Partition::redistribute_bytes(Block from, const Partition& target, Block to, Offset columns,
                                   Offset item_bytes) const {
  run_once(*comm_, overlaps(from, target, columns, item_bytes), target.overlaps(to, *this, columns, item_bytes));
}

void deal_bytes(const Communicator& comm, const std::function<std::span<const std::byte>(int)>& for_rank,
                const std::function<void*(Offset)>& allocate) {
  std::vector<Offset> sizes(comm.size(), 0);
  std::vector<Message> sends;
  for (int rank = 0; rank < comm.size() && comm.is_first(); ++rank) {
    const std::span<const std::byte> bytes = for_rank(rank);
    sizes[rank] = std::ssize(bytes);
    sends.push_back({rank, bytes.data(), sizes[rank]});
  }
  const Offset bytes = comm.exchange_counts(sizes)[0];
  const Message receive{0, allocate(bytes), bytes};
  run_once(comm, sends, {&receive, 1});
}

}  // namespace frond
