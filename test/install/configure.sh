#!/usr/bin/env bash
# One case of what CMake finds. A case whose packages are missing exits with 77. They have Debian's names.
# usage: configure.sh CASE BUILD_FOLDER
set -euo pipefail
here=$(realpath "$(dirname "$0")")
work=$2/configured/$1
system=/usr/lib/$(cc -print-multiarch)
mkl=${MKLROOT-}
unset MKLROOT CRAY_LIBSCI_PREFIX_DIR
rm -rf "$work"
mkdir -p "$work/lib"

skip() {
  echo "$1"
  exit 77
}

need_scalapack_for() { [[ -e $system/libscalapack-$1.so ]] || skip "there is no libscalapack-$1-dev"; }

# expect MPI PATTERN [DEFINITION]... checks the names of the libraries that are found for that MPI, and runs them.
expect() {
  need_scalapack_for "$1"
  cmake -S "$here/scalapack" -B "$work/build" -G Ninja -DMPI_EXECUTABLE_SUFFIX=".$1" "${@:3}"
  grep -E "^FROND_SCALAPACK_LIBRARIES:STRING=$2" "$work/build/CMakeCache.txt"
  cmake --build "$work/build"
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 "mpiexec.$1" -n 1 "$work/build/factor"
}

expect_mkl() {
  [[ $mkl ]] || skip "MKLROOT is not set"
  MKLROOT=$mkl expect "$1" ".*mkl_scalapack_lp64.*mkl_blacs_$2_lp64.*mkl_sequential"
}

case $1 in
  OpenMpi) expect openmpi '.*/libscalapack-openmpi\.so;' ;;
  Mpich) expect mpich '.*/libscalapack-mpich\.so;' ;;
  OtherMpisScalapack)  # It comes first in the search, under a name that does not tell its MPI.
    need_scalapack_for openmpi
    ln -s "$system/libscalapack-openmpi.so" "$work/lib/libscalapack.so"
    expect mpich '.*/libscalapack-mpich\.so;' -DCMAKE_PREFIX_PATH="$work"
    ;;
  NamedScalapack) expect mpich 'scalapack-mpich;blas$' '-DFROND_SCALAPACK_LIBRARIES=scalapack-mpich;blas' ;;
  MklWithOpenMpi) expect_mkl openmpi openmpi ;;
  MklWithMpich) expect_mkl mpich intelmpi ;;
  LibSci)  # Debian's libraries stand in for Cray's, under their names.
    ln -s "$system/libscalapack-mpich.so" "$work/lib/libsci_gnu_mpi.so"
    ln -s "$system/libblas.so" "$work/lib/libsci_gnu.so"
    CRAY_LIBSCI_PREFIX_DIR=$work PE_ENV=GNU expect mpich '.*/libsci_gnu_mpi\.so;.*/libsci_gnu\.so$'
    ;;
  WrapperWithScalapack)  # The compiler links MPI and ScaLAPACK unasked, as Cray's does.
    printf '#!/bin/sh\nexec mpicc.mpich "$@" -lscalapack-mpich\n' >"$work/cc"
    chmod +x "$work/cc"
    expect mpich 'MPI::MPI_C$' -DCMAKE_C_COMPILER="$work/cc"
    ;;
  TooOldCuda)
    printf '#!/bin/sh\necho "Cuda compilation tools, release 11.8, V11.8.89"\n' >"$work/nvcc"
    chmod +x "$work/nvcc"
    cmake -S "$here/../.." -B "$work/build" -G Ninja -DCMAKE_CUDA_COMPILER="$work/nvcc" -DFROND_MPI=OFF \
      -DFROND_COMMAND=OFF -DFROND_TESTS=OFF 2>"$work/warnings"
    grep 'CUDA 11.8 is older than 12.0: building without the GPU back end' "$work/warnings"
    grep -q 'libfrond\.so' "$work/build/build.ninja"
    if grep -q 'libfrond_cuda\.so' "$work/build/build.ninja"; then exit 1; fi
    ;;
  *) exit 2 ;;
esac
