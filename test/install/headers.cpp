// Is compiled as strict C++17, and never run. MFEM's header is left to its example.
#include <frond/frond.h>

#include <array>
#include <frond/eigen.hpp>
#include <frond/frond.hpp>

#if __has_include(<mpi.h>)
#define OMPI_SKIP_MPICXX 1
#define MPICH_SKIP_MPICXX 1
#include <frond/mpi.hpp>
#endif

using Input = frond::DenseView<const double>;
using Output = frond::DenseView<double>;

static_assert(std::is_convertible_v<const int*, frond::IndexArray>);
static_assert(std::is_convertible_v<long long*, frond::IndexArray>);
static_assert(!std::is_convertible_v<const unsigned*, frond::IndexArray>);
static_assert(!std::is_convertible_v<const double*, frond::IndexArray>);

static_assert(std::is_convertible_v<std::vector<double>&, Output>);
static_assert(std::is_convertible_v<std::array<double, 3>&, Output>);
static_assert(std::is_convertible_v<double (&)[3], Output>);
static_assert(std::is_convertible_v<const std::vector<double>&, Input>);
static_assert(std::is_convertible_v<Output, Input>);
static_assert(!std::is_convertible_v<const std::vector<double>&, Output>);
static_assert(!std::is_convertible_v<std::vector<float>&, Input>);
static_assert(!std::is_convertible_v<Input, Output>);

// Only C++20 derives != from ==.
static_assert(std::is_same_v<decltype(frond::Device() != frond::Device()), bool>);
static_assert(std::is_same_v<decltype(frond::Inertia() != frond::Inertia()), bool>);

template class frond::EigenSolver<Eigen::SparseMatrix<double>>;
