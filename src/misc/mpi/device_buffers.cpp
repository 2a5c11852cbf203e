#include "misc/mpi/device_buffers.hpp"

#include <numeric>

// An extension of Open MPI and of MPICH, which older ones lack.
extern "C" [[gnu::weak]] int MPIX_Query_cuda_support();  // NOLINT(readability-identifier-naming)

namespace frond {

bool mpi_offers_device_buffers() { return MPIX_Query_cuda_support && MPIX_Query_cuda_support() == 1; }

bool passes_buffers(const Transport& transport, const Probe& probe) {
  const auto message_of = [](int rank) {
    std::vector<int> words(probe_bytes / sizeof(int));
    std::iota(words.begin(), words.end(), rank + 1);
    return words;
  };
  const int next = (transport.rank() + 1) % transport.size(),
            previous = (transport.rank() + transport.size() - 1) % transport.size();
  std::vector<int> received(probe_bytes / sizeof(int), 0);
  probe.copy(message_of(transport.rank()).data(), probe.outgoing), probe.copy(received.data(), probe.incoming);
  const Message send{next, probe.outgoing, probe_bytes}, receive{previous, probe.incoming, probe_bytes};
  Exchange exchange = transport.plan({&send, 1}, {&receive, 1});
  transport.agree();
  exchange.run();
  probe.copy(probe.incoming, received.data());
  return !transport.on_any(received != message_of(previous));
}

}  // namespace frond
