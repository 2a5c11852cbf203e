// A matrix and vectors that each rank makes on its GPU: mpirun -n 4 distributed_gpu. Frond takes the device that owns
// them, and gives MPI device buffers where it can take them. Run `frond devices` under the same launcher to see that.
#include <thrust/device_vector.h>
#include <thrust/transform_reduce.h>

#include <cstdio>
#include <frond/mpi.hpp>

namespace {

constexpr int side = 40, unknowns = side * side * side, stencil = 7;

// Finite differences for -div grad u + shift u, with u = 0 beyond the grid, and the b for which u = 1. Every row has
// seven entries: one for a missing neighbor is a zero on the diagonal, which Frond adds up.
__global__ void assemble(int first, int rows, double shift, int* offsets, int* columns, double* values, double* b) {
  const int row = int(blockIdx.x * blockDim.x + threadIdx.x), i = first + row;
  if (row <= rows) offsets[row] = stencil * row;
  if (row >= rows) return;
  int k = stencil * row;
  columns[k] = i, b[row] = values[k] = 6 + shift;
  for (int stride = 1; stride < unknowns; stride *= side)
    for (int step = -1; step <= 1; step += 2) {
      const int position = i / stride % side + step;
      const bool inside = 0 <= position && position < side;
      columns[++k] = inside ? i + step * stride : i;
      b[row] += values[k] = inside ? -1 : 0;
    }
}

struct DistanceFromOne {
  __host__ __device__ double operator()(double u) const { return fabs(u - 1); }
};

struct Larger {
  __host__ __device__ double operator()(double a, double b) const { return a < b ? b : a; }
};

double solve(int rank, int ranks) {
  const int first = unknowns * rank / ranks, rows = unknowns * (rank + 1) / ranks - first;
  thrust::device_vector<int> offsets(rows + 1), columns(stencil * rows);
  thrust::device_vector<double> values(stencil * rows), u(rows);

  frond::Options options;
  options.device = frond::Device::gpu();
  frond::Solver<double> solver(MPI_COMM_WORLD, options);
  double error = 0;
  for (const double shift : {0.0, 0.5}) {
    // No need to wait for the kernel: the solver follows options.stream, here the default one.
    assemble<<<rows / 256 + 1, 256>>>(first, rows, shift, offsets.data().get(), columns.data().get(),
                                      values.data().get(), u.data().get());
    if (shift == 0)
      solver.factor(frond::block_rows(unknowns, rows, offsets.data().get(), columns.data().get(), values.data().get()));
    else
      solver.refactor(values.data().get());
    solver.solve({u.data().get(), rows}, {u.data().get(), rows});
    error = thrust::transform_reduce(u.begin(), u.end(), DistanceFromOne(), error, Larger());
  }
  MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return error;
}

int rank_in_node() {
  MPI_Comm node = MPI_COMM_NULL;
  int rank = 0;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &rank), MPI_Comm_free(&node);
  return rank;
}

}  // namespace

int main(int argc, char** argv) {
  int level = 0, rank = 0, ranks = 1, devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess) return std::puts("There is no GPU."), 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank), MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  cudaSetDevice(rank_in_node() % devices);
  const double error = solve(rank, ranks);
  if (rank == 0) std::printf("%d unknowns on %d ranks: the largest error is %.1e\n", unknowns, ranks, error);
  MPI_Finalize();
  return error < 1e-11 ? 0 : 1;
}
