// The launches of a program that go to cuBLAS and cuSOLVER.
#pragma once

#include "dense/cuda/library.hpp"
#include "sparse/numeric/cuda/kernels.hpp"

namespace frond::gpu {

// Sends a library_cholesky, library_panel or library_schur launch for one front.
template <class T> void call_library(const KernelLaunch<T>& work, const FrontDescriptor& front, LibraryStream& stream) {
  const Launch& launch = work.launch;
  const DeviceFronts<T>& data = work.data;
  if (launch.action == Action::library_cholesky) {
    DenseLibrary<T>::cholesky(stream, launch.end - launch.begin,
                              panel_of(data, front, 0, launch.begin).from(launch.begin, launch.begin),
                              data.library_info);
    return record_library_pivots(work);
  }

  // A22 -= L21 U12, in the columns of the launch and from `width` rows below the first one's diagonal.
  const bool schur = launch.action == Action::library_schur;
  const Index column = (schur ? front.pivots - front.skew : 0) + launch.first_column;
  const Index row = column + launch.width;
  for (int side = 0; side < (schur ? 1 : data.sides()); ++side) {
    const Columns<T> a = panel_of(data, front, side, launch.begin);
    const Columns<T> b = panel_of(data, front, 1 - side, launch.begin);
    const Columns<T> c = schur ? update_of(data, front, column - front.pivots).from(-front.pivots, -front.pivots)
                               : panel_of(data, front, side, column);
    DenseLibrary<T>::subtract_product(
        stream, front.rows() - row, launch.last_column - launch.first_column, launch.end - launch.begin,
        a.from(row, launch.begin), b.from(column, launch.begin), data.method == Method::cholesky, c.from(row, column));
  }
}

}  // namespace frond::gpu
