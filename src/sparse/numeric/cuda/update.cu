// C -= lower upper^T, tile by tile, on the rest of the panels or on the update matrices. An update matrix is written
// once for each band of the panel, and the children are gathered the first time.
#include "dense/cuda/tile_product.cuh"
#include "sparse/numeric/cuda/kernel_support.cuh"

namespace frond::gpu {
namespace {

template <class T, class Shape> using UpdateTile = TileProduct<T, Shape, Contiguous::aligned, Contiguous::aligned>;

// Where a tile's entries lie in the gathered children.
template <class T, class Shape> struct ChildSources {
  const T* columns[most_gathered][Shape::size];  // null if the child lacks the column
  Index rows[most_gathered][Shape::size];        // `none` if the child lacks the row

  __device__ void find(const DeviceFronts<T>& data, const FrontDescriptor& front, Index first_row, Index first_column) {
    const Index size = front.rows();
    const bool is_column = threadIdx.x >= Shape::size;
    const Index place = threadIdx.x % Shape::size;
    const Index local = (is_column ? first_column : first_row) + place;
    if (threadIdx.x >= 2 * Shape::size) return;
#pragma unroll
    for (int c = 0; c < most_gathered; ++c) {
      if (c >= front.gathered) break;
      const Index found = local < size ? data.child_rows[front.child_rows + Offset{c} * size + local] : none;
      const T* column = &update_of(data, data.fronts[front.children[c]], found)(0, found);
      if (is_column)
        columns[c][place] = found == none ? nullptr : column;
      else
        rows[c][place] = found;
    }
  }
};

// A22 -= L21 U12 on one tile. On its first visit to an update matrix, A22 is the sum of the gathered children.
template <class T, class Shape>
__global__ __launch_bounds__(Shape::threads, 512 / Shape::threads) void update_kernel(DeviceFronts<T> data,
                                                                                      const Task* tasks,
                                                                                      Launch launch) {
  using Tile = UpdateTile<T, Shape>;
  const Task task = tasks[blockIdx.x];
  const FrontDescriptor& front = data.fronts[task.front];
  const bool schur = launch.action == Action::update_schur;
  const int side = blockIdx.y;
  const Index pivots = front.pivots;
  const Index origin = schur ? pivots - front.skew : launch.first_column;
  const Index first_row = origin + task.row * Shape::size;
  const Index first_column = origin + task.column * Shape::size;
  const Index rows = front.rows() - first_row;
  const Index columns = (schur ? front.rows() : min(launch.last_column, pivots)) - first_column;
  // Entries with i - j below this lie above the diagonal.
  const Index diagonal = schur && data.method == Method::lu ? -Shape::size : first_column - first_row + side;
  const Columns<T> a = panel_of(data, front, side, launch.begin).from(first_row, 0);
  const Columns<T> b = panel_of(data, front, 1 - side, launch.begin).from(first_column, 0);
  const Columns<T> c = schur ? update_of(data, front, first_column - pivots + Tile::first_column())
                                   .from(first_row - pivots, first_column - pivots)
                             : panel_of(data, front, side, first_column).from(first_row, first_column);
  const int gathered = schur && !front.preassembled && front.band_begin(launch.begin) == 0 ? front.gathered : none;
  await_earlier_kernels();

  const StepRange steps = schur ? StepRange{front.band_begin(launch.begin), front.band_end(launch.begin)}
                          : launch.action == Action::update_latest ? data.latest_steps[task.front]
                                                                   : StepRange{launch.begin, launch.end};
  const Index unfinished = schur ? pivots : steps.end;
  const bool wanted =
      Tile::first_row() < rows && Tile::first_column() < columns && Tile::end_row() - Tile::first_column() > diagonal;
  // A pair is moved whole if either entry is wanted: the other lies in padding or just above the diagonal.
  const auto inside = [&](int i, int j) {
    return i < rows && j < columns && i + int(Tile::paired) - j >= diagonal && first_column + j >= unfinished;
  };

  __shared__ ChildSources<T, Shape> children;
  Tile tile;
  tile.accumulate(steps.begin, steps.end, Aligned<T>{a.data, a.leading, rows}, Aligned<T>{b.data, b.leading, columns},
                  false, data.method == Method::cholesky, wanted, [&] {
                    if (gathered > 0) {
                      children.find(data, front, first_row, first_column);
                      __syncthreads();
                    }
                  });
  if (!wanted) return;

  // C comes in last, or each of the many small terms would be rounded to its size.
  if (gathered == none) {
    tile.for_each_pair([&](int i, int j, T& sum, T& next) {
      Pair<T> old{};
      if constexpr (Tile::paired)
        old = inside(i, j) ? reinterpret_cast<const Pair<T>&>(c(i, j)) : old;
      else
        old = {inside(i, j) ? c(i, j) : T(0), inside(i + 8, j) ? c(i + 8, j) : T(0)};
      sum -= old.first;
      next -= old.second;
    });
  }
  for (int child = 0; child < gathered; ++child) {
    const Index* child_rows = children.rows[child];
    const T* const* child_columns = children.columns[child];
    if (__all_sync(whole_warp, child_rows[(Tile::first_row() + WarpTeam::rank()) % Shape::size] == none) ||
        __all_sync(whole_warp, !child_columns[(Tile::first_column() + WarpTeam::rank()) % Shape::size]))
      continue;
    tile.for_each([&](int i, int j, T& sum) {
      const T* column = child_columns[j];
      const Index row = child_rows[i];
      sum -= load_if(column && row != none && i - j >= diagonal, column + row);
    });
  }

  if constexpr (Tile::paired)
    tile.for_each_pair([&](int i, int j, T sum, T next) {
      if (inside(i, j)) reinterpret_cast<Pair<T>&>(c(i, j)) = {-sum, -next};
    });
  else
    tile.for_each([&](int i, int j, T sum) {
      if (inside(i, j)) c(i, j) = -sum;
    });
}

template <int size, int warps_across, class T> void launch_update(const KernelLaunch<T>& work) {
  using Shape = TileShape<size, 2, warps_across*(sizeof(T) > 8 ? 2 : 1), 2>;
  const LaunchShape grid =
      work.grid(Shape::threads, UpdateTile<T, Shape>::shared_bytes, work.launch.action != Action::update_schur);
  work.queue.launch(update_kernel<T, Shape>, grid, work.data, work.tasks, work.launch);
}

}  // namespace

template <class T> void update(const KernelLaunch<T>& work) {
  using namespace task_size;
  if (work.launch.width == small_tile)
    launch_update<small_tile, 1>(work);
  else
    launch_update<large_tile, 2>(work);
}

#define FROND_INSTANTIATE(T) template void update(const KernelLaunch<T>&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::gpu
