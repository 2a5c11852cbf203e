// Estimates of time from counted work, for the choice of a device and of the precision of the factors.
#pragma once

#include <frond/report.hpp>

#include "misc/types.hpp"
#include "sparse/numeric/gpu_module.hpp"

namespace frond {

// What a solver has done, or is about to do.
struct Workload {
  Offset factorizations = 1;
  Offset solves = 1;   // applications of the factors
  Offset columns = 1;  // the columns of all those applications
};

class WorkModel {
 public:
  // The report gives the size of the factors. `scalar_bytes` is of the matrix's type.
  WorkModel(const Report& report, int scalar_bytes, bool complex, bool data_on_device);

  double host_seconds(const Workload& work, int threads) const;
  double gpu_seconds(const Workload& work, const GpuTraits& gpu, bool single_precision_factors) const;
  // Assumes a matrix in double precision that is solved a few times for each factorization.
  bool is_faster_in_single_precision(const GpuTraits& gpu) const;

 private:
  double flops_;  // real ones
  double factor_bytes_, matrix_bytes_, vector_bytes_;
  bool is_double_, data_on_device_;
};

}  // namespace frond
