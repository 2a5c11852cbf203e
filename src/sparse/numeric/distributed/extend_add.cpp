#include "sparse/numeric/distributed/extend_add.hpp"

namespace frond {

template <class T>
ExtendAdd<T>::ExtendAdd(const ExtendAddPlan& symbolic, const Communicator& comm, const Depot<T>& depot)
    : symbolic_(symbolic),
      depot_(depot),
      runs_(copy_to(*depot.workshop, symbolic.runs)),
      rows_(copy_to(*depot.workshop, symbolic.rows)) {
  const auto messages_of = [&](const std::vector<ExtendAddPlan::Parcel>& parcels) {
    std::vector<Message> messages;
    messages.reserve(parcels.size());
    for (const auto& [peer, start, count] : parcels)
      messages.push_back({peer, depot.wire + start, count * Offset(sizeof(T))});
    return messages;
  };
  for (const ExtendAddPlan::Round& round : symbolic.rounds)
    exchanges_.push_back(comm.plan(messages_of(round.sends), messages_of(round.receives)));
}

template <class T> void ExtendAdd<T>::run(const CopyUpdate<T>& copy_update) {
  TileOperations<T>& workshop = *depot_.workshop;
  const auto stage = [&](const T* from, Offset begin, Offset end, T* to) {
    if (from != to) workshop.copy(from + begin, (end - begin) * sizeof(T), to + begin);
  };
  for (auto exchange = exchanges_.begin(); const ExtendAddPlan::Round& round : symbolic_.rounds) {
    for (const ExtendAddPlan::Batch& batch : round.packs) {
      if (batch.root != none) copy_update(batch.root, batch.rows, batch.columns, depot_.cutout);
      workshop.pack(runs_of(batch), batch.root != none ? depot_.cutout : depot_.storage, batch.row_step,
                    depot_.mailbox);
    }
    stage(depot_.mailbox, 0, round.end_of_sent, depot_.wire);
    workshop.finish();  // MPI knows of no stream
    exchange++->run();
    stage(depot_.wire, round.end_of_kept, round.end, depot_.mailbox);
    for (const ExtendAddPlan::Batch& batch : round.adds) workshop.add(runs_of(batch), depot_.mailbox, depot_.storage);
  }
}

template <class T> Runs ExtendAdd<T>::runs_of(const ExtendAddPlan::Batch& batch) const {
  return {{runs_.get() + batch.first_run, runs_.get() + batch.end_run}, rows_.get(), batch.typical_count};
}

#define INSTANTIATE(T) template class ExtendAdd<T>;
FROND_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace frond
