// The kernels' entry points. Each sends one launch of a program to a queue.
#pragma once

#include "misc/cuda/queue.hpp"
#include "sparse/numeric/cuda/program.hpp"

namespace frond::gpu {

template <class T> struct Work {
  DeviceFronts<T> data;
  Launch launch;
  const Task* tasks;  // of this launch
  Queue queue;

  // A thread block for each task, and for each of LU's two panels if asked.
  LaunchShape grid(int threads, std::size_t shared_bytes = 0, bool both_sides = true) const {
    return {dim3(unsigned(launch.tasks), both_sides ? data.sides() : 1), threads, shared_bytes};
  }
};

// Whether the kernels that the current device runs were compiled to wait for earlier ones, and so may start early.
bool kernels_can_overlap();

template <class T> void map_child_rows(const DeviceFronts<T>& data, Index fronts, Queue queue);
template <class T> void assemble(const Work<T>& work);
template <class T> void factor_block(const Work<T>& work);
template <class T> void solve_below(const Work<T>& work);
template <class T> void threshold_panel(const Work<T>& work);
template <class T> void record_library_pivots(const Work<T>& work);
template <class T> void update(const Work<T>& work);
template <class T> void invert(const Work<T>& work);
template <class T> void sweep_small_fronts(const Work<T>& work);
template <class T> void sweep_vector(const Work<T>& work);
template <class T> void combine_rows(const Work<T>& work);
template <class T> void multiply_block(const Work<T>& work);

}  // namespace frond::gpu
