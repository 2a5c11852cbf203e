#pragma once

#include <algorithm>
#include <optional>

#include "misc/cuda/device_context.hpp"
#include "misc/cuda/timeline.hpp"
#include "sparse/numeric/cuda/large_fronts.hpp"

namespace frond::gpu {

// A program with its tasks on the device. From its second run on it is a graph, if it is one chain of kernels.
template <class T> class LoadedProgram {
 public:
  LoadedProgram(DeviceContext& context, const Layout& layout, const DeviceFronts<T>& data,
                const std::vector<Program>& parts)
      : context_(context), layout_(layout), data_(data) {
    Offset count = 0;
    for (const Program& part : parts) count += std::ssize(part.tasks);
    tasks_ = DeviceArray<Task>(count);
    count = 0;
    for (const Program& part : parts) {
      for (const Launch& launch : part.launches) launches_.emplace_back(launch).first_task += count;
      context.copy(part.tasks.data(), part.tasks.size(), tasks_.data() + count);
      count += std::ssize(part.tasks);
    }
    context.finish();  // the parts need not outlive this call
  }

  void run(const Call<T>& call, const Monitor* monitor) {
    upload(call);
    const bool traces = monitor && monitor->traces();
    if (++runs_ == 2 && suits_graph() && !traces) {
      Graph graph(overlap_);
      for (const Launch& launch : launches_) send(launch, Queue(graph));
      graph_ = std::move(graph);
    }
    if (graph_) return graph_->launch(context_.stream());
    try {
      std::optional<Timeline> timeline;
      if (traces) timeline.emplace(context_.stream());
      send_all(call.x ? nullptr : monitor, timeline);
      if (timeline) timeline->record(*monitor);
    } catch (...) {
      cudaDeviceSynchronize();  // the lanes were not joined
      throw;
    }
  }

 private:
  // The copy may read its source as late as the stream reaches it, so the source is a member, kept until then.
  void upload(const Call<T>& call) {
    uploaded_.wait();
    call_ = call;
    context_.copy(&call_, 1, data_.call);
    uploaded_.record(context_.stream());
  }

  // The driver's queue is short, so the share of the launches that it has taken tells the progress.
  void send_all(const Monitor* monitor, std::optional<Timeline>& timeline) {
    constexpr std::size_t between_reports = 64;
    for (std::size_t k = 0; k < launches_.size(); ++k) {
      const Launch& launch = launches_[k];
      const cudaStream_t stream = context_.lane(launch.lane).stream();
      // On the other lanes a kernel that started early would only take room from work that can run.
      const auto send_one = [&] { send(launch, Queue(stream, overlap_ && launch.lane == lanes::main)); };
      timeline&& launch.action != Action::follow ? timeline->time(name_of(launch.action), launch.lane, stream, send_one)
                                                 : send_one();
      if (monitor && (k + 1) % between_reports == 0)
        monitor->report(Phase::factorization, double(k + 1) / double(launches_.size()));
    }
  }

  bool suits_graph() const {
    constexpr std::size_t most_nodes = 20'000;  // each takes some kilobytes
    return launches_.size() <= most_nodes &&
           std::ranges::none_of(launches_, [](const Launch& launch) { return launch.action == Action::follow; });
  }

  void send(const Launch& launch, Queue queue) {
    const Work<T> work{data_, launch, tasks_.data() + launch.first_task, queue};
    switch (launch.action) {
      using enum Action;
      case follow:
        return context_.lane(launch.lane).stream().follow(context_.lane(launch.subject).stream());
      case move_factors:
        return move_to_host(layout_.stages[launch.subject], context_.lane(launch.lane).stream());
      case assemble_panel:
      case assemble_update:
        return assemble(work);
      case factor_block:
        return gpu::factor_block(work);
      case solve_below:
        return gpu::solve_below(work);
      case threshold_panel:
        return gpu::threshold_panel(work);
      case update_panel:
      case update_latest:
      case update_schur:
        return update(work);
      case library_cholesky:
      case library_panel:
      case library_schur:
        return call_library(work, layout_.fronts[launch.subject], context_.lane(launch.lane));
      case permute_left:
      case invert_block:
      case invert_first:
      case invert_second:
        return invert(work);
      case sweep_small_fronts:
        return gpu::sweep_small_fronts(work);
      case clear_vector:
      case sweep_vector:
        return gpu::sweep_vector(work);
      case gather_vectors:
      case hand_over:
      case divide:
        return combine_rows(work);
      default:
        return multiply_block(work);
    }
  }

  void move_to_host(const Stage& stage, cudaStream_t stream) const {
    check(cudaMemcpyAsync(data_.at(stage.factors.start + stage.moved), data_.at(stage.factors.start),
                          stage.factors.size * sizeof(T), cudaMemcpyDefault, stream),
          "move factors to the host");
  }

  DeviceContext& context_;
  const Layout& layout_;
  DeviceFronts<T> data_;
  std::vector<Launch> launches_;
  DeviceArray<Task> tasks_;
  Call<T> call_;
  Event uploaded_;  // follows the latest copy of call_
  bool overlap_ = kernels_can_overlap();
  Offset runs_ = 0;
  std::optional<Graph> graph_;
};

}  // namespace frond::gpu
