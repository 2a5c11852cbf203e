// What the drivers of peers on MPI ranks share. The first rank runs the protocol and has the matrix and the vectors, as
// in `mpirun frond bench`; the others follow its orders.
#pragma once

#include <metis.h>
#include <mpi.h>

#include <thread>

#include "harness.hpp"

// Job 0 ends the run.
struct Order {
  int job, argument, complex;
};

// The other ranks sleep, so that the untimed parts have the cores.
inline Order announce(Order order) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibcast(&order, 3, MPI_INT, 0, MPI_COMM_WORLD, &request);
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), !done;)
    std::this_thread::sleep_for(std::chrono::microseconds(20));
  return order;
}

// The position of each unknown in METIS's nested dissection, for a symmetric pattern.
template <class T> std::vector<idx_t> dissect(const Matrix<T>& a) {
  idx_t n = a.n;
  std::vector<idx_t> starts(n + 2, 0), order(n), positions(n);
  const auto for_edges = [&](auto visit) {
    for (int i = 0; i < n; ++i)
      for (int k = a.starts[i]; k < a.starts[i + 1]; ++k)
        if (const int j = a.columns[k]; j > i) visit(i, j), visit(j, i);
  };
  for_edges([&](int i, int /*j*/) { ++starts[i + 2]; });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<idx_t> neighbors(starts.back());
  for_edges([&](int i, int j) { neighbors[starts[i + 1]++] = j; });
  METIS_NodeND(&n, starts.data(), neighbors.data(), nullptr, nullptr, order.data(), positions.data());
  return positions;
}

template <template <class> class Peer, class Follow> int run_on_ranks(int argc, char** argv, Follow follow) {
  int level = 0, rank = 0, status = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0)
    status = run<Peer>(argc, argv), announce({});
  else
    for (Order order{}; (order = announce({})).job != 0;) follow(order);
  MPI_Finalize();
  return status;
}
