// Lets the first rank make all the ranks run a task, while the others serve it. Only one rank then makes decisions, and
// no two can disagree on what comes next.
//
// A task is a small closure that is copied bit by bit, so pointers in it mean something only on the first rank. Its
// code is named by an offset in this library, of which all the ranks must have loaded the same build.
#pragma once

#include <array>
#include <cstring>
#include <optional>

#include "misc/comm/mpi/communicator.hpp"

namespace frond {

template <class State> class Dispatch {
 public:
  Dispatch(const Communicator& comm, State& state) : comm_(comm), state_(state) {}

  // Returns task(state) of the first rank. If the task throws anywhere, this throws and the others go on serving.
  template <class Task> auto operator()(const Task& task) const {
    static_assert(std::is_trivially_copyable_v<Task> && sizeof(Task) <= sizeof(Order::closure));
    using Result = decltype(task(state_));
    Order order{reinterpret_cast<std::intptr_t>(&run<Task>) - origin()};
    std::memcpy(order.closure.data(), &task, sizeof(Task));
    comm_.announce(&order, sizeof(order));
    if constexpr (std::is_void_v<Result>) {
      comm_.together([&] { task(state_); });
    } else {
      std::optional<Result> result;
      comm_.together([&] { result.emplace(task(state_)); });
      return Result(std::move(*result));
    }
  }

  void dismiss() const {
    Order order;
    comm_.announce(&order, sizeof(order));
  }

  // Returns when dismissed.
  void serve() const {
    for (Order order; comm_.announce(&order, sizeof(order)), order.code != 0;) {
      const auto code = reinterpret_cast<void (*)(const void*, State&)>(order.code + origin());
      try {
        comm_.together([&] { code(order.closure.data(), state_); });
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the first rank has it too
      }
    }
  }

 private:
  struct Order {
    std::intptr_t code = 0;
    alignas(std::max_align_t) std::array<char, 1088> closure{};
  };

  template <class Task> static void run(const void* closure, State& state) {
    (*static_cast<const Task*>(closure))(state);
  }
  static std::intptr_t origin() { return reinterpret_cast<std::intptr_t>(&mpi_is_running); }

  const Communicator& comm_;
  State& state_;
};

}  // namespace frond
