// GCC registers an object's device code in a constructor that comes after all the program's own, so a region in one of
// those would run on the host. The shim runs that constructor first.
#pragma once

namespace doorbell::gcc {

/// Whether this call of GOMP_offload_register_ver is the loader's turn at a constructor that has had its early one.
bool repeats_registration(const void* caller);

}  // namespace doorbell::gcc
