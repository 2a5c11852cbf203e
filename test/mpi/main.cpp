// Every rank runs every test. The suites that were written for one process are linked in as they are: here each of
// their solvers is one on all the ranks, with tiny blocks, and gets its matrix and its vectors from the last rank
// alone.
#include <gtest/gtest.h>

#include "mpi/world.hpp"
#include "sparse/solver/calls.hpp"

namespace frond::test {
namespace {

template <class T> class FromLastRank final : public Calls<T> {
 public:
  explicit FromLastRank(std::unique_ptr<Calls<T>> inner) : inner_(std::move(inner)) {}

  void analyze(const PatternView& view, const T* values) override { inner_->analyze(own(view), own(values)); }
  void factor(const PatternView& view, const T* values) override { inner_->factor(own(view), own(values)); }
  void refactor(const T* values) override { inner_->refactor(own(values)); }
  SolveReport solve(DenseView<const T> b, DenseView<T> x, Operation operation) override {
    const SolveReport report = inner_->solve(own(b), own(x), operation);
    return share(x), report;
  }
  void null_space(DenseView<T> basis, Operation operation) override {
    inner_->null_space(own(basis), operation), share(basis);
  }
  double forward_error(DenseView<const T> b, DenseView<const T> x, Operation operation) override {
    return inner_->forward_error(own(b), own(x), operation);
  }
  void schur_complement(DenseView<T> s) override { inner_->schur_complement(own(s)), share(s); }
  SolveReport condense(DenseView<const T> b, DenseView<T> g, Operation operation) override {
    const SolveReport report = inner_->condense(own(b), own(g), operation);
    return share(g), report;
  }
  SolveReport expand(DenseView<const T> b, DenseView<const T> y, DenseView<T> x, Operation operation) override {
    const SolveReport report = inner_->expand(own(b), own(y), own(x), operation);
    return share(x), report;
  }
  Offset rank_deficiency() override { return inner_->rank_deficiency(); }
  Inertia inertia() override { return inner_->inertia(); }
  Determinant<T> determinant() override { return inner_->determinant(); }
  double condition() override { return inner_->condition(); }
  const Report& report() const override { return inner_->report(); }
  Structure structure() override { return inner_->structure(); }

 private:
  template <class Argument> static Argument own(Argument given) { return is_last() ? given : Argument{}; }
  template <class U> static DenseView<U> own(DenseView<U> given) {
    return is_last() ? given : DenseView<U>(nullptr, 0, given.columns);
  }
  static void share(DenseView<T> block) {
    for (Offset c = 0; c < block.columns && block.rows > 0; ++c)
      MPI_Bcast(block.data + c * block.leading_dimension, int(block.rows * sizeof(T)), MPI_BYTE, ranks() - 1,
                MPI_COMM_WORLD);
  }

  std::unique_ptr<Calls<T>> inner_;
};

class World final : public Ranks {
 public:
#define SPREAD(T)                                                                                     \
  std::unique_ptr<Calls<T>> spread(const Options& options, LocalMaker<T> make_local) const override { \
    return std::make_unique<FromLastRank<T>>(                                                         \
        RanksOf<MPI_Comm>::join(MPI_COMM_WORLD)->spread(with_tiny_blocks(options), make_local));      \
  }
  FROND_FOR_EACH_SCALAR(SPREAD)
  std::vector<RankPlacement> survey(const Options& options) const override {
    return RanksOf<MPI_Comm>::join(MPI_COMM_WORLD)->survey(options);
  }
};

const World world;

}  // namespace

// These take the place of the library's Solver(const Options&), whose symbols they have.
#define REPLACE_CONSTRUCTOR(T, code)                                                                           \
  void construct(Solver<T>* place, const Options& options) asm("_ZN5frond6SolverI" code "EC1ERKNS_7OptionsE"); \
  void construct(Solver<T>* place, const Options& options) { new (place) Solver<T>(&world, options); }
REPLACE_CONSTRUCTOR(float, "f")
REPLACE_CONSTRUCTOR(double, "d")
REPLACE_CONSTRUCTOR(std::complex<float>, "St7complexIfE")
REPLACE_CONSTRUCTOR(std::complex<double>, "St7complexIdE")

}  // namespace frond::test

int main(int argc, char** argv) {
  using namespace frond;
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  if (test::rank() > 0) GTEST_FLAG_SET(brief, true);
  testing::InitGoogleTest(&argc, argv);
  const bool passed = RUN_ALL_TESTS() == 0;

  // This one outlives MPI, with its grids and its requests.
  const std::vector<int> rows{0, 1, 1, 2, 2, 2, 3, 3, 3, 3}, columns{0, 0, 1, 0, 1, 2, 0, 1, 2, 3};
  const std::vector<double> values{4, 1, 4, 1, 1, 4, 1, 1, 1, 4};
  Options options = Options::defaults();
  options.block_size = 1;
  Solver<double> survivor(options);
  survivor.factor(triplets(4, 10, rows.data(), columns.data(), values.data(), {0, Storage::symmetric_lower}));
  const bool was_distributed = survivor.report().ranks == test::ranks();
  MPI_Finalize();
  return passed && was_distributed ? 0 : 1;
}
