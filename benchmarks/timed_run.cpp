// Times a run through the C++ API, from the call to its return: theory, pilot and analysis
// included. usage: timed_run MODEL BACKEND SIMD THREADS [KEY=VALUE | KEY=FROM:TO:POINTS]...
#include <chrono>
#include <iostream>
#include <string>

#include "thermolearn/thermolearn.hpp"

int main(int argc, char** argv) try {
  if (argc < 5)
    throw thermolearn::InputError(
        "usage: timed_run MODEL BACKEND SIMD THREADS [KEY=VALUE | KEY=FROM:TO:POINTS]...");
  const thermolearn::Options options{argv[2], argv[3], std::stoi(argv[4]), nullptr, nullptr};
  thermolearn::Config config(argv[1]);
  for (int i = 5; i < argc; ++i) {
    const std::string assignment = argv[i];
    assignment.find(':') == std::string::npos ? config.parse_set(assignment) : config.parse_sweep(assignment);
  }
  // The peers warm up too, those on the GPU with a whole run.
  thermolearn::run(options.backend == "cuda"
                       ? config
                       : thermolearn::Config("single-weight").set("trajectories", 1.0).set("duration", 1e-6),
                   options);

  const auto start = std::chrono::steady_clock::now();
  const thermolearn::Result result = thermolearn::run(config, options);
  const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  std::cout << R"({"seconds": )" << seconds << R"(, "simulating": )"
            << std::get<double>(result.attributes.at("seconds")) << R"(, "weight_steps_per_second": )"
            << std::get<double>(result.attributes.at("weight_steps")) / seconds << "}\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
