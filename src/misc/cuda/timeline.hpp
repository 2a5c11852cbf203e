// Times the work on a context's streams, for a monitor that traces.
#pragma once

#include <vector>

#include "misc/cuda/stream.hpp"
#include "misc/monitor.hpp"

namespace frond {

class Timeline {
 public:
  // Waits for the stream, to set the device's clock by the host's.
  explicit Timeline(cudaStream_t stream) {
    origin_.record(stream);
    origin_.wait();
    origin_seconds_ = Monitor::now();
  }

  // Times the work that send() puts on the stream, which the trace shows under the given number.
  template <class Send> void time(const char* name, int number, cudaStream_t stream, Send send) {
    Piece& piece = pieces_.emplace_back(Piece{name, number});
    piece.begin.record(stream);
    send();
    piece.end.record(stream);
  }

  // Waits for all the work, and gives its times to the monitor.
  void record(const Monitor& monitor) const {
    for (const Piece& piece : pieces_)
      monitor.record({Span::Track::stream, piece.number, piece.name, seconds_of(piece.begin), seconds_of(piece.end)});
  }

 private:
  struct Piece {
    const char* name;
    int number;
    Event begin{cudaEventDefault};
    Event end{cudaEventDefault};
  };

  double seconds_of(const Event& event) const {
    event.wait();
    return origin_seconds_ + event.seconds_since(origin_);
  }

  Event origin_{cudaEventDefault};
  double origin_seconds_ = 0;
  std::vector<Piece> pieces_;
};

}  // namespace frond
