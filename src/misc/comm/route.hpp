// A planned exchange between sources and targets, which are the rows of two arrays that are spread over the ranks. A
// target has one source; a source may have many targets. A row holds `width` adjacent values.
#pragma once

#include <map>

#include "misc/comm/partition.hpp"

namespace frond {

// The rows of this rank that are linked to rows of each peer, in an order that both know.
using Links = std::map<int, Array<Index>>;

template <class T> class Route {
 public:
  Route() = default;
  Route(const Communicator& comm, Links sources, Links targets);
  // Collective. Target k has the source wanted[k] in a partitioned array, unless that is `none`.
  Route(const Communicator& comm, const Partition& partition, std::span<const Index> wanted);

  // Plans the messages for rows of this width, unless that is done. The ranks must agree before they use the route.
  void prepare(Index width);
  // Copies each source to its targets.
  void fetch(const T* sources, T* targets);
  // These go the other way: each source becomes its one target, or gains the sum of all its targets.
  void deliver(const T* targets, T* sources);
  void accumulate(const T* targets, T* sources);

 private:
  enum End { source, target };
  template <bool add> void run(End origin, const T* from, T* to);

  const Communicator* comm_ = nullptr;
  Links links_[2];
  Array<Index> own_[2];  // the links that stay on this rank
  Mailbox mailbox_;
  T* buffers_[2] = {};
  Exchange exchanges_[2];  // the messages that leave each end
  Index width_ = 0;
};

}  // namespace frond
