// Milliseconds for a further factorization from a frond::Analysis, beside a refactorization: a Markdown table.
// usage: frond_shared_analysis EXAMPLE...    with FROND_DEVICE=gpu for the GPU, where the values then are too
#include <algorithm>
#include <array>
#include <cstdio>
#include <frond/frond.hpp>
#include <span>

#include "cli/bench/gpu.hpp"
#include "cli/bench/sorted_rows.hpp"
#include "cli/examples.hpp"
#include "cli/problem.hpp"
#include "misc/parallel.hpp"
#include "misc/threads.hpp"

namespace {

using namespace frond;

constexpr int live_factorizations = 6;

// Returns the median time of work(), whose results all stay alive meanwhile.
template <class Work> double median_milliseconds(Work work) {
  std::vector<decltype(work())> results;
  results.reserve(live_factorizations);
  std::array<double, live_factorizations> times{};
  for (double& time : times) time = 1e3 * cli::seconds([&] { results.push_back(work()); });
  std::ranges::sort(times);
  return times[live_factorizations / 2];
}

// Linux gives a page only when it is first written.
std::shared_ptr<void> allocate_on_host(std::size_t bytes) {
  constexpr Offset page = 4096;
  const auto memory = std::make_shared<Array<char>>(bytes);
  parallel_for(default_threads(), Offset(bytes) / page, 512, [&](Offset k) { (*memory)[k * page] = 1; });
  return memory;
}

template <class T> void print_row(const char* name, const cli::Entries& matrix, const cli::Gpu* gpu) {
  const cli::SortedRows<T> a(matrix, default_threads());
  const std::size_t value_bytes = a.values.size() * sizeof(T);
  const std::shared_ptr<void> on_device = gpu ? gpu->allocate(value_bytes) : nullptr;
  if (gpu) gpu->copy(on_device.get(), a.values.data(), value_bytes);
  const T* values = gpu ? static_cast<const T*>(on_device.get()) : a.values.data();

  const Analysis analysis(csr<T>(a.n, a.starts.data(), a.columns.data(), values, {0, a.storage}));
  Solver<T> first = analysis.factorize(values);
  const double refactor = median_milliseconds([&] {
    first.refactor(values);
    return true;
  });
  const double further = median_milliseconds([&] { return analysis.factorize(values); });
  const std::size_t factor_bytes = first.report().factor_entries * sizeof(T);
  const double allocation =
      median_milliseconds([&] { return gpu ? gpu->allocate(factor_bytes) : allocate_on_host(factor_bytes); });
  std::printf("| `%s` | %.2f | %.2f | %.2f | %.2f |\n", name, refactor, further, allocation,
              (further - allocation) / refactor);
}

}  // namespace

int main(int argc, char** argv) try {
  const auto gpu = Options().device.type == Device::Type::gpu ? std::make_unique<cli::Gpu>(0) : nullptr;
  std::puts(
      "| Example | Refactorization | Further factorization | Allocating its factors | The rest, in refactorizations |");
  std::puts("|---|--:|--:|--:|--:|");
  for (const char* name : std::span(argv + 1, argc - 1)) {
    const cli::Entries matrix = cli::make_example(name);
    const auto print = matrix.complex ? print_row<std::complex<double>> : print_row<double>;
    print(name, matrix, gpu.get());
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
