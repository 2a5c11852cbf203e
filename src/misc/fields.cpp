// Lists the members of the reports by name, for the command and the bindings.
#include <array>
#include <frond/fields.hpp>

namespace frond {

std::vector<Field> fields(const Report& report) {
  constexpr std::array methods{"cholesky", "ldlt", "ldlh", "lu"};
  return {{"n", report.n},
          {"entries", report.entries},
          {"kind", to_string(report.kind)},
          {"method", methods[std::size_t(report.method)]},
          {"ordering", to_string(report.ordering)},
          {"device", to_string(report.device)},
          {"device_name", report.device_name},
          {"threads", report.threads},
          {"ranks", report.ranks},
          {"fronts", report.fronts},
          {"largest_front", report.largest_front},
          {"factor_entries", report.factor_entries},
          {"flops", report.flops},
          {"memory", report.host_bytes + report.device_bytes},
          {"host_bytes", report.host_bytes},
          {"device_bytes", report.device_bytes},
          {"rank_bytes", report.rank_bytes},
          {"steps", report.steps},
          {"analyze_s", report.analyze_seconds},
          {"factor_s", report.factor_seconds}};
}

std::vector<Field> fields(const SolveReport& report) {
  return {{"solve_s", report.seconds},
          {"backward_error", report.backward_error},
          {"inconsistency", report.inconsistency},
          {"refinement_steps", report.refinement_steps},
          {"gmres_iterations", report.gmres_iterations},
          {"refactorizations", report.refactorizations}};
}

}  // namespace frond
