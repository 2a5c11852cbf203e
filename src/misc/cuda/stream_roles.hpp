// The streams of a DeviceContext by their role, from the lowest priority to the highest.
#pragma once

namespace frond::streams {

// All of a solver's work starts and ends here.
constexpr int main = 0;
// Moves finished factors to the host.
constexpr int transfer = 1;

// Calls to cuBLAS alternate between this many streams, so that one fills the GPU while the other's last blocks finish.
constexpr int library_streams = 2;
// The streams for cuBLAS's products on update matrices, which nothing waits for soon.
constexpr int first_bulk = 2;
// The streams for the updates of a panel that the critical stream will wait for: one for Frond's kernel, then cuBLAS's.
constexpr int first_urgent = first_bulk + library_streams;
// Runs the critical path, which is a chain of short kernels.
constexpr int critical = first_urgent + 1 + library_streams;

constexpr int count = critical + 1;

}  // namespace frond::streams
