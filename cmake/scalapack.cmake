# Sets FROND_SCALAPACK_LIBRARIES to a ScaLAPACK that was built for MPI::MPI_C, with its BLAS, or to nothing. One built
# for another MPI would link as well, and then crash: the handles of Open MPI are pointers, and those of MPICH and its
# descendants (Intel MPI, Cray MPICH, MVAPICH) are integers.
include(CheckFunctionExists)
include(CheckSymbolExists)

# Rejects a library that was built for the other family. Code for Open MPI names the objects behind its handles.
function(frond_fits_mpi result library)
  file(STRINGS ${library} names REGEX "ompi_mpi_" LIMIT_COUNT 1)
  if((names AND NOT FROND_MPI_IS_OPEN_MPI) OR (FROND_MPI_IS_OPEN_MPI AND NOT names))
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

# Sets `libraries` to the paths of all the NAMES in the FOLDERS, or to nothing if one of them is missing.
function(frond_find_together)
  cmake_parse_arguments(PARSE_ARGV 0 wanted "" "" "NAMES;FOLDERS")
  set(libraries)
  foreach(name ${wanted_NAMES})
    unset(path)
    find_library(path ${name} PATHS ${wanted_FOLDERS} NO_DEFAULT_PATH NO_CACHE)
    if(NOT path)
      set(libraries)
      break()
    endif()
    list(APPEND libraries ${path})
  endforeach()
  return(PROPAGATE libraries)
endfunction()

# MKL and LibSci bring their own BLAS. Frond calls it from its own threads, so it takes their serial builds.
function(frond_find_mkl)
  set(blacs mkl_blacs_intelmpi_lp64)
  if(FROND_MPI_IS_OPEN_MPI)
    set(blacs mkl_blacs_openmpi_lp64)
  endif()
  frond_find_together(NAMES mkl_scalapack_lp64 ${blacs} mkl_gf_lp64 mkl_sequential mkl_core
                      FOLDERS $ENV{MKLROOT}/lib $ENV{MKLROOT}/lib/intel64)
  return(PROPAGATE libraries)
endfunction()

function(frond_find_libsci)
  set(compiler gnu)
  if(DEFINED ENV{PE_ENV})
    string(TOLOWER $ENV{PE_ENV} compiler)
  endif()
  frond_find_together(NAMES sci_${compiler}_mpi sci_${compiler} FOLDERS $ENV{CRAY_LIBSCI_PREFIX_DIR}/lib)
  return(PROPAGATE libraries)
endfunction()

# Debian names the library after its MPI, and other systems put it in that MPI's folder. Debian's CMake package for
# ScaLAPACK is broken.
function(frond_find_netlib)
  list(TRANSFORM MPI_C_LIBRARIES REPLACE "/[^/]*$" "" OUTPUT_VARIABLE mpi_folders)
  unset(path)
  find_library(path NAMES scalapack scalapack-openmpi scalapack-mpich NAMES_PER_DIR HINTS ${mpi_folders}
               VALIDATOR frond_fits_mpi NO_CACHE)
  find_package(BLAS)
  if(path AND BLAS_FOUND)
    set(libraries ${path} ${BLAS_LIBRARIES} PARENT_SCOPE)
  endif()
endfunction()

block()
  set(libraries ${FROND_SCALAPACK_LIBRARIES})
  set(CMAKE_REQUIRED_LIBRARIES MPI::MPI_C)
  check_symbol_exists(OPEN_MPI mpi.h FROND_MPI_IS_OPEN_MPI)
  check_function_exists(pdgetrf_ FROND_COMPILER_LINKS_SCALAPACK)
  if(NOT libraries AND FROND_COMPILER_LINKS_SCALAPACK)
    set(libraries MPI::MPI_C)  # a wrapper such as Cray's cc adds the rest
  endif()
  if(NOT libraries AND DEFINED ENV{MKLROOT})
    frond_find_mkl()
  endif()
  if(NOT libraries AND DEFINED ENV{CRAY_LIBSCI_PREFIX_DIR} AND NOT FROND_MPI_IS_OPEN_MPI)
    frond_find_libsci()
  endif()
  if(NOT libraries)
    frond_find_netlib()
  endif()
  # The cache keeps the choice for a later run of CMake, which may have another environment.
  set(FROND_SCALAPACK_LIBRARIES "${libraries}" CACHE STRING "ScaLAPACK and its BLAS; empty to have them found" FORCE)
endblock()
