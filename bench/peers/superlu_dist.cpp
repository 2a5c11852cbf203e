// SuperLU_DIST, in METIS's order, with inverted diagonal blocks, and without its matching or its refinement. Its
// symbolic analysis is part of its first factorization. Its OpenMP threads call a serial BLAS. With care: its
// refinement, and tiny pivots replaced; then its parallel matching too, and its own call of METIS.
#include <superlu_ddefs.h>
#include <superlu_zdefs.h>

#include <array>
#include <optional>

#include "ranks.hpp"

extern "C" [[gnu::weak]] void openblas_set_num_threads(int threads);

namespace {

enum Job { start_job = 1, upload_job, order_job, factor_job, solve_job };

template <class T> struct Routines;
#define ROUTINES(T, x, Native, type)                                   \
  template <> struct Routines<T> {                                     \
    using Scalar = Native;                                             \
    using Scaling = x##ScalePermstruct_t;                              \
    using Factors = x##LUstruct_t;                                     \
    using Sweeps = x##SOLVEstruct_t;                                   \
    static constexpr Dtype_t scalar_type = type;                       \
    static constexpr auto describe = x##Create_CompRowLoc_Matrix_dist; \
    static constexpr auto start_scaling = x##ScalePermstructInit;      \
    static constexpr auto start_factors = x##LUstructInit;             \
    static constexpr auto end_sweeps = x##SolveFinalize;               \
    static constexpr auto drive = p##x##gssvx;                         \
  };
ROUTINES(double, d, double, SLU_D)
ROUTINES(Complex, z, doublecomplex, SLU_Z)

// One rank's part. Arrays of the whole are the first rank's alone.
template <class T> class Rank {
  using R = Routines<T>;

 public:
  explicit Rank(Care care) {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_), MPI_Comm_size(MPI_COMM_WORLD, &ranks_);
    int grid_rows = int(std::sqrt(ranks_));
    while (ranks_ % grid_rows != 0) --grid_rows;
    superlu_gridinit(MPI_COMM_WORLD, grid_rows, ranks_ / grid_rows, &grid_);
    set_default_options_dist(&options_);
    options_.PrintStat = NO, options_.DiagInv = YES;
    options_.IterRefine = care >= Care::refine ? SLU_DOUBLE : NOREFINE;
    options_.ReplaceTinyPivot = care >= Care::refine ? YES : NO;
    options_.RowPerm = care == Care::match ? LargeDiag_HWPM : NOROWPERM;
    options_.ColPerm = care == Care::match ? METIS_AT_PLUS_A : MY_PERMC;
    PStatInit(&statistics_);
  }

