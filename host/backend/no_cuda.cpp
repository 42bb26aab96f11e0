// Stands in the place of cuda/ when the build found no toolkit.
#include "backend/backend.hpp"

namespace thermolearn {

BackendChoice probe_cuda(Seat /*seat*/) {
  return {nullptr, "this build has no CUDA back end; docs/installation.md says how to get the toolkit"};
}

}  // namespace thermolearn
