#include "sparse/solver/engine.hpp"

#include <atomic>
#include <future>

#include "misc/error.hpp"
#include "sparse/matrix/pattern_checks.hpp"
#include "sparse/solver/intake.hpp"

namespace frond {
namespace {

std::atomic<bool> has_started_gpu = false;

// Returns work(), or else an empty result if the GPU fails and the CPU may stand in.
template <class Work> auto trying_gpu(const DeviceChoice& choice, Work work) -> decltype(work()) {
  try {
    return work();
  } catch (const Error& error) {
    if (!choice.may_do_without(error)) throw;
    return {};
  }
}

template <class T>
std::unique_ptr<Engine<T>> start_on_gpu(const DeviceChoice& choice, const Job& job, const T* values) {
  return trying_gpu(choice, [&] {
    std::unique_ptr<Backend<T>> backend;
    gpu_module().open(choice.request(), backend);
    has_started_gpu = true;
    return std::make_unique<Engine<T>>(std::move(backend), job, values);
  });
}

}  // namespace

template <class T> std::unique_ptr<Engine<T>> Engine<T>::start(const Job& job, const T* values, int index_device) {
  const int threads = job.settings.threads, values_device = device_of(values);
  const DeviceChoice choice(job.options, values_device != none ? values_device : index_device, threads, is_complex<T>);
  if (!choice.gpu_before_ordering(job.pattern) || !(choice.needs_gpu() || has_gpu_driver())) {
    std::unique_ptr<Engine> host = on_host(job, values, nullptr), gpu = host->move_to_gpu(values);
    return gpu ? std::move(gpu) : std::move(host);
  }

  // Starting CUDA and uploading the matrix overlap the ordering, unless the stream means another on another thread.
  constexpr std::uintptr_t per_thread_stream = 2;
  const bool stays_here = reinterpret_cast<std::uintptr_t>(job.options.stream) == per_thread_stream;
  auto started = std::async(stays_here ? std::launch::deferred : std::launch::async | std::launch::deferred,
                            [&] { return start_on_gpu(choice, job, values); });
  std::shared_ptr<const Analysis> analysis;
  if (!is_likely_to_be_matched(job.pattern))
    analysis = std::make_shared<Analysis>(analyze_pattern(job.pattern, job.settings.request(true)));
  if (std::unique_ptr<Engine> gpu = started.get(); gpu && gpu->plan_on_gpu(choice, analysis)) return gpu;
  std::unique_ptr<Engine> host = on_host(job, values, analysis);
  host->is_pinned_ = true;
  return host;
}

template <class T>
std::unique_ptr<Engine<T>> Engine<T>::start_on(std::unique_ptr<Backend<T>> backend, const Job& job, const T* values) {
  auto engine = std::make_unique<Engine>(std::move(backend), job, values);
  engine->is_pinned_ = true;
  engine->plan(nullptr);
  return engine;
}

template <class T>
std::unique_ptr<Engine<T>> Engine<T>::on_host(const Job& job, const T* values,
                                              std::shared_ptr<const Analysis> analysis) {
  auto host = std::make_unique<Engine>(make_host_backend<T>(job.settings.threads), job, values);
  host->plan(std::move(analysis));
  return host;
}

// Asking what the GPU is starts its driver, so a typical one must pay first.
template <class T> std::unique_ptr<Engine<T>> Engine<T>::move_to_gpu(const T* values) {
  if (is_pinned_ || backend_->device() != Device::cpu() || job_.options.device.type != Device::Type::automatic)
    return nullptr;
  const DeviceChoice choice(job_.options, device_of(values), job_.settings.threads, is_complex<T>);
  const Factors<T>& factors = escalation_->factors();
  // A solver is taken to have as much work ahead as behind it.
  const Workload work{2 * factors.count() + 1, 2 * factors.applications() + 1, 2 * factors.applied_columns() + 1};
  const double start_seconds = has_started_gpu || current_device() != none ? warm_start_seconds : cold_start_seconds;
  if (!choice.gpu_pays(model(choice), work, GpuTraits(), start_seconds)) return nullptr;
  const auto traits = trying_gpu(choice, [&] { return std::optional(gpu_module().traits(choice.choose().device)); });
  if (traits && !choice.gpu_pays(model(choice), work, *traits, start_seconds)) return nullptr;

  is_pinned_ = true;  // should the move fail
  const Report own_report = job_.report;
  std::unique_ptr<Engine> gpu = traits ? start_on_gpu(choice, job_, values) : nullptr;
  if (gpu && gpu->plan_on_gpu(choice, escalation_->analysis())) return gpu;
  job_.report = own_report;
  return nullptr;
}

template <class T> bool Engine<T>::may_move_to_host(const Error& error) const {
  return error.code() == ErrorCode::out_of_memory && !is_pinned_ && backend_->device() != Device::cpu() &&
         job_.options.device.type == Device::Type::automatic;
}

template <class T> std::unique_ptr<Engine<T>> Engine<T>::move_to_host(const T* values) {
  const Array<T> present = values ? Array<T>() : given_values();
  std::unique_ptr<Engine> host = on_host(job_, values ? values : present.data(), escalation_->analysis());
  host->is_pinned_ = true;
  return host;
}

// Values in the caller's order that read as the present ones. The first of several duplicates has their sum.
template <class T> Array<T> Engine<T>::given_values() {
  const auto inside = enter();
  const Pattern& pattern = job_.pattern;
  const Array<T> values = escalation_->values().all();
  Array<T> given(pattern.given_entries, T(0));
  for (Index i = 0; i < pattern.n; ++i)
    for (Index k = pattern.starts[i]; k < pattern.starts[i + 1]; ++k)
      if (!pattern.is_padding(k) && stores(pattern.conventions.storage, i, pattern.columns[k]))
        given[pattern.sources[pattern.source_starts.empty() ? k : pattern.source_starts[k]]] = values[k];
  return given;
}

template <class T> WorkModel Engine<T>::model(const DeviceChoice& choice) const {
  return {job_.report, sizeof(T), is_complex<T>, choice.has_data_on_device()};
}

template <class T>
Engine<T>::Engine(std::unique_ptr<Backend<T>> backend, const Job& job, const T* values)
    : job_(job), backend_(std::move(backend)) {
  try {
    const auto inside = enter();
    escalation_ = std::make_unique<Escalation<T>>(*backend_, job.pattern, job.settings, job.report);
    if (values) read(values);
  } catch (...) {
    release();
    throw;
  }
}

template <class T> Engine<T>::~Engine() { release(); }

template <class T> void Engine<T>::release() noexcept {
  try {
    const auto inside = enter();
    escalation_.reset();
    backend_.reset();
  } catch (const std::exception&) {
    // The device has shut down and has taken its resources along. Calls to free them could crash.
    std::ignore = escalation_.release();
    std::ignore = backend_.release();
  }
}

template <class T> void Engine<T>::read(const T* values) {
  const Traced traced(job_.settings.monitor, "values");
  const DenseView<const T> given(values, job_.pattern.given_entries);
  StagedView input(given, backend_->device(), job_.options.stream);
  input.fetch();
  const auto inside = enter();
  escalation_->read(input.view(given).data);
}

template <class T> void Engine<T>::plan(std::shared_ptr<const Analysis> analysis) {
  const auto inside = enter();
  escalation_->analyze(std::move(analysis));
}

// Returns whether the GPU is to be kept: it is demanded, or it has room and either holds the data or is the faster.
template <class T> bool Engine<T>::plan_on_gpu(const DeviceChoice& choice, std::shared_ptr<const Analysis> analysis) {
  return trying_gpu(choice, [&] {
    const auto inside = enter();
    escalation_->analyze(std::move(analysis));
    const GpuTraits traits = gpu_module().traits(backend_->device().index);
    if (choice.prefers_single_precision(model(choice), traits)) escalation_->start_in_single_precision();
    return choice.needs_gpu() || (backend_->can_hold(job_.report) &&
                                  (choice.has_data_on_device() || choice.gpu_pays(model(choice), {}, traits, 0)));
  });
}

#define INSTANTIATE(T) template class Engine<T>;
FROND_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace frond
