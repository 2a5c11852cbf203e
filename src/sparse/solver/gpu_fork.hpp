// A process that is forked after CUDA has started can make no call to it, not even to free what it has inherited.
#pragma once

namespace frond {

// Notes whether Frond has started CUDA, for the children that are forked from now on.
void note_cuda_started(bool has_started);

// Whether it had when this process was forked.
bool is_gpu_left_behind();

[[noreturn]] void refuse_gpu_after_fork();

}  // namespace frond
