find_package(GTest REQUIRED)
find_package(Eigen3 REQUIRED)
find_package(LAPACK REQUIRED)
find_package(nlohmann_json REQUIRED)
include(GoogleTest)

# One program for each folder: numeric_test from numeric/ and, with CUDA, numeric_cuda_test from numeric/cuda/.
# These few link the shared library, as a user would; the others link the internals.
set(cli_libraries frond_cli nlohmann_json::nlohmann_json)
set(solver_libraries frond OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
set(allocation_libraries frond)
set(c_libraries frond)
set(eigen_libraries frond Eigen3::Eigen)
set(petsc_libraries frond_petsc_dependencies)
set(solver_cuda_libraries frond CUDA::cudart_static ${CMAKE_DL_LIBS})

# The suite that every back end passes is compiled once.
add_library(conformance OBJECT numeric/conformance.cpp numeric/problems.cpp numeric/trial.cpp)
target_include_directories(conformance PRIVATE .)
target_compile_options(conformance PRIVATE -O0)
target_link_libraries(conformance PUBLIC frond_core LAPACK::LAPACK GTest::gtest)
set(numeric_libraries conformance)
set(numeric_cuda_libraries conformance frond_cuda_core)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp *_test.cu)
foreach(source ${sources})
  cmake_path(GET source PARENT_PATH folder)
  string(REPLACE / _ name ${folder})
  if((name STREQUAL "petsc" AND NOT FROND_PETSC) OR (name STREQUAL "device_memory" AND NOT TARGET frond_cuda_core))
    continue()
  endif()
  set(libraries frond_core)
  if(name MATCHES "cuda$")
    if(NOT TARGET frond_cuda_core)
      continue()
    endif()
    set(libraries frond_cuda_core)
  endif()
  if(DEFINED ${name}_libraries)
    set(libraries ${${name}_libraries})
  endif()

  if(NOT TARGET ${name}_test)
    add_executable(${name}_test)
    target_include_directories(${name}_test PRIVATE .)
    # Tests spend their time in the library, so they are compiled for build speed.
    target_compile_options(${name}_test PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
    target_link_libraries(${name}_test PRIVATE ${libraries} LAPACK::LAPACK GTest::gtest_main)
    gtest_discover_tests(${name}_test TEST_PREFIX ${name}. NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST
                         PROPERTIES TIMEOUT 300)
  endif()
  target_sources(${name}_test PRIVATE ${source})
endforeach()

if(TARGET device_memory_test)
  # It finds, in a folder of its own, a GPU module whose allocations it controls.
  add_library(counted_module MODULE $<TARGET_OBJECTS:frond_cuda_core> device_memory/counted_allocation.cpp)
  target_include_directories(counted_module PRIVATE .)
  target_link_libraries(counted_module PRIVATE frond_cuda_core)
  target_link_options(counted_module PRIVATE LINKER:--wrap=cudaMalloc,--wrap=cudaFree,--wrap=cudaDeviceGetAttribute
                      LINKER:-soname,libfrond_cuda.so)
  set_target_properties(counted_module PROPERTIES OUTPUT_NAME frond_cuda LIBRARY_OUTPUT_DIRECTORY counted)
  set_target_properties(device_memory_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY counted)
  add_dependencies(device_memory_test counted_module)
endif()

add_dependencies(cli_test frond_command)
add_test(NAME doc.OptionsPageIsCurrent
         COMMAND sh -c [["$0" options --markdown | diff "$1" -]] $<TARGET_FILE:frond_command>
                 ${PROJECT_SOURCE_DIR}/doc/options.md)
add_test(NAME layout.IncludesPointOneWay COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_includes.sh)

# Compiling all the headers together shows any name that two of them define.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS ../include/frond/frond.h* ../src/*.hpp)
list(FILTER headers EXCLUDE REGEX "/simd/")  # each instruction set includes those in a namespace of its own
set(header_libraries frond_core frond_cli)
if(TARGET frond_mpi_core)
  list(APPEND header_libraries frond_mpi_core)
else()
  list(FILTER headers EXCLUDE REGEX "/(${mpi_folders})/[^/]*$")
endif()
if(TARGET frond_cuda_core)
  list(APPEND header_libraries frond_cuda_core)
else()
  list(FILTER headers EXCLUDE REGEX "/cuda/[^/]*$")
endif()
list(TRANSFORM headers REPLACE ".+" "#include \"\\0\"\n")
string(JOIN "" includes ${headers})
file(CONFIGURE OUTPUT all_headers.cpp CONTENT "${includes}")
add_library(all_headers OBJECT ${CMAKE_CURRENT_BINARY_DIR}/all_headers.cpp)
target_compile_options(all_headers PRIVATE -O0)
target_link_libraries(all_headers PRIVATE ${header_libraries})

# Without libFuzzer they are only compiled.
foreach(name readers c_interface)
  if(FROND_SANITIZE MATCHES "fuzzer")
    add_executable(fuzz_${name} fuzz/${name}.cpp)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT fuzz/${name}.cpp)
  endif()
  target_link_libraries(fuzz_${name} PRIVATE frond_cli)
endforeach()

include(integration.cmake)
include(mpi.cmake)

add_executable(frond_small_systems ../bench/small_systems.cpp)
target_link_libraries(frond_small_systems PRIVATE frond Eigen3::Eigen)
