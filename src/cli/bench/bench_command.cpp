// frond bench. Reading the file, one tiny warm-up problem and the uploads are untimed; all else is timed to completion.
#include <sys/resource.h>

#include <random>

#include "cli/bench/gpu.hpp"
#include "cli/bench/sorted_rows.hpp"
#include "cli/json.hpp"
#include "cli/problem.hpp"
#include "cli/terminal.hpp"
#include "misc/parallel.hpp"

namespace frond::cli {
namespace {

constexpr int block_columns = 32;

// A host array as the solver sees it: a copy on the GPU if there is one, or else itself.
template <class V> class Mirror {
 public:
  Mirror(Array<V>& host, const Gpu* gpu)
      : host_(host), gpu_(gpu), device_(gpu ? gpu->allocate(host.size() * sizeof(V)) : nullptr) {}

  V* data() const { return gpu_ ? static_cast<V*>(device_.get()) : host_.data(); }
  void upload() const {
    if (gpu_) gpu_->copy(data(), host_.data(), host_.size() * sizeof(V));
  }
  void download(std::size_t count) const {
    if (gpu_) gpu_->copy(host_.data(), data(), count * sizeof(V));
  }

 private:
  Array<V>& host_;
  const Gpu* gpu_;
  std::shared_ptr<void> device_;
};

// A solver with its arrays. Each phase returns its time in seconds.
template <class T> class Trial {
 public:
  Trial(const Entries& matrix, const Request& request, const Gpu* gpu)
      : threads_(threads_for(request)), gpu_(gpu), a_(matrix, threads_), solver_(request.ranks, request.options) {
    starts_.upload(), columns_.upload(), values_.upload();
    if (gpu_) free_at_start_ = gpu_->free_bytes();
  }

  const Report& report() const { return solver_.report(); }
  // The most by which the GPU's free memory had dropped at the end of a phase.
  std::int64_t peak_device_bytes() const { return peak_device_bytes_; }

  double analyze() {
    return timed([&] { solver_.analyze(view()); });
  }
  double factor() {
    return timed([&] { solver_.refactor(values_.data()); });
  }

  // With new values of the same kind: D A D, for a positive diagonal D near the identity.
  double refactor() {
    std::vector<double> d(a_.n);
    for (double& value : d) value = std::uniform_real_distribution(0.9, 1.1)(random_);
    a_.rescale(d, threads_);
    values_.upload();
    return factor();
  }

  // Independent columns b = A x, for x uniform between -1 and 1.
  void make_right_hand_sides() {
    parallel_for(threads_, block_columns, 1, [&](Offset k) {
      std::mt19937_64 random(k + 1);
      T* x = host_x_.data() + k * a_.n;
      std::generate_n(x, a_.n, [&] { return double(std::int64_t(random())) * 0x1p-63; });
      a_.multiply(x, host_b_.data() + k * a_.n);
      std::fill_n(x, a_.n, T());
    });
    b_.upload();
  }

  double solve(int columns) {
    return timed([&] { latest_solve_ = solver_.solve({b_.data(), a_.n, columns}, {x_.data(), a_.n, columns}); });
  }
  const SolveReport& latest_solve() const { return latest_solve_; }

  double backward_error(int columns) {
    x_.download(std::size_t(a_.n) * columns);
    return a_.backward_error(host_x_.data(), host_b_.data(), columns, threads_);
  }

 private:
  MatrixView<T> view() const { return csr<T>(a_.n, starts_.data(), columns_.data(), values_.data(), {0, a_.storage}); }

  template <class Work> double timed(Work work) {
    // The threads of the untimed work would spin on the other ranks' cores.
    if (solver_.report().ranks > 1) omp_pause_resource_all(omp_pause_soft);
    const double time = seconds([&] {
      work();
      if (gpu_) gpu_->synchronize();
    });
    if (gpu_) peak_device_bytes_ = std::max(peak_device_bytes_, free_at_start_ - gpu_->free_bytes());
    return time;
  }

  int threads_;
  const Gpu* gpu_;
  std::mt19937 random_{1};
  SortedRows<T> a_;
  Array<T> host_b_ = Array<T>(std::size_t(a_.n) * block_columns), host_x_ = Array<T>(host_b_.size());
  Mirror<Index> starts_{a_.starts, gpu_}, columns_{a_.columns, gpu_};
  Mirror<T> values_{a_.values, gpu_}, b_{host_b_, gpu_}, x_{host_x_, gpu_};
  Solver<T> solver_;
  SolveReport latest_solve_;
  std::int64_t free_at_start_ = 0, peak_device_bytes_ = 0;
};

template <class Measure> double median(int runs, Measure measure) {
  std::vector<double> values(runs);
  std::generate(values.begin(), values.end(), measure);
  std::sort(values.begin(), values.end());
  return values[(runs - 1) / 2];
}

// The GPU that the library takes with these options.
int chosen_gpu(Options options) {
  const int index = 0;
  const double value = 1;
  options.kind = Kind::automatic;
  Solver<double> solver(options);
  solver.factor(triplets(1, 1, &index, &index, &value));
  return solver.report().device.index;
}

// Loads the library's code and starts its threads and device.
template <class T> void warm_up(Symmetry symmetry, const Request& request, const Gpu* gpu) {
  constexpr int side = 40, n = side * side;
  Entries a{n, n, symmetry, is_complex<T>, false, {}, {}, {}};
  for (int i = 1; i <= n; ++i) {
    a.add(i, i, 5);
    for (const int j : {i + 1, i + side}) {
      if (j <= n) a.add(i, j, -1);
      if (j <= n && symmetry == Symmetry::general) a.add(j, i, -1);
    }
  }
  Trial<T> trial(a, request, gpu);
  trial.analyze(), trial.factor(), trial.make_right_hand_sides(), trial.solve(1), trial.solve(block_columns);
}

template <class T> Record measure(Entries matrix, const Request& request, const Gpu* gpu) {
  warm_up<T>(matrix.symmetry, request, gpu);
  Trial<T> trial(matrix, request, gpu);
  matrix = {};

  double analyze = trial.analyze();
  double factor = trial.factor();
  // The analysis lasts until the solver is ready to factor, and so includes allocation.
  const double setup = trial.report().setup_seconds;
  analyze += setup, factor -= setup;
  const int runs = factor > 1 ? 1 : 3;
  const double refactor = median(runs, [&] { return trial.refactor(); });

  trial.make_right_hand_sides();
  const double first_solve = trial.solve(1);
  const double solve = median(5, [&] { return trial.solve(1); });
  factor += std::max(0.0, first_solve - solve);
  const SolveReport one_column = trial.latest_solve();
  const double error = trial.backward_error(1);
  const double solve32 = median(runs, [&] { return trial.solve(block_columns); });
  const double error32 = trial.backward_error(block_columns);

  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const Report& report = trial.report();
  return {{"n", report.n},
          {"analyze_s", analyze},
          {"factor_s", factor},
          {"refactor_s", refactor},
          {"solve_s", solve},
          {"solve32_s", solve32},
          {"factor_entries", report.factor_entries},
          {"backward_error", std::max(error, error32)},
          {"peak_host_bytes", usage.ru_maxrss * 1024},
          {"peak_device_bytes", trial.peak_device_bytes()},
          {"setup_s", setup},
          {"first_solve_s", first_solve},
          {"flops", report.flops},
          {"device_bytes", report.device_bytes},
          {"refinement_steps", one_column.refinement_steps},
          {"gmres_iterations", one_column.gmres_iterations},
          {"kind", to_string(report.kind)},
          {"device", to_string(report.device)},
          {"threads", report.threads},
          {"ranks", report.ranks},
          {"steps", report.steps}};
}

}  // namespace

void bench(const Request& request) {
  Entries matrix = load_matrix(request).matrix;
  const auto gpu =
      request.options.device.type == Device::Type::gpu ? std::make_unique<Gpu>(chosen_gpu(request.options)) : nullptr;
  const auto run = matrix.complex ? measure<std::complex<double>> : measure<double>;
  print_result(to_json(run(std::move(matrix), request, gpu.get())));
}

}  // namespace frond::cli
