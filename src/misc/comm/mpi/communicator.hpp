// All that Frond asks of MPI. Buffers may have any size. Only those of an Exchange may be on a device.
//
// No rank may be left waiting for one that has thrown. So collective work runs inside together(), and calls agree()
// between anything that may throw and its next message: a rank that has thrown answers that call with its error.
#pragma once

#include <mpi.h>

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "misc/array.hpp"
#include "misc/scalar.hpp"

namespace frond {

bool mpi_is_running();
// Its name and version.
std::string mpi_library();

struct Message {
  int peer;
  const void* data;
  Offset bytes;
};

// Messages that are planned once, on persistent requests. Those between two ranks match in their order.
class Exchange {
 public:
  Exchange() = default;
  Exchange(Exchange&&) noexcept = default;
  Exchange& operator=(Exchange&& other) noexcept { return requests_.swap(other.requests_), *this; }
  ~Exchange();

  void run();

 private:
  friend class Communicator;
  std::vector<MPI_Request> requests_;
};

// Room for the messages of one exchange at a time. Whoever has planned on one keeps it alive.
using Mailbox = std::shared_ptr<Array<std::byte>>;

// A set of ranks, on a communicator of its own.
class Communicator {
 public:
  // Larger messages go in pieces, since MPI counts in int.
  explicit Communicator(MPI_Comm communicator, Offset piece_bytes = Offset{1} << 30);
  Communicator(Communicator&& other) noexcept;
  Communicator& operator=(Communicator&&) = delete;
  ~Communicator();

  // Collective over its members alone.
  Communicator subset(int first, int count, int stride) const;
  // Collective. The lowest of the ranks that share this one's memory.
  int node() const;

  MPI_Comm handle() const { return handle_; }
  int rank() const { return rank_; }
  int size() const { return size_; }
  bool leads() const { return rank_ == 0; }

  // The one that all routes share, which is replaced only if it is too small.
  const Mailbox& mailbox(Offset bytes) const;
  Exchange plan(std::span<const Message> sends, std::span<const Message> receives) const;

  template <class U> void broadcast(U* data, Offset count, int root) const {
    broadcast_bytes(data, count * Offset(sizeof(U)), root);
  }
  // From the first rank, for which the others may have to wait long. They then leave it their cores.
  void announce(void* data, int bytes) const;
  // In place. The sum reaches only the root.
  void maximum(double* values, int count) const;
  template <class T> void sum(T* values, Offset count, int root) const {
    sum_reals(values, count * (is_complex<T> ? 2 : 1), sizeof(Real<T>), root);
  }
  template <class U> std::vector<U> from_all(const U& own) const {
    std::vector<U> all(size_);
    gather_to_all(&own, sizeof(U), all.data());
    return all;
  }
  bool on_any(bool holds) const;
  // Given what this rank has for each, returns what each has for this one.
  std::vector<Offset> transpose(const std::vector<Offset>& counts) const;

  // If the work throws on any rank, all throw the Error of the lowest such.
  template <class Work> void together(const Work& work) const { run_together(std::cref(work)); }
  void agree() const;

 private:
  Communicator(const Communicator& parent, MPI_Comm adopted);
  void describe();
  void run_together(const std::function<void()>& work) const;
  void broadcast_bytes(void* data, Offset bytes, int root) const;
  void sum_reals(void* values, Offset count, int real_bytes, int root) const;
  void gather_to_all(const void* own, int bytes, void* all) const;

  MPI_Comm handle_ = MPI_COMM_NULL;
  Offset piece_bytes_;
  mutable Mailbox mailbox_;
  int rank_ = 0, size_ = 1;
};

}  // namespace frond
