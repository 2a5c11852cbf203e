# The installed package, and the other languages and libraries. A test whose package is missing shows as skipped.
function(skip_test name reason)
  add_test(NAME ${name} COMMAND sh -c "echo '${reason}'; exit 77")
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

include(CheckLanguage)
check_language(Fortran)
if(CMAKE_Fortran_COMPILER)
  enable_language(Fortran)
  include(../cmake/fortran.cmake)
  add_executable(fortran_test fortran/module_test.f90)
  target_link_libraries(fortran_test PRIVATE frond::fortran)
  add_test(NAME fortran.Module COMMAND fortran_test)
else()
  skip_test(fortran.Module "there is no Fortran compiler")
endif()

if(FROND_PETSC)
  add_dependencies(petsc_test frond_petsc)
  target_compile_definitions(petsc_test PRIVATE PLUG_IN="$<TARGET_FILE:frond_petsc>"
                             MISMATCHED_PLUG_IN="$<TARGET_FILE:mismatched_plug_in>")
  add_library(mismatched_plug_in MODULE petsc/mismatched_plug_in.cpp)
  target_link_libraries(mismatched_plug_in PRIVATE frond_petsc_dependencies)
  target_compile_options(mismatched_plug_in PRIVATE -O0)
  set_target_properties(mismatched_plug_in PROPERTIES CXX_VISIBILITY_PRESET hidden)
  add_dependencies(petsc_test mismatched_plug_in)
else()
  skip_test(petsc.PlugIn "FROND_PETSC is off")
endif()

# Never built, since the tests of the installed package do that. It gives clang-tidy their compile commands.
add_library(examples OBJECT EXCLUDE_FROM_ALL ../examples/eigen.cpp ../examples/finite_elements.cpp ../examples/solve.c
            install/headers.cpp)
target_link_libraries(examples PRIVATE frond Eigen3::Eigen)

# The programs below are built without sanitizers, and cannot load a library that has them.
if(FROND_SANITIZE)
  return()
endif()

set(include_folders $<TARGET_PROPERTY:Eigen3::Eigen,INTERFACE_INCLUDE_DIRECTORIES> ${MPI_C_INCLUDE_DIRS})
foreach(check install symbols headers examples manual)
  add_test(NAME install.${check}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install/check.sh ${check} ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}
                   "-isystem$<JOIN:${include_folders},;-isystem>"
           COMMAND_EXPAND_LISTS)
endforeach()
set_tests_properties(install.install PROPERTIES FIXTURES_SETUP installed)
set_tests_properties(install.symbols install.headers install.examples install.manual
                     PROPERTIES FIXTURES_REQUIRED installed)

foreach(case OpenMpi Mpich OtherMpisScalapack NamedScalapack MklWithOpenMpi MklWithMpich LibSci WrapperWithScalapack
             TooOldCuda)
  add_test(NAME configure.${case} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install/configure.sh ${case} ${PROJECT_BINARY_DIR})
  set_tests_properties(configure.${case} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
endforeach()

if(FROND_PYTHON)
  find_package(Python REQUIRED)
  add_test(NAME python.Module COMMAND ${Python_EXECUTABLE} -m pytest -q -rs -p no:cacheprovider test/python
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(python.Module PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
else()
  skip_test(python.Module "FROND_PYTHON is off")
endif()
