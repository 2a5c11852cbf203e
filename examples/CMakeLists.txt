# A project of its own, which uses an installed Frond. Each example checks its answer, so that ctest can run them.
cmake_minimum_required(VERSION 3.20)
project(frond_examples LANGUAGES C CXX)
enable_testing()

include(CheckLanguage)
check_language(Fortran)
if(CMAKE_Fortran_COMPILER)
  enable_language(Fortran)  # before find_package, which then offers frond::fortran
endif()
find_package(frond REQUIRED OPTIONAL_COMPONENTS mpi)

function(add_example name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${ARGN})
  add_test(NAME ${name} COMMAND ${name})
endfunction()

add_example(finite_elements finite_elements.cpp frond::frond)
add_example(solve_c solve.c frond::c m)
if(CMAKE_Fortran_COMPILER)
  add_example(solve_fortran solve.f90 frond::fortran)
endif()

if(frond_mpi_FOUND)
  add_executable(distributed distributed.cpp)
  target_link_libraries(distributed PRIVATE frond::mpi)
  add_test(NAME distributed COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 3 $<TARGET_FILE:distributed>)
  # With -DCMAKE_CUDA_COMPILER=nvcc.
  if(CMAKE_CUDA_COMPILER)
    enable_language(CUDA)
    add_executable(distributed_gpu distributed_gpu.cu)
    target_compile_features(distributed_gpu PRIVATE cuda_std_17)
    target_link_libraries(distributed_gpu PRIVATE frond::mpi)
    add_test(NAME distributed_gpu COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2 $<TARGET_FILE:distributed_gpu>)
  endif()
endif()

find_package(Eigen3 QUIET)
if(Eigen3_FOUND)
  add_example(eigen eigen.cpp frond::frond Eigen3::Eigen)
endif()

find_path(MFEM_INCLUDE mfem.hpp)
find_library(MFEM_LIBRARY mfem)
if(MFEM_INCLUDE AND MFEM_LIBRARY)
  find_package(MPI COMPONENTS CXX)  # which a parallel MFEM needs
  add_example(mfem_poisson mfem_poisson.cpp frond::frond ${MFEM_LIBRARY} $<TARGET_NAME_IF_EXISTS:MPI::MPI_CXX>)
  target_include_directories(mfem_poisson SYSTEM PRIVATE ${MFEM_INCLUDE})
endif()