  // It overwrites its indices and values, so each factorization gets them anew.
  void upload(Matrix<T> whole) {
    MPI_Bcast(&whole.n, 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (n_ == 0) R::start_scaling(whole.n, whole.n, &scaling_), R::start_factors(whole.n, &factors_);
    n_ = whole.n, whole.starts.resize(n_ + 1);
    MPI_Bcast(whole.starts.data(), n_ + 1, MPI_INT, 0, MPI_COMM_WORLD);
    const auto first_entry = [&](int rank) { return whole.starts[first_row(rank)]; };
    starts_.assign(&whole.starts[first_row(rank_)], &whole.starts[first_row(rank_ + 1)] + 1);
    for (int_t& start : starts_) start -= first_entry(rank_);
    std::vector<int> columns(starts_.back());
    values_.resize(columns.size());
    move(whole.columns.data(), columns.data(), first_entry, false),
        move(whole.values.data(), values_.data(), first_entry, false);
    columns_.assign(columns.begin(), columns.end());
    R::describe(&a_, n_, n_, starts_.back(), rows(), first_row(rank_), native(values_), columns_.data(), starts_.data(),
                SLU_NR_loc, R::scalar_type, SLU_GE);
  }

  void order(std::vector<idx_t> positions) {
    positions.resize(n_);
    MPI_Bcast(positions.data(), n_, MPI_INT, 0, MPI_COMM_WORLD);
    std::copy(positions.begin(), positions.end(), scaling_.perm_c);
  }

  void factor() {
    options_.Fact = std::exchange(is_factored_, true) ? SamePattern_SameRowPerm : DOFACT;
    drive(0);
  }

  void solve(int columns, T* b, T* x) {
    if (std::exchange(columns_solved_, columns) != columns && options_.SolveInitialized)
      R::end_sweeps(&options_, &sweeps_);
    const auto first = [&](int rank) { return first_row(rank); };
    own_x_.resize(std::size_t(rows()) * columns);
    for (std::size_t c = 0; c < std::size_t(columns); ++c) move(b + c * n_, &own_x_[c * rows()], first, false);
    options_.Fact = FACTORED;
    drive(columns);
    for (std::size_t c = 0; c < std::size_t(columns); ++c) move(x + c * n_, &own_x_[c * rows()], first, true);
  }

 private:
  int first_row(int rank) const { return int(std::int64_t{n_} * rank / ranks_); }
  int rows() const { return first_row(rank_ + 1) - first_row(rank_); }
  static auto* native(std::vector<T>& values) { return reinterpret_cast<typename R::Scalar*>(values.data()); }

  template <class U, class First> void move(U* whole, U* own, First first, bool to_whole) const {
    std::vector<int> starts, counts;
    for (int rank = 0; rank < ranks_; ++rank)
      starts.push_back(first(rank) * sizeof(U)), counts.push_back((first(rank + 1) - first(rank)) * sizeof(U));
    if (to_whole)
      MPI_Gatherv(own, counts[rank_], MPI_BYTE, whole, counts.data(), starts.data(), MPI_BYTE, 0, MPI_COMM_WORLD);
    else
      MPI_Scatterv(whole, counts.data(), starts.data(), MPI_BYTE, own, counts[rank_], MPI_BYTE, 0, MPI_COMM_WORLD);
  }

  void drive(int columns) {
    std::array<double, block_columns> errors{};
    int info = 0;
    R::drive(&options_, &a_, &scaling_, native(own_x_), rows(), columns, &grid_, &factors_, &sweeps_, errors.data(),
             &statistics_, &info);
    if (info != 0) std::fprintf(stderr, "SuperLU_DIST failed with code %d\n", info), MPI_Abort(MPI_COMM_WORLD, 1);
  }

  int rank_ = 0, ranks_ = 1, n_ = 0, columns_solved_ = 0;
  bool is_factored_ = false;
  std::vector<int_t> starts_, columns_;
  std::vector<T> values_, own_x_;
  gridinfo_t grid_{};
  superlu_dist_options_t options_{};
  SuperLUStat_t statistics_{};
  SuperMatrix a_{};
  typename R::Scaling scaling_{};
  typename R::Factors factors_{};
  typename R::Sweeps sweeps_{};
};

template <class T> class SuperLu : public HostPeer {
 public:
  SuperLu(Matrix<T>& a, Array<T>& b, Care care)
      : a_(a), b_(b), x_(filled<T>(b.size())), care_(care), rank_((tell(start_job, int(care)), care)) {
    upload_values();
  }

  void upload_values() {
    Batches<T> entries(1);
    for (int i = 0; i < a_.n; ++i)
      a_.visit_row(i, [&](int row, int column, T value) { entries[0].push_back({row, column, value}); });
    Matrix<T> both_triangles = compress(a_.n, Kind::general, entries);
    tell(upload_job), rank_.upload(std::move(both_triangles));
  }
  void analyze() {
    std::vector<idx_t> positions = care_ == Care::match ? std::vector<idx_t>() : dissect(a_);
    tell(order_job), rank_.order(std::move(positions));
  }
  void factor() { tell(factor_job), rank_.factor(); }
  void solve(int columns) { tell(solve_job, columns), rank_.solve(columns, b_.data(), x_.data()); }
  const T* solution(std::size_t column) const { return &x_[column * a_.n]; }
  static double factor_entries() { return 0; }  // it tells none

 private:
  static void tell(Job job, int argument = 0) { announce({job, argument, is_complex<T>}); }

  Matrix<T>& a_;
  Array<T>&b_, x_;
  Care care_;
  Rank<T> rank_;
};

template <class T> void follow(Order order) {
  static std::optional<Rank<T>> rank;
  if (order.job == start_job) rank.emplace(Care(order.argument));
  if (order.job == upload_job) rank->upload({});
  if (order.job == order_job) rank->order({});
  if (order.job == factor_job) rank->factor();
  if (order.job == solve_job) rank->solve(order.argument, nullptr, nullptr);
}

}  // namespace

int main(int argc, char** argv) {
  if (openblas_set_num_threads) openblas_set_num_threads(1);
  return run_on_ranks<SuperLu>(argc, argv,
                               [](Order order) { order.complex ? follow<Complex>(order) : follow<double>(order); });
}
