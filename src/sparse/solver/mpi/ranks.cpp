// The ways into this library: a communicator of the caller's, and the command under a launcher.
#include <algorithm>
#include <frond/mpi.hpp>

#include "misc/comm/mpi/communicator.hpp"
#include "misc/error.hpp"
#include "misc/launch.hpp"
#include "sparse/solver/mpi/binding.hpp"
#include "sparse/solver/mpi/distributed_solver.hpp"

namespace frond {
namespace {

using Follow = void (*)(MPI_Comm, const Options&);
#define FOLLOW(T) follow_solver<T>,
void follow_survey(MPI_Comm communicator, const Options& options) { survey_ranks(communicator, options); }
constexpr Follow ways_to_follow[] = {FROND_FOR_EACH_SCALAR(FOLLOW) follow_survey};

class MpiRanks final : public Ranks {
 public:
  // Followers have to be told of each solver.
  MpiRanks(MPI_Comm communicator, const Communicator* followers) : communicator_(communicator), followers_(followers) {}

#define SPREAD(T)                                                                                     \
  std::unique_ptr<Calls<T>> spread(const Options& options, LocalMaker<T> make_local) const override { \
    return make<T>(options, make_local);                                                              \
  }
  FROND_FOR_EACH_SCALAR(SPREAD)

  std::vector<RankPlacement> survey(const Options& options) const override {
    summon(follow_survey);
    return survey_ranks(communicator_, options);
  }

 private:
  void summon(Follow follow) const {
    auto way = int(std::ranges::find(ways_to_follow, follow) - ways_to_follow);
    if (followers_) followers_->announce(&way, sizeof(way));
  }

  template <class T> std::unique_ptr<Calls<T>> make(const Options& options, LocalMaker<T> make_local) const {
    int size = 0;
    MPI_Comm_size(communicator_, &size);
    if (size == 1) return make_local(options, nullptr);
    summon(follow_solver<T>);
    return make_distributed_solver<T>(communicator_, options, make_local, followers_ != nullptr);
  }

  MPI_Comm communicator_;
  const Communicator* followers_;
};

// Returns the ranks that have the same task as this one.
Communicator team_for(const std::string& task) {
  const Communicator world(MPI_COMM_WORLD);
  const std::vector<std::size_t> tasks = world.from_all(std::hash<std::string>()(task));
  const auto first = int(std::ranges::find(tasks, tasks[world.rank()]) - tasks.begin());
  MPI_Comm members = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, first, world.rank(), &members);
  Communicator team(members);
  MPI_Comm_free(&members);
  return team;
}

// A solver of one process knows nothing of MPI, and would take a context that MPI_Init has left for the application's.
void run_alone(Options& options, const std::function<void(const Ranks*)>& run) {
  if (const auto gpu = gpu_despite_mpi_init(options, none)) options.device.index = gpu->device;
  run(nullptr);
}

void lead_or_follow(const Communicator& team, Options& options, const std::function<void(const Ranks*)>& run,
                    std::exception_ptr& failure) {
  int way = none;
  if (team.leads()) {
    const MpiRanks ranks(team.handle(), &team);
    try {
      if (team.size() > 1)
        run(&ranks);
      else
        run_alone(options, run);
    } catch (...) {
      failure = std::current_exception();
    }
    return team.announce(&way, sizeof(way));
  }
  while (team.announce(&way, sizeof(way)), way != none) try {
      ways_to_follow[way](team.handle(), options);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first rank reports it
    }
}

// Open MPI's handles are pointers, and those of MPICH and its kin are integers.
void require_mpi() {
  if (mpi_library().starts_with("Open MPI") != std::is_pointer_v<MPI_Comm>)
    fail(ErrorCode::invalid_state, "Frond was built for another MPI library than the one that this program uses");
  if (!mpi_is_running()) fail(ErrorCode::invalid_state, "a solver on a communicator needs MPI to be initialized");
}

}  // namespace

std::shared_ptr<const Ranks> RanksOf<MPI_Comm>::join(MPI_Comm communicator) {
  require_mpi();
  if (int joins_two = 0;
      !communicator || communicator == MPI_COMM_NULL || (MPI_Comm_test_inter(communicator, &joins_two), joins_two))
    fail(ErrorCode::invalid_input, "the communicator is null, or is an intercommunicator");
  return std::make_shared<MpiRanks>(communicator, nullptr);
}

}  // namespace frond

void frond_mpi_join(int fortran_communicator, std::shared_ptr<const frond::Ranks>& ranks) {
  frond::require_mpi();
  ranks = frond::RanksOf<MPI_Comm>::join(MPI_Comm_f2c(fortran_communicator));
}

void frond_mpi_launch(const std::string& task, frond::Options& options,
                      const std::function<void(const frond::Ranks*)>& run) {
  int level = 0;
  std::exception_ptr failure;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &level);
  frond::lead_or_follow(frond::team_for(task), options, run, failure);
  MPI_Finalize();
  if (failure) std::rethrow_exception(failure);
}
