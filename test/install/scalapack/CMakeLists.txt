# Frond's search for ScaLAPACK, with a program that is quick to build in the place of the library.
cmake_minimum_required(VERSION 3.25)
project(scalapack_search LANGUAGES C)

find_package(MPI REQUIRED COMPONENTS C)
include(../../../cmake/scalapack.cmake)
add_executable(factor factor.c)
target_link_libraries(factor PRIVATE ${FROND_SCALAPACK_LIBRARIES} MPI::MPI_C)
