#pragma once

#include "sparse/numeric/factors.hpp"

namespace frond {

// One cycle of flexible GMRES (Saad, 1993) on the equilibrated system, preconditioned by the factors. It is backward
// stable even where they are not (Arioli, Duff, Gratton and Pralet, 2007). The columns advance together, each in its
// own Krylov space, until every residual has shrunk by its `reduction` or they stall.
//
// Replaces the residuals in w, whose largest entries are `sizes`, by the corrections. Returns the iterations made.
template <class T>
int gmres(System<T>& system, Factors<T>& factors, const Equations<T>& equations, const PerColumn<double>& sizes,
          const PerColumn<double>& reductions, T* w);

}  // namespace frond
