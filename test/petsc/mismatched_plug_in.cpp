// The plug-in as it would be built for a PETSc that differs from this one in its support for GPUs.
#include <petscconf.h>

#ifdef PETSC_HAVE_DEVICE
#undef PETSC_HAVE_DEVICE
#else
#define PETSC_HAVE_DEVICE 1
#endif

#include "../../bindings/petsc/plug_in.cpp"  // NOLINT(bugprone-suspicious-include)
