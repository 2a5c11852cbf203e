#pragma once

#include <span>

#include "sparse/symbolic/assembly_tree.hpp"

namespace frond {

// The tree to factor next, after a factorization that eliminated the positions rows[s] and columns[s] at step s.
//
// Each front adopts that sequence, and step s moves delays[s] ancestors up, or to the root if that is nearer. Steps
// that move come last in their new front, in their old order; so do those of a root that were to move. The fronts and
// their parents stay, though some may be left without pivots. The spans cover at least the factored positions.
AssemblyTree delay_pivots(const AssemblyTree& tree, std::span<const Index> rows, std::span<const Index> columns,
                          std::span<const Index> delays);

}  // namespace frond
