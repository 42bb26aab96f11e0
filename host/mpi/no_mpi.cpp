#include "mpi/mpi_ranks.hpp"
#include "thermolearn/errors.hpp"

namespace thermolearn {

std::unique_ptr<Ranks> join_mpi_ranks(const std::string& /*command*/) {
  throw InputError(
      "this thermolearn was built without MPI, so every rank would repeat the whole run. Build it from "
      "source with "
      "Open MPI installed, or start it without mpirun.");
}

}  // namespace thermolearn
