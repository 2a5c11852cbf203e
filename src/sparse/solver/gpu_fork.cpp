#include "sparse/solver/gpu_fork.hpp"

#include <pthread.h>

#include <atomic>

#include "misc/error.hpp"

namespace frond {
namespace {

std::atomic<bool> has_started_cuda = false;
bool is_left_behind = false;

[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { is_left_behind = has_started_cuda; });

}  // namespace

void note_cuda_started(bool has_started) { has_started_cuda = has_started; }

bool is_gpu_left_behind() { return is_left_behind; }

void refuse_gpu_after_fork() {
  fail(ErrorCode::device_failure,
       "this process cannot use the GPU, because it was forked after its parent had started CUDA; make a new solver "
       "with device=cpu or auto, or spawn the process instead");
}

}  // namespace frond
