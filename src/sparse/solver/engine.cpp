#include "sparse/solver/engine.hpp"

#include <future>

#include "misc/error.hpp"
#include "sparse/solver/device_choice.hpp"
#include "sparse/solver/intake.hpp"

namespace frond {
namespace {

// Null if the GPU cannot be had and the CPU may stand in.
template <class T>
std::unique_ptr<Engine<T>> start_on_gpu(const DeviceChoice& choice, const Job& job, const T* values) {
  try {
    std::unique_ptr<Backend<T>> backend;
    gpu_module().open(choice.request(), backend);
    return std::make_unique<Engine<T>>(std::move(backend), job, values);
  } catch (const Error& error) {
    if (!choice.may_do_without(error)) throw;
    return nullptr;
  }
}

}  // namespace

template <class T> std::unique_ptr<Engine<T>> Engine<T>::start(const Job& job, const T* values, int index_device) {
  const int threads = job.settings.threads, values_device = device_of(values);
  const DeviceChoice choice(job.options, values_device != none ? values_device : index_device, threads, is_complex<T>);
  std::shared_ptr<const Analysis> analysis;
  const auto on_host = [&] {
    auto host = std::make_unique<Engine>(make_host_backend<T>(threads), job, values);
    host->plan(analysis);
    return host;
  };

  std::unique_ptr<Engine> gpu;
  if (choice.gpu_before_ordering(job.pattern) && (choice.needs_gpu() || has_gpu_driver())) {
    // Starting CUDA and uploading the matrix overlap the ordering, unless the stream means another on another thread.
    constexpr std::uintptr_t per_thread_stream = 2;
    const bool stays_here = reinterpret_cast<std::uintptr_t>(job.options.stream) == per_thread_stream;
    auto started = std::async(stays_here ? std::launch::deferred : std::launch::async | std::launch::deferred,
                              [&] { return start_on_gpu(choice, job, values); });
    if (!is_likely_to_be_matched(job.pattern))
      analysis = std::make_shared<Analysis>(analyze_pattern(job.pattern, job.settings.request(true)));
    gpu = started.get();
  } else {
    std::unique_ptr<Engine> host = on_host();
    if (choice.gpu_for(job.report.flops)) gpu = start_on_gpu(choice, job, values);
    if (!gpu) return host;
    analysis = host->escalation().analysis();
  }
  if (gpu && (gpu->plan(analysis) || choice.needs_gpu())) return gpu;
  gpu.reset();
  return on_host();
}

template <class T>
std::unique_ptr<Engine<T>> Engine<T>::start_on(std::unique_ptr<Backend<T>> backend, const Job& job, const T* values) {
  auto engine = std::make_unique<Engine>(std::move(backend), job, values);
  engine->plan(nullptr);
  return engine;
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
  Reachable input(given, backend_->device(), job_.options.stream);
  input.fetch();
  const auto inside = enter();
  escalation_->read(input.view(given).data);
}

template <class T> bool Engine<T>::plan(std::shared_ptr<const Analysis> analysis) {
  const auto inside = enter();
  escalation_->analyze(std::move(analysis));
  return backend_->can_hold(job_.report);
}

#define INSTANTIATE(T) template class Engine<T>;
FROND_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace frond
