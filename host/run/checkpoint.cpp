#include "run/checkpoint.hpp"

#include <fmt/format.h>

#include "config/text.hpp"
#include "io/result_file.hpp"
#include "run/archive.hpp"
#include "thermolearn/thermolearn.hpp"

namespace thermolearn {

template <class Archive>
void serialize(Archive& archive, PointChoices& choices) {
  archive(choices.halvings, choices.step_settled, choices.histograms);
}

template <class Archive>
void serialize(Archive& archive, WaveState& state) {
  archive(state.stage, state.trajectories, state.points, state.progress);
}

namespace {

/// Compressing a byte of tallies takes about as long as five weight-steps, so this holds it near 1% of a run.
constexpr double kCostPerTallyByte = 500;
constexpr double kTallyBytesForFree = 2e6;
/// Compressed. They stay in memory, and every checkpoint writes them again.
constexpr double kMostKeptBytes = 250e6;

std::string text_attribute(const Result& result, std::string_view name) {
  const auto found = result.attributes.find(name);
  const auto* text = found == result.attributes.end() ? nullptr : std::get_if<std::string>(&found->second);
  return text == nullptr ? "" : *text;
}

std::string described(const Sweep::Key& key) {
  if (key.values.empty()) return "unset";
  if (key.stride == 0) return to_toml(key.values.front());
  return fmt::format("a sweep of {} values from {} to {}", key.values.size(), to_toml(key.values.front()),
                     to_toml(key.values.back()));
}

/// Why `wanted` cannot continue `stored`, or nothing.
std::string difference(const Sweep& stored, const Sweep& wanted) {
  const auto name_of = [](const Sweep::Key& key) { return key.parameter.name; };
  if (!std::ranges::equal(stored.keys(), wanted.keys(), {}, name_of, name_of))
    return "it has other coordinates, constants or observables";
  for (const Sweep::Key& key : wanted.keys()) {
    const Sweep::Key& old = stored.key(key.parameter.name);
    const bool swept = key.stride > 0 || old.stride > 0;
    if (key.values == old.values && (key.stride > 0) == (old.stride > 0)) continue;
    if (key.parameter.name == "trajectories" && !swept && key.values > old.values) continue;
    return fmt::format("its {} is {}, and this run's is {}{}", key.parameter.name, described(old),
                       described(key), described(old) == described(key) ? ", with others between" : "");
  }
  const auto name = [](const Sweep::Key* key) { return key->parameter.name; };
  return std::ranges::equal(stored.axes(), wanted.axes(), {}, name, name)
             ? ""
             : "its keys were swept in another order";
}

/// The first of the user's tables that is not the one the result was made with, or nothing.
std::string changed_table(const Result& stored, const Plan& plan) {
  const Result wanted{{}, plan.fingerprints()};
  for (const Sweep::Key& key : plan.sweep().keys()) {
    for (const char* suffix : {"_hash", "_shape"}) {
      const std::string name = key.parameter.name + suffix;
      if (key.parameter.kind == Kind::table && text_attribute(stored, name) != text_attribute(wanted, name))
        return key.parameter.name;
    }
  }
  return {};
}

/// Tables count by their contents, so they may have moved since.
Config earlier_config(const Result& stored, const Plan& plan, const std::filesystem::path& path) {
  Config config = Config::from_toml(text_attribute(stored, "config"), path.string());
  for (const Sweep::Key& key : plan.sweep().keys()) {
    if (key.parameter.kind == Kind::table && !key.values.empty())
      config.set(key.parameter.name, key.values.front());
  }
  return config;
}

double bytes_of(const std::vector<JobProgress>& progress) {
  double bytes = 0;
  for (const JobProgress& job : progress) {
    for (const PointTally& point : job.tally) {
      for (const RecordTally& record : point) {
        bytes +=
            static_cast<double>(std::span(record.sums).size_bytes() + std::span(record.kept).size_bytes());
        for (const auto& counts : record.counts) bytes += static_cast<double>(std::span(counts).size_bytes());
      }
    }
  }
  return bytes;
}

}  // namespace

bool fulfils(const Result& stored, const Plan& plan) {
  const auto complete = stored.attributes.find("complete");
  return complete != stored.attributes.end() && complete->second == Attribute(std::int64_t{1}) &&
         text_attribute(stored, "backend") != "theory" &&
         text_attribute(stored, "config") == plan.to_toml() && changed_table(stored, plan).empty();
}

Checkpoint::Checkpoint(const Plan& plan)
    : plan_(plan), index_{"", waves_of(plan), {}}, affordable_bytes_(kTallyBytesForFree) {
  index_.finished_with.resize(index_.waves.size());
  parts_.resize(1 + index_.waves.size());
}

Checkpoint::Checkpoint(const Plan& plan, const Result& stored, const std::filesystem::path& path)
    : plan_(plan), source_(path), affordable_bytes_(kTallyBytesForFree) {
  if (const std::string model = text_attribute(stored, "model"); model != plan.model().name)
    refuse(fmt::format("its model is {}, not {}", model, plan.model().name));
  if (text_attribute(stored, "backend") == "theory") refuse("it holds only theory");
  if (const std::string writer = text_attribute(stored, "thermolearn_version"); writer != version())
    refuse(fmt::format("thermolearn {} began it, and this is {}", writer, version()));
  if (const std::string key = changed_table(stored, plan); !key.empty())
    refuse(fmt::format("it was made with other {}", key));
  const Plan earlier(earlier_config(stored, plan, path), Task::theory_only);
  if (const std::string cause = difference(earlier.sweep(), plan.sweep()); !cause.empty()) refuse(cause);

  parts_ = load_checkpoint(path);
  if (parts_.empty()) refuse("it was saved without its checkpoint");
  try {
    index_ = unpack<Index>(parts_.front());
  } catch (const std::runtime_error& error) {
    refuse(error.what());
  }
  if (parts_.size() != 1 + index_.waves.size()) refuse("its saved state is cut short");
  for (const Bytes& part : parts_) kept_bytes_ += static_cast<double>(part.size());
}

void Checkpoint::refuse(const std::string& cause) const {
  throw InputError(
      fmt::format("cannot resume '{}': {}. Only trajectories may be raised; to start afresh, use "
                  "another output or --overwrite.",
                  source_.string(), cause));
}

void Checkpoint::bind(const Backend& backend) {
  if (!index_.arithmetic.empty() && index_.arithmetic != backend.arithmetic()) {
    throw InputError(
        fmt::format("cannot resume '{}': it began on the back end {}, and this is {}, which rounds "
                    "differently. Choose the same with --backend and --simd.",
                    source_.string(), index_.arithmetic, backend.arithmetic()));
  }
  index_.arithmetic = backend.arithmetic();
}

std::uint64_t Checkpoint::trajectories_of(std::size_t wave) const {
  return plan_.points().at(index_.waves[wave].front().front()).trajectories;
}

bool Checkpoint::finished(std::size_t wave) const {
  return index_.finished_with[wave] == trajectories_of(wave);
}

WaveState Checkpoint::state(std::size_t wave) const {
  try {
    return parts_[1 + wave].empty() ? WaveState{} : unpack<WaveState>(parts_[1 + wave]);
  } catch (const std::runtime_error& error) {
    refuse(error.what());
  }
}

void Checkpoint::keep(std::size_t wave, const WaveRunner& runner) {
  Bytes& part = parts_[1 + wave];
  kept_bytes_ -= static_cast<double>(std::exchange(part, {}).size());
  bool with_tallies = true;
  if (runner.finished()) {
    index_.finished_with[wave] = trajectories_of(wave);
    affordable_bytes_ += runner.main_cost() / kCostPerTallyByte;
    const double bytes = bytes_of(runner.state().progress);
    with_tallies = bytes <= affordable_bytes_ && kept_bytes_ < kMostKeptBytes;
    if (with_tallies) affordable_bytes_ -= bytes;
  }
  part = with_tallies ? pack(runner.state()) : pack(runner.state().steps_only());
  kept_bytes_ += static_cast<double>(part.size());
}

void Checkpoint::write(OutputFile& file, const Result& result) {
  parts_.front() = pack(index_);
  file.write(result, parts_);
}

}  // namespace thermolearn
