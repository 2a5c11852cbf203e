// Saddle points without a matching. A constraint is a row with a weak diagonal, which gets a pivot only from unknowns
// eliminated before it. So the matrix is ordered as if it were definite, and the few constraints that come too early
// then move up the tree. The rule generalizes de Niet and Wubs, "Numerically stable LDL^T-factorization of F-type
// saddle point matrices" (2009), and so also moves one pressure out of every subdomain that is enclosed by velocities.
#pragma once

#include "misc/lists.hpp"
#include "sparse/matrix/values.hpp"
#include "sparse/symbolic/assembly_tree.hpp"

namespace frond {

struct Constraints {
  Array<char> is_constraint;  // for each row; empty if none is
  Lists on_unknown;           // for each other row, the constraints with an entry on both sides of the diagonal
};

// Entries under `negligible` times the largest of their row are taken for zeros.
Constraints find_constraints(const Pattern& pattern, const EntrySizes& entries, double negligible, int threads);

// Whether nearly every constraint holds an unknown with a strong diagonal. Unless the matrix is symmetric, the
// constraints must also have an empty diagonal and a symmetric pattern.
bool is_saddle_point(const Pattern& pattern, const EntrySizes& entries, const Constraints& constraints, bool symmetric);

// The ratio of the largest scale to the smallest, over the rows that are no constraints. Scaling by the diagonal suits
// a saddle point only while that is moderate.
double spread_of_unknowns(const Pattern& pattern, const EntrySizes& entries);

// Each front takes its constraints last. The tree has one order for rows and columns.
AssemblyTree defer_constraints(const AssemblyTree& tree, const Constraints& constraints, int threads);

}  // namespace frond
