// Fiduccia-Mattheyses (FM) refinement of a vertex separator (Fiduccia and Mattheyses, 1982; Ashcraft and Liu, 1994). A
// pass moves the separator through the graph, a vertex at a time, and keeps the best state that it has seen.
#pragma once

#include "sparse/ordering/dissection/separator.hpp"

namespace frond {

struct FmLimits {
  double patience;  // a pass ends after this many moves without gain, per vertex of the separator
  int passes;       // the most passes
};

// Runs passes toward each side in turn, until two in a row gain too little. The cost never rises.
void refine_separator(const WeightedGraph& graph, Separator& separator, FmLimits limits);

// Greedy graph growing: returns the best separator of one pass that starts from the seed alone.
Separator grow_separator(const WeightedGraph& graph, Index seed);

}  // namespace frond
