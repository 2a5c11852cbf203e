#include "misc/comm/mpi/partition.hpp"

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

Partition::Partition(const Communicator& comm, Offset own_count)
    : comm_(&comm), rank_(comm.rank()), starts_(comm.from_all(own_count)) {
  starts_.push_back(0);
  std::exclusive_scan(starts_.begin(), starts_.end(), starts_.begin(), Offset{0});
}

int Partition::owner(Offset item) const { return int(std::ranges::upper_bound(starts_, item) - starts_.begin()) - 1; }

void Partition::move(Arrays arrays, bool to_first) const {
  const auto part = [&](int peer, const void* data, Offset first, Offset items) {
    return Message{peer, static_cast<const char*>(data) + first * arrays.item_bytes, items * arrays.item_bytes};
  };
  const Offset own_step = std::max(arrays.own_step, count()), whole_step = std::max(arrays.whole_step, total());
  std::vector<Message> own, whole;
  for (Offset c = 0; c < arrays.columns; ++c) {
    if (count() > 0) own.push_back(part(0, arrays.own, c * own_step, count()));
    for (int rank = 0; rank < comm_->size() && rank_ == 0; ++rank)
      whole.push_back(part(rank, arrays.whole, c * whole_step + start(rank), start(rank + 1) - start(rank)));
  }
  run_once(*comm_, to_first ? own : whole, to_first ? whole : own);
}

Offset Partition::largest_count() const {
  Offset largest = 0;
  for (int rank = 0; rank < comm_->size(); ++rank) largest = std::max(largest, start(rank + 1) - start(rank));
  return largest;
}

void Partition::recut_bytes(const void* own, const Partition& other, void* others, Offset item_bytes) const {
  const auto overlaps = [&](const void* block, const Partition& here, const Partition& there) {
    std::vector<Message> messages;
    for (int rank = 0; rank < comm_->size(); ++rank) {
      const Offset begin = std::max(here.first(), there.start(rank)),
                   end = std::min(here.first() + here.count(), there.start(rank + 1));
      if (begin < end)
        messages.push_back(
            {rank, static_cast<const char*>(block) + (begin - here.first()) * item_bytes, (end - begin) * item_bytes});
    }
    return messages;
  };
  run_once(*comm_, overlaps(own, *this, other), overlaps(others, other, *this));
}

void deal_bytes(const Communicator& comm, const std::function<std::span<const std::byte>(int)>& for_rank,
                const std::function<void*(Offset)>& allocate) {
  std::vector<Offset> sizes(comm.size(), 0);
  std::vector<Message> sends;
  for (int rank = 0; rank < comm.size() && comm.leads(); ++rank) {
    const std::span<const std::byte> bytes = for_rank(rank);
    sizes[rank] = std::ssize(bytes);
    sends.push_back({rank, bytes.data(), sizes[rank]});
  }
  const Offset bytes = comm.transpose(sizes)[0];
  const Message receive{0, allocate(bytes), bytes};
  run_once(comm, sends, {&receive, 1});
}

}  // namespace frond
