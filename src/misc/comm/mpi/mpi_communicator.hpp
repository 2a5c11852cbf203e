// The communicator of MPI ranks. All of Frond's own messages go through it.
#pragma once

#include <mpi.h>

#include <string>

#include "misc/comm/communicator.hpp"

namespace frond {

bool mpi_is_running();

// Returns the name and version of the MPI that is loaded.
std::string mpi_library();

// It works on a duplicate of the caller's communicator, and may be destroyed after MPI_Finalize.
class MpiCommunicator final : public Communicator {
 public:
  // Messages larger than `piece_bytes` go in pieces, since MPI counts in int.
  explicit MpiCommunicator(MPI_Comm original, Offset piece_bytes = Offset{1} << 30);
  MpiCommunicator(const MpiCommunicator&) = delete;
  MpiCommunicator& operator=(const MpiCommunicator&) = delete;
  ~MpiCommunicator() override;

  MPI_Comm handle() const { return handle_; }

  // Returns the ranks first, first + stride, and so on. The call is collective over those alone.
  MpiCommunicator subset(int first, int count, int stride) const;

  // Collective. Returns the lowest of the ranks that share this one's memory.
  int node() const;

  void maximum(double* values, int count) const override;
  Exchange plan(std::span<const Message> sends, std::span<const Message> receives) const override;

 private:
  struct Adopted {
    MPI_Comm handle;
  };
  MpiCommunicator(Adopted adopted, Offset piece_bytes);

  void count_ballots(Ballot& ballot, Wait wait) const override;
  void broadcast_bytes(void* data, Offset bytes, int root) const override;
  void sum_reals(void* values, Offset count, int real_bytes, int root) const override;
  void gather_to_all(const void* own, int bytes, void* all) const override;
  void all_to_all(const Offset* own, Offset* theirs) const override;

  MPI_Comm handle_;
  Offset piece_bytes_;
};

}  // namespace frond
