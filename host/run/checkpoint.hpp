// What a result file keeps so that its run can go on, or take more trajectories.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "io/output_file.hpp"
#include "run/memory.hpp"
#include "run/wave_runner.hpp"

namespace thermolearn {

class Checkpoint {
 public:
  explicit Checkpoint(const Plan& plan);
  /// Throws InputError, naming the cause, unless the plan is the `stored` result's or only adds trajectories.
  Checkpoint(const Plan& plan, const Result& stored, const std::filesystem::path& path);

  /// They are kept, since paused blocks and tallies belong to them.
  [[nodiscard]] const std::vector<Wave>& waves() const { return index_.waves; }
  [[nodiscard]] bool finished(std::size_t wave) const;
  [[nodiscard]] WaveState state(std::size_t wave) const;

  /// Throws InputError if the run began with other arithmetic.
  void bind(const Backend& backend);

  /// A finished wave keeps its tallies only where that costs little beside the work they stand for.
  void keep(std::size_t wave, const WaveRunner& runner);
  void write(OutputFile& file, const Result& result);

 private:
  struct Index {
    std::string arithmetic;
    std::vector<Wave> waves;
    std::vector<std::uint64_t> finished_with;  // for each wave, the trajectories of its first point, or 0

    template <class Archive>
    void serialize(Archive& archive) {
      archive(arithmetic, waves, finished_with);
    }
  };

  [[nodiscard]] std::uint64_t trajectories_of(std::size_t wave) const;
  [[noreturn]] void refuse(const std::string& cause) const;

  const Plan& plan_;
  std::filesystem::path source_;
  Index index_;
  std::vector<Bytes> parts_;  // the index, then each wave's state, empty until it begins
  double affordable_bytes_;   // of tallies, before compression
  double kept_bytes_ = 0;
};

/// Whether the stored result is complete, and is what the plan asks for.
bool fulfils(const Result& stored, const Plan& plan);

}  // namespace thermolearn
