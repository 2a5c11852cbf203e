// MUMPS on MPI ranks. Debian's build has no METIS, so the analysis calls that itself and gives MUMPS the order.
#include "mumps.hpp"
#include "ranks.hpp"

namespace {

template <class T> class DistributedMumps : public Mumps<T> {
 public:
  DistributedMumps(Matrix<T>& a, Array<T>& b, Care care)
      : Mumps<T>(a, b, care, MPI_Comm_c2f(MPI_COMM_WORLD),
                 [](int job, int symmetry) {
                   announce({job, symmetry, is_complex<T>});
                 }),
        a_(a) {}

  void analyze() {
    positions_ = dissect(a_);
    for (idx_t& position : positions_) ++position;
    this->analyze_in_order(positions_.data());
  }

 private:
  Matrix<T>& a_;
  std::vector<idx_t> positions_;
};

}  // namespace

int main(int argc, char** argv) {
  DMUMPS_STRUC_C real{};
  ZMUMPS_STRUC_C complex{};
  return run_on_ranks<DistributedMumps>(argc, argv, [&](Order order) {
    const auto take_part = [&](auto& id, auto call) {
      if (order.job == -1) id = {}, id.par = 1, id.sym = order.argument, id.comm_fortran = MPI_Comm_c2f(MPI_COMM_WORLD);
      id.job = order.job;
      call(&id);
      id.icntl[0] = id.icntl[1] = id.icntl[2] = -1;
    };
    order.complex ? take_part(complex, zmumps_c) : take_part(real, dmumps_c);
  });
}
