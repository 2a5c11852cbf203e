! Each rank has one row of a cyclic matrix, with 3 on the diagonal and -1 beside it.
program ranks_test
  use mpi
  use frond
  implicit none
  type(frond_solver) :: solver, other
  type(frond_analysis) :: analysis
  integer :: rank, ranks, next, error, status
  double precision :: x(1)
  complex(kind(1d0)) :: z(1), values(2) = [(0, 3), (0, -1)]
  double precision, allocatable :: s(:, :)

  call mpi_init(error)
  call mpi_comm_rank(mpi_comm_world, rank, error)
  call mpi_comm_size(mpi_comm_world, ranks, error)
  next = mod(rank + 1, ranks) + 1
  call solver%set_communicator(mpi_comm_world, ranks, 1)
  call solver%factor_csr([1, 3], [rank + 1, next], [3d0, -1d0])
  call solver%solve([3d0*(rank + 1) - next], x)
  if (abs(x(1) - (rank + 1)) > 1d-14) error stop "a wrong solution"

  ! The other solver gets its ranks from the analysis.
  call solver%analyze_csr([1, 3], [rank + 1, next])
  call solver%get_analysis(analysis)
  call other%factor_from(analysis, values(:merge(1, 2, rank == 1)), status)
  if (status /= frond_invalid_input) error stop "too few values on one rank were not refused on all"
  call other%factor_from(analysis, values)
  call analysis%destroy()
  call solver%refactor([6d0, -2d0])
  call solver%solve([6d0*(rank + 1) - 2*next], x)
  call other%solve([(0d0, 1d0)*(3*(rank + 1) - next)], z)
  if (abs(x(1) - (rank + 1)) > 1d-14 .or. abs(z(1) - (rank + 1)) > 1d-14) error stop "a wrong solution from an analysis"
  call other%destroy()

  call solver%set_schur([1])
  call solver%factor_triplets(ranks, [rank + 1, rank + 1], [rank + 1, next], [3d0, -1d0])
  allocate (s(merge(1, 0, rank == 1), 1))
  call solver%schur_complement(s)
  if (any(abs(s - (3 - 3d0**(1 - ranks))) > 1d-14)) error stop "a wrong Schur complement"
  call solver%destroy()
  call mpi_finalize(error)
end program
