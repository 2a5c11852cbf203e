// A Schur complement by one partial factorization, which repeats that of A11 with the border of A around it.
#pragma once

#include "sparse/accuracy/escalation.hpp"

namespace frond {

// A whole matrix in host memory, with the unknowns of its block 2.
template <class T> struct BorderedMatrix {
  Pattern pattern;
  Array<T> values;  // in the pattern's order
  ValueFaults faults;
  std::vector<Index> unknowns;
  Array<Index> place;  // of each row among those, or `none`
};

// s = -A21 A11^-1 A12, in host memory. `interior` has certified factors of A11, with an identity in place of A22, and
// the caller has entered its back end. Returns false if the factors do not fit the memory, or if a random combination
// of the columns misses the tolerance.
template <class T>
bool eliminate_interior(const BorderedMatrix<T>& a, Escalation<T>& interior, Backend<T>& backend,
                        const Settings& settings, DenseView<T> s);

}  // namespace frond
