#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "thermolearn/thermolearn.hpp"

namespace thermolearn::testing {

/// Errors come from 32 groups, so distances follow Student's t with 31 degrees: 1 in 46,000 exceeds this.
inline constexpr double kErrors = 5;

/// `single-weight` with the given lines of TOML.
Config single_weight(const std::string& toml);

Config teacher_student(const std::string& toml);
Config random_labels(const std::string& toml);
Config langevin(const std::string& toml);
Config config_of(const std::string& model, const std::string& toml = "");
/// examples/NAME.toml
Config example(const std::string& name);

Options on_cpu(int threads = 0, const std::string& simd = "auto");

/// An empty folder, removed with all in it.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  std::filesystem::path operator/(const char* name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

/// The value at the last record of the last point.
double last(const Result& result, const std::string& name);

/// Whether two arrays hold the same bits, NaN included.
bool identical(const std::vector<double>& a, const std::vector<double>& b);
void expect_identical(const Result& a, const Result& b);

/// Checks the trajectories of every rule against tests/support/replay.hpp.
void expect_paths_match_replay(const Options& options, const std::string& precision, double flip_rate,
                               bool heun = false);

/// The same for networks of one size, against the plain update of tests/support/network_replay.cpp.
void expect_networks_match_replay(const Options& options, const std::string& precision, int size);

using Row = std::map<std::string, std::string>;

/// With keys set from a row. A name without '=' is both the column's and the key's; otherwise it is
/// "key=column".
Config with_row(Config config, const Row& row, const std::vector<std::string>& keys);

/// Checks NAME + `suffix` at the end against a row, relative to at least 1. Names are as for with_row.
void expect_theory(const Result& result, const Row& row, const std::vector<std::string>& names,
                   double tolerance, const std::string& suffix = "_theory");

/// The same for the estimates, within kErrors of their errors and a share of the row's value. Each error must
/// be below `largest_error`, relative to at least 1.
void expect_measured(const Result& result, const Row& row, const std::vector<std::string>& names,
                     double largest_error, double share = 0);

/// Checks estimates at the end against the result's own theory.
void expect_on_theory(const Result& result, const std::vector<std::string>& names, double largest_error,
                      double share = 0);

/// The rows of a table in tests/reference/, by column name.
std::vector<Row> read_reference(const std::string& name);

double mean(const std::vector<double>& values);
double deviation(const std::vector<double>& values);
double correlation(const std::vector<double>& a, const std::vector<double>& b);

}  // namespace thermolearn::testing
