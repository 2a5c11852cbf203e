#include "misc/comm/route.hpp"

namespace frond {
namespace {

// to(to_rows) = from(from_rows), or +=, where null stands for consecutive rows.
template <bool add, class T>
[[gnu::noinline]] void move_rows(const T* from, const Index* from_rows, T* to, const Index* to_rows, Offset rows,
                                 Offset width) {
  const auto move = [](T value, T& place) { place = add ? place + value : value; };
  for (Offset k = 0; k < rows; ++k) {
    const Offset i = from_rows ? from_rows[k] : k, j = to_rows ? to_rows[k] : k;
    if (width == 1)
      move(from[i], to[j]);
    else
      for (Offset c = 0; c < width; ++c) move(from[i * width + c], to[j * width + c]);
  }
}

// Collective. Tells the owners which of their rows this rank wants, and returns those that the others want of it.
Links ask_owners(const Communicator& comm, const Partition& partition, std::span<const Index> wanted,
                 const Links& targets) {
  std::vector<Offset> counts(comm.size(), 0);
  Links asked, sources;
  std::vector<Message> sends, receives;
  for (const auto& [peer, rows] : targets) {
    Array<Index>& items = asked[peer];
    items = rows;
    for (Index& item : items) item = Index(wanted[item] - partition.start(peer));
    counts[peer] = std::ssize(items);
    sends.push_back({peer, items.data(), counts[peer] * Offset(sizeof(Index))});
  }
  counts = comm.exchange_counts(counts);
  for (int peer = 0; peer < comm.size(); ++peer) {
    if (counts[peer] == 0) continue;
    sources[peer].resize(counts[peer]);
    receives.push_back({peer, sources[peer].data(), counts[peer] * Offset(sizeof(Index))});
  }
  Exchange exchange = comm.plan(sends, receives);
  comm.agree();
  exchange.run();
  return sources;
}

// Returns the targets, grouped by the ranks that own their sources.
Links by_owner(const Partition& partition, std::span<const Index> wanted) {
  Links targets;
  Array<Index>* rows = nullptr;
  Offset begin = 0, end = 0;
  for (Index k = 0; k < Index(wanted.size()); ++k) {
    if (wanted[k] == none) continue;
    if (wanted[k] < begin || wanted[k] >= end) {
      const int peer = partition.owner(wanted[k]);
      rows = &targets[peer];
      begin = partition.start(peer);
      end = partition.start(peer + 1);
    }
    rows->push_back(k);
  }
  return targets;
}

}  // namespace

template <class T>
Route<T>::Route(const Communicator& comm, Links sources, Links targets)
    : comm_(&comm), links_{std::move(sources), std::move(targets)} {
  for (const End end : {source, target})
    if (auto own = links_[end].extract(comm.rank())) own_[end] = std::move(own.mapped());
}

template <class T>
Route<T>::Route(const Communicator& comm, const Partition& partition, std::span<const Index> wanted) {
  Links targets = by_owner(partition, wanted);
  Links sources = ask_owners(comm, partition, wanted, targets);
  *this = Route(comm, std::move(sources), std::move(targets));
}

template <class T> void Route<T>::prepare(Index width) {
  Offset rows_in_all = 0;
  for (const Links& links : links_)
    for (const auto& [peer, rows] : links) rows_in_all += std::ssize(rows);
  const Mailbox& mailbox = comm_->mailbox(rows_in_all * width * Offset(sizeof(T)));
  if (width == width_ && mailbox == mailbox_) return;
  width_ = 0;  // should planning fail
  mailbox_ = mailbox;
  std::vector<Message> messages[2];
  T* next = reinterpret_cast<T*>(mailbox->data());
  for (const End end : {source, target}) {
    buffers_[end] = next;
    for (const auto& [peer, rows] : links_[end]) {
      messages[end].push_back({peer, next, Offset(rows.size() * width * sizeof(T))});
      next += rows.size() * width;
    }
  }
  exchanges_[source] = comm_->plan(messages[source], messages[target]);
  exchanges_[target] = comm_->plan(messages[target], messages[source]);
  width_ = width;
}

template <class T> template <bool add> void Route<T>::run(End origin, const T* from, T* to) {
  const End goal = origin == source ? target : source;
  T* next = buffers_[origin];
  for (const auto& [peer, rows] : links_[origin]) {
    move_rows<false>(from, rows.data(), next, nullptr, std::ssize(rows), width_);
    next += rows.size() * width_;
  }
  exchanges_[origin].run();
  move_rows<add>(from, own_[origin].data(), to, own_[goal].data(), std::ssize(own_[goal]), width_);
  next = buffers_[goal];
  for (const auto& [peer, rows] : links_[goal]) {
    move_rows<add>(next, nullptr, to, rows.data(), std::ssize(rows), width_);
    next += rows.size() * width_;
  }
}

template <class T> void Route<T>::fetch(const T* sources, T* targets) { run<false>(source, sources, targets); }
template <class T> void Route<T>::deliver(const T* targets, T* sources) { run<false>(target, targets, sources); }
template <class T> void Route<T>::accumulate(const T* targets, T* sources) { run<true>(target, targets, sources); }

#define INSTANTIATE(T) template class Route<T>;
FROND_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace frond
