#include "misc/comm/mpi/communicator.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <thread>
#include <utility>

#include "misc/error.hpp"
#include "misc/stopwatch.hpp"

namespace frond {
namespace {

void check(int status) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  fail(ErrorCode::device_failure, "MPI failed: ", text.data());
}

template <class Body> void for_pieces(Offset count, Offset most, Body body) {
  for (Offset first = 0; first < count; first += most) body(first, int(std::min(most, count - first)));
}

// An error on its way to all ranks. It needs no memory, which may have run out.
struct Failure : std::exception {
  ErrorCode code{};
  int rank = none;
  std::array<char, 1024> message{};

  void record(ErrorCode cause, int own_rank, const char* text) {
    code = cause, rank = own_rank;
    std::strncpy(message.data(), text, message.size() - 1);
  }
};

// Returns whether any rank has a failure, and replaces this one's with the first.
bool share(const Communicator& comm, Failure& failure) {
  double distance = failure.rank == none ? 0 : comm.size() - failure.rank;
  comm.maximum(&distance, 1);
  if (distance == 0) return false;
  failure.rank = comm.size() - int(distance);
  comm.broadcast(&failure.code, 1, failure.rank);
  comm.broadcast(&failure.message, 1, failure.rank);
  return true;
}

}  // namespace

bool mpi_is_running() {
  int started = 0, ended = 0;
  MPI_Initialized(&started), MPI_Finalized(&ended);
  return started && !ended;
}

std::string mpi_library() {
  std::array<char, 8192> name{};  // as long as any allows, since this may not be the one that Frond was built for
  int length = 0;
  MPI_Get_library_version(name.data(), &length);
  return name.data();
}

Exchange::~Exchange() {
  if (requests_.empty() || !mpi_is_running()) return;
  for (MPI_Request& request : requests_)
    if (request != MPI_REQUEST_NULL) MPI_Request_free(&request);
}

// MPI_Startall may start them in any order.
void Exchange::run() {
  for (MPI_Request& request : requests_) check(MPI_Start(&request));
  check(MPI_Waitall(int(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE));
}

Communicator::Communicator(MPI_Comm communicator, Offset piece_bytes) : piece_bytes_(piece_bytes) {
  check(MPI_Comm_dup(communicator, &handle_));
  describe();
}

Communicator::Communicator(const Communicator& parent, MPI_Comm adopted)
    : handle_(adopted), piece_bytes_(parent.piece_bytes_) {
  describe();
}

Communicator::Communicator(Communicator&& other) noexcept
    : handle_(std::exchange(other.handle_, MPI_COMM_NULL)),
      piece_bytes_(other.piece_bytes_),
      rank_(other.rank_),
      size_(other.size_) {}

Communicator::~Communicator() {
  if (handle_ != MPI_COMM_NULL && mpi_is_running()) MPI_Comm_free(&handle_);
}

void Communicator::describe() {
  check(MPI_Comm_set_errhandler(handle_, MPI_ERRORS_RETURN));
  check(MPI_Comm_rank(handle_, &rank_));
  check(MPI_Comm_size(handle_, &size_));
}

Communicator Communicator::subset(int first, int count, int stride) const {
  constexpr int tag = 1;  // apart from that of the exchanges
  int range[1][3] = {{first, first + (count - 1) * stride, stride}};
  MPI_Group all = MPI_GROUP_NULL, members = MPI_GROUP_NULL;
  MPI_Comm made = MPI_COMM_NULL;
  check(MPI_Comm_group(handle_, &all));
  check(MPI_Group_range_incl(all, 1, range, &members));
  const int status = MPI_Comm_create_group(handle_, members, tag, &made);
  MPI_Group_free(&all), MPI_Group_free(&members);
  check(status);
  return {*this, made};
}

int Communicator::node() const {
  agree();
  MPI_Comm made = MPI_COMM_NULL;
  check(MPI_Comm_split_type(handle_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &made));
  int lowest = rank_;
  Communicator(*this, made).broadcast(&lowest, 1, 0);
  return lowest;
}

const Mailbox& Communicator::mailbox(Offset bytes) const {
  if (!mailbox_ || std::ssize(*mailbox_) < bytes) mailbox_ = std::make_shared<Array<std::byte>>(bytes);
  return mailbox_;
}

Exchange Communicator::plan(std::span<const Message> sends, std::span<const Message> receives) const {
  Exchange exchange;
  const auto add = [&](std::span<const Message> messages, auto prepare) {
    for (const Message& message : messages)
      for_pieces(message.bytes, piece_bytes_, [&](Offset first, int bytes) {
        check(prepare(static_cast<char*>(const_cast<void*>(message.data)) + first, bytes, MPI_BYTE, message.peer, 0,
                      handle_, &exchange.requests_.emplace_back(MPI_REQUEST_NULL)));
      });
  };
  add(receives, MPI_Recv_init), add(sends, MPI_Send_init);
  return exchange;
}

void Communicator::broadcast_bytes(void* data, Offset bytes, int root) const {
  if (size_ == 1) return;
  for_pieces(bytes, piece_bytes_, [&](Offset first, int count) {
    check(MPI_Bcast(static_cast<char*>(data) + first, count, MPI_BYTE, root, handle_));
  });
}

void Communicator::announce(void* data, int bytes) const {
  constexpr double patience_seconds = 2e-3;
  const Stopwatch waited;
  MPI_Request request = MPI_REQUEST_NULL;
  check(MPI_Ibcast(data, bytes, MPI_BYTE, 0, handle_, &request));
  for (int done = 0; check(MPI_Test(&request, &done, MPI_STATUS_IGNORE)), !done;)
    if (const double seconds = waited.seconds(); seconds > patience_seconds)
      std::this_thread::sleep_for(std::chrono::duration<double>(std::min(seconds / 64, 1e-3)));
}

void Communicator::maximum(double* values, int count) const {
  check(MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_DOUBLE, MPI_MAX, handle_));
}

