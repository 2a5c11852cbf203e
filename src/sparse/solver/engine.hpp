// A back end with the work that it holds, and the choice between the host's and a GPU's.
#pragma once

#include "sparse/accuracy/escalation.hpp"
#include "sparse/solver/device_choice.hpp"

namespace frond {

// One solver's own, which outlive its engine.
struct Job {
  const Options& options;
  const Pattern& pattern;
  const Settings& settings;
  Report& report;
};

template <class T> class Engine {
 public:
  // Analyzes the pattern, and the values unless they are null. `index_device` held the caller's indices, or is `none`.
  static std::unique_ptr<Engine> start(const Job& job, const T* values, int index_device);

  // The same on a given back end.
  static std::unique_ptr<Engine> start_on(std::unique_ptr<Backend<T>> backend, const Job& job, const T* values);

  Engine(std::unique_ptr<Backend<T>> backend, const Job& job, const T* values);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  // An engine on a GPU that has read these values, once work like that done here would pay for its start. Otherwise
  // null.
  std::unique_ptr<Engine> move_to_gpu(const T* values);
  // Whether the host may take over after this error.
  bool may_move_to_host(const Error& error) const;
  // An engine on the host that has read these values or, if they are null, the present ones.
  std::unique_ptr<Engine> move_to_host(const T* values);

  // From any memory.
  void read(const T* values);
  // The escalation is used while the result is held.
  std::shared_ptr<void> enter() const { return backend_->enter(); }
  Backend<T>& backend() const { return *backend_; }
  Escalation<T>& escalation() const { return *escalation_; }

 private:
  static std::unique_ptr<Engine> on_host(const Job& job, const T* values, std::shared_ptr<const Analysis> analysis);
  void plan(std::shared_ptr<const Analysis> analysis);
  bool plan_on_gpu(const DeviceChoice& choice, std::shared_ptr<const Analysis> analysis);
  WorkModel model(const DeviceChoice& choice) const;
  Array<T> given_values();
  void release() noexcept;

  Job job_;
  bool is_pinned_ = false;  // to its back end, which was given or has no alternative
  std::unique_ptr<Backend<T>> backend_;
  std::unique_ptr<Escalation<T>> escalation_;
};

}  // namespace frond
