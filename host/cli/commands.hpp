// What each command does, once its arguments are parsed. Each returns the exit status.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "thermolearn/thermolearn.hpp"

namespace thermolearn::cli {

enum ExitStatus { kDone = 0, kFailed = 1, kBadInput = 2, kInterrupted = 130 };

struct Arguments {
  std::string subject;  // a model, a config file or a result file
  std::vector<std::string> settings;
  std::vector<std::string> sweeps;
  std::vector<std::string> observables;
  std::vector<std::string> passed_on;  // to another program, as typed
  std::optional<std::string> output;
  Options options;
  Goal goal;
  bool overwrite = false;
  bool resume = false;
  double checkpoint_seconds = 0;
  bool dry_run = false;
  bool quiet = false;
  bool csv = false;
  bool json = false;
};

/// What the ranks other than 0 do.
int assist_command(Ranks& ranks);

int run_command(const Arguments& arguments);
int theory_command(const Arguments& arguments);
int optimize_command(const Arguments& arguments);
int show_command(const Arguments& arguments);
int models_command(const Arguments& arguments);
int plot_command(const Arguments& arguments);
int check_command(const Arguments& arguments);

}  // namespace thermolearn::cli