void Communicator::sum_reals(void* values, Offset count, int real_bytes, int root) const {
  if (size_ == 1) return;
  for_pieces(count, piece_bytes_ / real_bytes, [&](Offset first, int reals) {
    void* piece = static_cast<char*>(values) + first * real_bytes;
    check(MPI_Reduce(rank_ == root ? MPI_IN_PLACE : piece, rank_ == root ? piece : nullptr, reals,
                     real_bytes == sizeof(float) ? MPI_FLOAT : MPI_DOUBLE, MPI_SUM, root, handle_));
  });
}

void Communicator::gather_to_all(const void* own, int bytes, void* all) const {
  agree();
  check(MPI_Allgather(own, bytes, MPI_BYTE, all, bytes, MPI_BYTE, handle_));
}

bool Communicator::on_any(bool holds) const {
  double most = holds;
  agree();
  maximum(&most, 1);
  return most > 0;
}

std::vector<Offset> Communicator::transpose(const std::vector<Offset>& counts) const {
  std::vector<Offset> theirs(size_);
  agree();
  check(MPI_Alltoall(counts.data(), 1, MPI_INT64_T, theirs.data(), 1, MPI_INT64_T, handle_));
  return theirs;
}

void Communicator::agree() const {
  if (Failure failure; share(*this, failure)) throw Failure(failure);
}

void Communicator::run_together(const std::function<void()>& work) const {
  Failure failure;
  bool shared = false;
  try {
    work();
  } catch (const Failure& agreed) {
    failure = agreed, shared = true;
  } catch (const Error& error) {
    failure.record(error.code(), rank_, error.what());
  } catch (const std::bad_alloc&) {
    failure.record(ErrorCode::out_of_memory, rank_, "out of host memory");
  } catch (const std::exception& error) {  // an array that is too long, or a thread that cannot start
    failure.record(ErrorCode::out_of_memory, rank_, error.what());
  }
  if (!shared && !share(*this, failure)) return;
  fail(failure.code, failure.rank > 0 ? join("on rank ", failure.rank, ", ") : "", failure.message.data());
}

}  // namespace frond
