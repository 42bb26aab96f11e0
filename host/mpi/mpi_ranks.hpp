#pragma once

#include <memory>
#include <string>

#include "thermolearn/ranks.hpp"

namespace thermolearn {

/// Joins the other processes that mpirun started. Throws InputError unless all have the same `command`, or if
/// the build has no MPI.
std::unique_ptr<Ranks> join_mpi_ranks(const std::string& command);

}  // namespace thermolearn
