#include "sparse/numeric/distributed/extend_add.hpp"

namespace frond {

template <class T>
ExtendAdd<T>::ExtendAdd(const ExtendAddPlan& plan, const Communicator& comm, const ExtendAddMemory<T>& memory)
    : plan_(plan),
      memory_(memory),
      segments_(copy_to(*memory.operations, plan.segments)),
      rows_(copy_to(*memory.operations, plan.rows)) {
  const auto messages_of = [&](const std::vector<ExtendAddPlan::MailboxPart>& parts) {
    std::vector<Message> messages;
    messages.reserve(parts.size());
    for (const auto& [peer, start, count] : parts)
      messages.push_back({peer, memory.mpi_mailbox + start, count * Offset(sizeof(T))});
    return messages;
  };
  for (const ExtendAddPlan::Round& round : plan.rounds)
    exchanges_.push_back(comm.plan(messages_of(round.sends), messages_of(round.receives)));
}

template <class T> void ExtendAdd<T>::run(const CopyUpdate<T>& copy_update) {
  TileOperations<T>& operations = *memory_.operations;
  const auto stage = [&](const T* from, Offset begin, Offset end, T* to) {
    if (from != to) operations.copy(from + begin, (end - begin) * sizeof(T), to + begin);
  };
  for (std::size_t k = 0; k < plan_.rounds.size(); ++k) {
    const ExtendAddPlan::Round& round = plan_.rounds[k];
    for (const ExtendAddPlan::Batch& batch : round.packs) {
      const bool from_subtree = batch.root != none;
      if (from_subtree) copy_update(batch.root, batch.rows, batch.columns, memory_.slice);
      operations.pack(segments_of(batch), from_subtree ? memory_.slice : memory_.fronts, batch.row_step,
                      memory_.mailbox);
    }
    stage(memory_.mailbox, 0, round.end_of_sent, memory_.mpi_mailbox);
    operations.finish();  // MPI knows of no stream
    exchanges_[k].run();
    stage(memory_.mpi_mailbox, round.end_of_kept, round.end, memory_.mailbox);
    for (const ExtendAddPlan::Batch& batch : round.adds)
      operations.add(segments_of(batch), memory_.mailbox, memory_.fronts);
  }
}

template <class T> ColumnSegments ExtendAdd<T>::segments_of(const ExtendAddPlan::Batch& batch) const {
  return {
      {segments_.get() + batch.first_segment, segments_.get() + batch.end_segment}, rows_.get(), batch.typical_count};
}

#define INSTANTIATE(T) template class ExtendAdd<T>;
FROND_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace frond
