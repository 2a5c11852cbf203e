#include "sparse/solver/work_model.hpp"

#include <algorithm>

namespace frond {
namespace {

// A further column of a block costs about this share of a solve.
constexpr double column_share = 0.15;

double single_solves(const Workload& work) {
  return double(work.solves) + column_share * double(work.columns - work.solves);
}

}  // namespace

WorkModel::WorkModel(const Report& report, int scalar_bytes, bool complex, bool data_on_device)
    : flops_(report.flops * (complex ? 4 : 1)),
      factor_bytes_(double(report.factor_entries) * scalar_bytes),
      matrix_bytes_(double(report.entries) * scalar_bytes),
      vector_bytes_(double(report.n) * scalar_bytes),
      is_double_(scalar_bytes == (complex ? 16 : 8)),
      data_on_device_(data_on_device) {}

double WorkModel::host_seconds(const Workload& work, int threads) const {
  const double flops_per_second = (is_double_ ? 3e10 : 6e10) * threads, bytes_per_second = 8e9 * std::min(threads, 8);
  const double factorization =
      flops_ / flops_per_second + (2 * factor_bytes_ + 4 * matrix_bytes_ + 50 * vector_bytes_) / bytes_per_second;
  const double solve = (2 * factor_bytes_ + 2 * matrix_bytes_) / bytes_per_second;
  return double(work.factorizations) * factorization + single_solves(work) * solve;
}

double WorkModel::gpu_seconds(const Workload& work, const GpuTraits& gpu, bool single_precision_factors) const {
  // A processor makes 128 multiply-adds a cycle, and a sparse factorization gets about a third of them.
  const double single_rate = gpu.processors * gpu.hertz * 256 / 3;
  const double flops_per_second = single_rate / (is_double_ && !single_precision_factors ? gpu.single_to_double : 1);
  const double factor_bytes = factor_bytes_ / (single_precision_factors ? 2 : 1),
               bytes_per_second = gpu.bytes_per_second / 2;
  const double seconds_per_copied_byte = data_on_device_ ? 0 : 5e-11;
  constexpr double factorization_latency = 1e-3, solve_latency = 3e-4;
  constexpr int refined_solves = 3;

  const double factorization = factorization_latency + flops_ / flops_per_second + 2 * factor_bytes / bytes_per_second +
                               matrix_bytes_ * seconds_per_copied_byte;
  const double solve =
      (solve_latency + 2 * factor_bytes / bytes_per_second) * (single_precision_factors ? refined_solves : 1);
  return double(work.factorizations) * factorization + single_solves(work) * solve +
         2 * double(work.columns) * vector_bytes_ * seconds_per_copied_byte;
}

// Where double precision runs at half speed, its tensor cores make up for that.
bool WorkModel::is_faster_in_single_precision(const GpuTraits& gpu) const {
  constexpr Workload typical{.factorizations = 1, .solves = 5, .columns = 5};
  return is_double_ && gpu.single_to_double > 4 && gpu_seconds(typical, gpu, true) < gpu_seconds(typical, gpu, false);
}

}  // namespace frond
