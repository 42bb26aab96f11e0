// The efficiency of learning against the length of the ramp, through the C++ API.
#include <cstdio>
#include <thermolearn/thermolearn.hpp>

int main() try {
  thermolearn::Config config("single-weight");
  config.set("trajectories", 1e5).set("relax_time", 9.0).set("records", 1.0);
  config.sweep("ramp_time", {0.1, 1.0, 10.0});

  const thermolearn::Result result = thermolearn::run(config);
  for (std::size_t i = 0; i < result.at("ramp_time").size(); ++i) {
    std::printf("%4g  %.4f +- %.4f  theory %.4f\n", result.numbers("ramp_time")[i],
                result.numbers("efficiency")[i], result.numbers("efficiency_stderr")[i],
                result.numbers("efficiency_theory")[i]);
  }
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
