# The GPU back end: a module that the library loads on first use.
if(NOT FROND_CUDA)
  return()
endif()
include(CheckLanguage)
check_language(CUDA)
if(NOT CMAKE_CUDA_COMPILER)
  message(STATUS "No working CUDA compiler: building without the GPU back end")
  return()
endif()

# The architectures depend on the version, and must be set before enable_language() would tell it.
execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE banner COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCH "release ([0-9.]+)" release "${banner}")
set(cuda_version "${CMAKE_MATCH_1}")
if(cuda_version VERSION_LESS 12.0)
  message(WARNING "CUDA ${cuda_version} is older than 12.0: building without the GPU back end")
  return()
endif()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 80-real 90)
  if(cuda_version VERSION_GREATER_EQUAL 12.8)
    list(APPEND CMAKE_CUDA_ARCHITECTURES 100-real 120-real)
  endif()
endif()
enable_language(CUDA)
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)  # which CMake learns in 3.25.2
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
find_package(CUDAToolkit REQUIRED)
# The assembler of CUDA 12.0 miscompiles the pivoting over whole fronts for compute capability 9.0, and those of the next
# two releases are untried. Their builds leave that step to the driver.
if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12.3)
  list(TRANSFORM CMAKE_CUDA_ARCHITECTURES REPLACE "^90(-real)?$" "90-virtual")
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cu src/*.cpp)
list(FILTER sources INCLUDE REGEX "/cuda/[^/]*$")
add_library(frond_cuda_core STATIC ${sources})
set_target_properties(frond_cuda_core PROPERTIES CUDA_STANDARD 20 CUDA_VISIBILITY_PRESET hidden)
target_compile_options(frond_cuda_core PRIVATE
  "$<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda;--expt-relaxed-constexpr;-lineinfo;-Xcompiler=-fopenmp>")
target_link_libraries(frond_cuda_core PUBLIC frond_core CUDA::cudart_static CUDA::cublas CUDA::cusolver)

add_library(frond_cuda MODULE $<TARGET_OBJECTS:frond_cuda_core>)
set_target_properties(frond_cuda PROPERTIES LINKER_LANGUAGE CXX)
target_link_libraries(frond_cuda PRIVATE frond_cuda_core)
target_link_options(frond_cuda PRIVATE LINKER:--as-needed LINKER:--no-undefined)
add_dependencies(frond frond_cuda)
