// The cuBLAS and cuSOLVER calls of large fronts, on blocks in device memory.
#pragma once

#include "dense/columns.hpp"
#include "misc/cuda/library_stream.hpp"
#include "misc/scalar.hpp"

namespace frond::gpu {

template <class T> struct DenseLibrary {
  // C -= A B^T, with B conjugated if asked.
  static void subtract_product(LibraryStream& stream, Index rows, Index columns, Index depth, Columns<T> a,
                               Columns<T> b, bool conjugate_b, Columns<T> c);
  // A = L L^H. `info` is LAPACK's, in device memory.
  static void cholesky(LibraryStream& stream, Index size, Columns<T> a, int* info);
  // Has the libraries load their kernels, which they otherwise do during the first factorization.
  static void load_kernels();
};

}  // namespace frond::gpu
