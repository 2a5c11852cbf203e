// Assembles the fronts. One warp writes a few lines from the children and from A, so nothing is zeroed, and no two
// threads add to one entry. A line is a column or, on side 1 of LU, a row.
#include "sparse/numeric/cuda/kernel_support.cuh"

namespace frond::gpu {
namespace {

constexpr int warps = 4, lines = task_size::lines;
static_assert(lines * most_gathered == warp_size);

template <class T> __global__ void map_child_rows_kernel(DeviceFronts<T> data, Index fronts) {
  const Index f = blockIdx.x * warps + threadIdx.x / warp_size, lane = WarpTeam::rank();
  await_earlier_kernels();
  if (f >= fronts) return;
  const Front& front = data.fronts[f];
  for (int c = 0; c < front.gathered; ++c) {
    const Front& child = data.fronts[front.children[c]];
    Index* map = data.child_rows + front.child_rows + Offset{c} * front.rows();
    for (Index i = lane; i < front.rows(); i += warp_size) map[i] = none;
    __syncwarp();
    for (Index i = lane; i < child.updates; i += warp_size) map[data.relative_indices[child.update_rows + i]] = i;
  }
}

template <class T> struct ChildLine {
  const T* data = nullptr;
  Index stride = 0;

  ChildLine() = default;
  __device__ ChildLine(const DeviceFronts<T>& fronts, const Front& child, Index line, int side) {
    const Columns<T> update = update_of(fronts, child, line);
    data = side ? &update(line, 0) : &update(0, line), stride = side ? update.leading : 1;
  }
};

// One warp's share: the rows [begin, end) of `count` lines.
template <class T> struct Patch {
  const DeviceFronts<T>& data;
  const Front& front;
  int side;
  bool square;
  Index first_line, count, begin, end;
  Columns<T> target;

  __device__ bool holds(Index i, int line) const { return i < end && (square || i >= first_line + line + side); }

  __device__ void gather_children(ChildLine<T> own) const {
    __shared__ const T* of_warps[warps][warp_size];
    __shared__ Index strides[warps][warp_size];
    const int warp = threadIdx.x / warp_size, lane = WarpTeam::rank();
    of_warps[warp][lane] = own.data, strides[warp][lane] = own.stride;
    const unsigned present = __ballot_sync(whole_warp, own.data != nullptr);
    __syncwarp();
    const auto lines_of = [&](int c) { return present >> c * lines & ((1U << lines) - 1); };
    const Index* maps = data.child_rows + front.child_rows;
    const Index length = front.rows();

    for (Index i = begin + lane; i < end; i += warp_size) {
      // A bit for each line that reaches this row.
      const unsigned reached = (1U << (square ? count : min(count, i - first_line - side + 1))) - 1;
      Index rows[most_gathered];
#pragma unroll
      for (int c = 0; c < most_gathered; ++c) rows[c] = lines_of(c) ? maps[c * length + i] : none;
      T sums[lines] = {};
#pragma unroll
      for (int c = 0; c < most_gathered; ++c) {
        if (!lines_of(c)) continue;
        const unsigned wanted = rows[c] != none ? lines_of(c) & reached : 0;
        const Offset offset = Offset{rows[c]} * strides[warp][c * lines];
#pragma unroll
        for (int line = 0; line < lines; ++line)
          sums[line] += load_if(wanted >> line & 1, of_warps[warp][c * lines + line] + offset);
      }
#pragma unroll
      for (int line = 0; line < lines; ++line)
        if (reached >> line & 1) target(i, line) = sums[line];
    }
  }

  __device__ void add_listed_children() const {
    const Index* starts = data.listed_starts + front.listed_starts + first_line;
    for (int line = 0; line < count; ++line) {
      for (Index e = starts[line]; e < starts[line + 1]; ++e) {
        const ListedRow listed = data.listed_rows[e];
        const Front& child = data.fronts[listed.child];
        const ChildLine<T> source(data, child, listed.row, side);
        for (Index i = WarpTeam::rank(); i < child.updates; i += warp_size)
          if (const Index row = data.relative_indices[child.update_rows + i]; row >= begin && holds(row, line))
            target(row, line) += source.data[Offset{i} * source.stride];
        __syncwarp();
      }
    }
  }

  // Lane k has the first entry of line k. The additions are atomic only so that the loop need not wait for them.
  __device__ void add_entries(Index own_start) const {
    Index starts[lines + 1];
#pragma unroll
    for (int line = 0; line <= lines; ++line) starts[line] = shuffle(own_start, line);
    const T* entries = data.call->entries;
#pragma unroll 2
    for (Index e = starts[0] + WarpTeam::rank(); e < starts[lines]; e += warp_size) {
      const Index row = __ldg(data.line_rows + e);
      const T value = load_if(true, entries + e);
      int line = 0;
#pragma unroll
      for (int later = 1; later < lines; ++later) line += e >= starts[later];
      if (row < begin || row >= end) continue;
      if constexpr (is_complex<T>)
        atomicAdd(&target(row, line).re, value.re), atomicAdd(&target(row, line).im, value.im);
      else
        atomicAdd(&target(row, line), value);
    }
  }
};

template <class T>
__global__ __launch_bounds__(warps* warp_size,
                             sizeof(T) > 8 ? 5 : 8) void assemble_kernel(const __grid_constant__ DeviceFronts<T> data,
                                                                         const Task* tasks, Offset count, bool panel) {
  const Offset index = Offset{blockIdx.x} * warps + threadIdx.x / warp_size;
  if (index >= count) return;
  const Task task = tasks[index];
  const Front& front = data.fronts[task.front];
  const Index rows = front.rows(), pivots = front.pivots, lane = WarpTeam::rank(),
              origin = panel ? 0 : pivots - front.skew;
  const bool square = !panel && data.method == Method::lu;
  const int side = blockIdx.y;
  const Index first_line = origin + task.row * lines, line_count = min(lines, (panel ? pivots : rows) - first_line);
  const Index begin = (square ? origin : first_line) + task.column * task_size::line_rows;
  const Columns<T> target = panel ? panel_of(data, front, side, first_line)
                                  : update_of(data, front, first_line - pivots).from(-pivots, -pivots);
  const Patch<T> patch{data,
                       front,
                       side,
                       square,
                       first_line,
                       line_count,
                       begin,
                       min(rows, begin + task_size::line_rows),
                       target.from(0, first_line)};

  // Lane 8c + k finds line k in child c.
  ChildLine<T> own;
  if (const int c = lane / lines, line = lane % lines; c < front.gathered && line < line_count) {
    const Index found = data.child_rows[front.child_rows + c * rows + first_line + line];
    own = ChildLine<T>(data, data.fronts[front.children[c]], max(found, 0), side);
    if (found == none) own.data = nullptr;
  }
  const Index own_start =
      panel ? data.line_starts[side * data.n + front.first_pivot + first_line + min(lane, line_count)] : 0;
  await_earlier_kernels();

  patch.gather_children(own);
  __syncwarp();
  if (front.listed_starts != none) patch.add_listed_children();
  if (panel) patch.add_entries(own_start);
}

__global__ void nothing() {}

}  // namespace

bool kernels_can_overlap() {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, nothing), "load its kernels");
  return attributes.ptxVersion >= 90;
}

template <class T> void map_child_rows(const DeviceFronts<T>& data, Index fronts, Queue queue) {
  if (fronts > 0)
    queue.launch(map_child_rows_kernel<T>, {unsigned(ceil_div(fronts, warps)), warps * warp_size}, data, fronts);
}

template <class T> void assemble(const Work<T>& work) {
  const bool panel = work.launch.action == Action::assemble_panel;
  const dim3 blocks(unsigned(ceil_div(work.launch.tasks, warps)), panel ? work.data.sides() : 1);
  work.queue.launch(assemble_kernel<T>, {blocks, warps * warp_size}, work.data, work.tasks, work.launch.tasks, panel);
}

#define FROND_INSTANTIATE(T)                                          \
  template void map_child_rows(const DeviceFronts<T>&, Index, Queue); \
  template void assemble(const Work<T>&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::gpu
