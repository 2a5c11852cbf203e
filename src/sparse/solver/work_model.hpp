// Estimates of time from counted work, for the choice of a device and of the precision of the factors.
#pragma once

#include <frond/report.hpp>

#include "misc/types.hpp"

namespace frond {

// What a GPU's driver says of it. The defaults are those of an A100.
struct GpuTraits {
  int processors = 108;
  double hertz = 1.4e9;
  int single_to_double = 2;  // how many times faster single precision is
  double bytes_per_second = 1.5e12;
};

// What a solver has done, or is about to do.
struct Workload {
  Offset factorizations = 1;
  Offset solves = 1;   // applications of the factors
  Offset columns = 1;  // of all those
};

class WorkModel {
 public:
  // The report gives the size of the factors. `scalar_bytes` is of the matrix's type.
  WorkModel(const Report& report, int scalar_bytes, bool complex, bool data_on_device);

  double host_seconds(const Workload& work, int threads) const;
  double gpu_seconds(const Workload& work, const GpuTraits& gpu, bool single_precision_factors) const;
  // For a matrix in double precision that is solved a few times for each factorization.
  bool is_faster_in_single_precision(const GpuTraits& gpu) const;

 private:
  double flops_;  // real ones
  double factor_bytes_, matrix_bytes_, vector_bytes_;
  bool is_double_, data_on_device_;
};

}  // namespace frond
