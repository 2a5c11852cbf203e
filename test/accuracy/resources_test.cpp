// The estimates behind the choice of a device, and the refusal of what memory cannot hold.
#include <unistd.h>

#include <fstream>

#include "accuracy/hard_matrices.hpp"
#include "misc/host_memory.hpp"
#include "sparse/solver/device_choice.hpp"
#include "support/errors.hpp"

namespace frond::test {
namespace {

TEST(HostMemory, IsTheLeastThatTheMachineAndEachControlGroupLeave) {
  const auto root = std::filesystem::temp_directory_path() / ("frond-memory-" + std::to_string(getpid()));
  const auto put = [&](const char* name, const char* text) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  };
  EXPECT_EQ(available_host_memory(root), std::nullopt);
  put("proc/meminfo", "MemTotal:  900 kB\nMemAvailable:   100 kB\nSwapFree: 20 kB\n");
  put("proc/self/cgroup", "4:memory:/old\n0::/job/step\n");
  put("sys/fs/cgroup/job/step/memory.max", "max\n");
  EXPECT_EQ(available_host_memory(root), 120 * 1024);
  put("sys/fs/cgroup/job/memory.max", "5000\n");
  put("sys/fs/cgroup/job/memory.stat", "file 3000\nanon 1000\n");
  EXPECT_EQ(available_host_memory(root), 4000);
  put("sys/fs/cgroup/memory/old/memory.limit_in_bytes", "700\n");
  put("sys/fs/cgroup/memory/old/memory.stat", "total_rss 200\n");
  EXPECT_EQ(available_host_memory(root), 500);
  std::filesystem::remove_all(root);
  EXPECT_TRUE(fails_with(ErrorCode::out_of_memory, "are available", [] { require_host_memory(Offset{1} << 60); }));
}

// The lower triangle of a stencil with one neighbor each way along each axis.
Matrix stencil(std::vector<int> sides) {
  Matrix a{std::reduce(sides.begin(), sides.end(), 1, std::multiplies()), {}};
  for (int i = 0; i < a.n; ++i)
    for (int stride = 1; const int side : sides) {
      if (i / stride % side > 0) a.entries.push_back({i, i - stride, 1});
      stride *= side;
    }
  return a;
}

TEST(DeviceChoice, GuessesTheWorkOfAMeshBeforeItIsOrdered) {
  for (const std::vector<int>& sides : {std::vector{301, 287}, {41, 43, 39}, {150, 160, 3}}) {
    const Arrays<double> arrays(stencil(sides), {Format::triplets, {0, Storage::symmetric_lower}});
    Solver<double> solver(options_on(Device::cpu()));
    solver.analyze({arrays.pattern(), nullptr});
    EXPECT_NEAR(std::log10(guess_flops(read_pattern(arrays.pattern(), 1)) / solver.report().flops), 0, 1) << sides[0];
  }
}

TEST(DeviceChoice, IsNotMisledByRowsThatAMatchingWillMove) {
  Matrix a = stencil({80, 80, 80});
  for (int i = 0; i < a.n; ++i) a.entries.push_back({i, i, 1});
  const DeviceChoice automatic(options_on({}), none, 1, false);
  EXPECT_TRUE(automatic.gpu_before_ordering(read_pattern(PatternArrays(a, {}).pattern(), 1)));
  for (Entry& entry : a.entries) entry.row = int(Offset{entry.row} * 7919 % a.n);
  EXPECT_FALSE(automatic.gpu_before_ordering(read_pattern(PatternArrays(a, {}).pattern(), 1)));
}

// Double-precision factors of a mesh problem, by their flops.
WorkModel mesh_model(double flops) {
  Report report;
  report.flops = flops;
  report.factor_entries = std::int64_t(3 * std::pow(flops, 2.0 / 3));
  report.entries = report.factor_entries / 10;
  report.n = report.entries / 50;
  return {report, sizeof(double), false, false};
}

TEST(DeviceChoice, MovesOnceTheWorkSoFarWouldHavePaidForTheStart) {
  const DeviceChoice automatic(options_on({}), none, 16, false);
  const auto pays = [&](double flops, Workload work, double start) {
    return automatic.gpu_pays(mesh_model(flops), work, {}, start);
  };
  EXPECT_FALSE(pays(7e10, {}, cold_start_seconds));
  EXPECT_TRUE(pays(7e10, {10, 10, 10}, cold_start_seconds));
  EXPECT_TRUE(pays(7e10, {2, 200, 200}, cold_start_seconds));
  EXPECT_TRUE(pays(7e10, {}, warm_start_seconds));
  EXPECT_FALSE(pays(1e6, {100'000, 100'000, 100'000}, warm_start_seconds));
  EXPECT_FALSE(DeviceChoice(options_on(Device::cpu()), none, 1, false).gpu_pays(mesh_model(1e14), {}, {}, 0));
}

TEST(DeviceChoice, WeighsAGpuThatIsSlowInDoublePrecision) {
  constexpr GpuTraits l4{.processors = 58, .hertz = 2e9, .single_to_double = 64, .bytes_per_second = 3e11};
  Options options = options_on({});
  const auto choice = [&] { return DeviceChoice(options, none, 16, false); };
  EXPECT_TRUE(choice().prefers_single_precision(mesh_model(1e13), l4));
  EXPECT_TRUE(choice().gpu_pays(mesh_model(1e13), {}, l4, cold_start_seconds));
  EXPECT_FALSE(choice().prefers_single_precision(mesh_model(1e8), l4));
  EXPECT_FALSE(choice().prefers_single_precision(mesh_model(1e13), {}));

  options.check = false;
  EXPECT_FALSE(choice().prefers_single_precision(mesh_model(1e13), l4));
  options.check = true;
  options.factor_precision = Precision::full;
  EXPECT_FALSE(choice().prefers_single_precision(mesh_model(1e13), l4));
  EXPECT_FALSE(choice().gpu_pays(mesh_model(1e13), {}, l4, 0));
  EXPECT_TRUE(choice().gpu_pays(mesh_model(1e13), {}, {}, cold_start_seconds));
}

TEST(DeviceChoice, ASmallProblemStartsNoGpuUnlessItsDataIsThere) {
  const Pattern pattern = read_pattern(PatternArrays(stencil({20, 20, 20}), {}).pattern(), 1);
  const DeviceChoice automatic(options_on({}), none, 1, false);
  EXPECT_FALSE(automatic.gpu_before_ordering(pattern));
  EXPECT_FALSE(automatic.gpu_for(1e9));
  EXPECT_TRUE(automatic.gpu_for(1e12));
  EXPECT_TRUE(DeviceChoice(options_on({}), 0, 1, false).gpu_before_ordering(pattern));
  EXPECT_FALSE(DeviceChoice(options_on(Device::cpu()), 0, 1, false).gpu_for(1e15));
}

}  // namespace
}  // namespace frond::test
