// A result file holds the result, and in a group of its own the parts of a checkpoint.
#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "io/packing.hpp"
#include "thermolearn/result.hpp"

namespace thermolearn {

inline constexpr const char* kCheckpointGroup = "checkpoint";

/// Throws hdf5::Failure.
void write_result_file(const std::filesystem::path& path, const Result& result,
                       std::span<const Bytes> checkpoint);

/// Empty if the file has none. Throws InputError.
std::vector<Bytes> load_checkpoint(const std::filesystem::path& path);

}  // namespace thermolearn
