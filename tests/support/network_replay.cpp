// An independent route to one network: plain vectors of doubles in the user's units, stored examples, and the
// heat as the Stratonovich sum over every weight. It shares no code with the product.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <valarray>

#include "tests/support/helpers.hpp"
#include "tests/support/replay.hpp"

namespace thermolearn::testing {
namespace {

using Vector = std::valarray<double>;

enum Purpose : std::uint32_t {
  kStart = 0,
  kNoise = 2,
  kTeacher = 8,
  kDrift,
  kInputs,
  kFieldNoise,
  kLabelNoise,
  kChoice
};

constexpr std::uint64_t kSeed = 77;
constexpr int kReplicas = 3;
constexpr int kSteps = 5;
constexpr int kExamples = 6;
constexpr double kRate = 0.8;
constexpr double kStiffness = 1.5;
constexpr double kTemperature = 0.6;

double dot(const Vector& a, const Vector& b) { return (a * b).sum(); }

/// One replica's random numbers, as docs/numerics.md lays them out.
struct Replica {
  int size;
  std::uint64_t index;
  bool single;
  bool heun = false;

  [[nodiscard]] std::uint64_t lanes() const { return size > 512 ? 16 : 1; }
  [[nodiscard]] std::uint64_t octets() const { return (size + 8 * lanes() - 1) / (8 * lanes()); }
  [[nodiscard]] replay::Numbers lane_of(int weight) const {
    return {kSeed, index * lanes() + weight % lanes(), single};
  }
  [[nodiscard]] replay::Numbers own() const { return {kSeed, index, single}; }

  [[nodiscard]] Vector normals(Purpose purpose, std::uint64_t step) const {
    Vector numbers(size);
    for (int i = 0; i < size; ++i) numbers[i] = lane_of(i).normal(purpose, step * octets() * 8 + i / lanes());
    return numbers;
  }

  [[nodiscard]] Vector signs(std::uint64_t example) const {
    const std::uint64_t bits_per_example = 8 * (lanes() == 1 ? (octets() + 15) / 16 * 16 : octets());
    Vector numbers(size);
    for (int i = 0; i < size; ++i) {
      const std::uint64_t bit = example * bits_per_example + i / lanes();
      numbers[i] = (lane_of(i).words(kInputs, bit / 128)[bit % 128 / 32] >> bit % 32 & 1) != 0 ? -1 : 1;
    }
    return numbers;
  }

  /// With field_noise = 0.4 and label_noise = 0.2.
  [[nodiscard]] double label(const Vector& teacher, const Vector& input, std::uint64_t example) const {
    const double field =
        dot(teacher, input) / std::sqrt(size) + 0.4 * own().normal(kFieldNoise, example * (single ? 8 : 2));
    return (field > 0) == (own().uniform(kLabelNoise, 0, example * (single ? 4 : 2)) >= 0.2) ? 1 : -1;
  }

  /// Returns the Stratonovich heat per weight.
  template <class Force>
  double step(Vector& w, Force force, double dt, std::uint64_t number) const {
    const Vector before = force(w);
    Vector move = before * dt + std::sqrt(2 * kTemperature * dt) * normals(kNoise, number);
    if (heun) move += (force(Vector(w + move)) - before) * (dt / 2);
    w += move;
    return dot(before + force(w), move) / (2 * size);
  }
};

struct Case {
  std::string toml;
  bool gaussian = false;
  bool batch = false;
  double drift_rate = 0;
};

/// The AdaTron rule. Returns Q, R and the heat.
std::array<double, 3> teacher_student_by_hand(const Replica& replica, const Case& setup, double dt) {
  const double root_size = std::sqrt(replica.size);
  Vector w = std::sqrt(kTemperature / kStiffness) * replica.normals(kStart, 0);
  Vector teacher = replica.normals(kTeacher, 0);
  std::vector<Vector> lessons;  // label times input
  const auto add_lesson = [&](std::uint64_t example) {
    const Vector input = setup.gaussian ? replica.normals(kInputs, example) : replica.signs(example);
    lessons.emplace_back(replica.label(teacher, input, example) * input);
  };
  const auto force = [&](const Vector& at) {
    Vector sum = -kStiffness * at;
    for (const Vector& lesson : lessons)
      sum += kRate * root_size / static_cast<double>(lessons.size()) *
             std::max(0.0, -dot(at, lesson) / root_size) * lesson;
    return sum;
  };
  const auto potential = [&] {
    double energy = kStiffness * dot(w, w) / (2 * replica.size);
    for (const Vector& lesson : lessons)
      energy += kRate / kExamples * std::pow(std::min(0.0, dot(w, lesson) / root_size), 2) / 2;
    return energy;
  };

  for (int example = 0; setup.batch && example < kExamples; ++example) add_lesson(example);
  const double first_potential = potential();
  double heat = 0;
  for (int step = 0; step < kSteps; ++step) {
    if (!setup.batch) {
      lessons.clear();
      add_lesson(step);
    }
    heat += replica.step(w, force, dt, step);
    const double kept = std::exp(-setup.drift_rate * dt);
    if (setup.drift_rate > 0)
      teacher = kept * teacher + std::sqrt(1 - kept * kept) * replica.normals(kDrift, step);
  }
  return {dot(w, w) / replica.size, dot(w, teacher) / replica.size,
          setup.batch ? first_potential - potential() : heat};
}

/// With a ramp of three steps. Returns the second moment, the mean stability and the heat.
std::array<double, 3> random_labels_by_hand(const Replica& replica, bool batch, double dt) {
  const double root_size = std::sqrt(replica.size);
  Vector w = std::sqrt(kTemperature / kStiffness) * replica.normals(kStart, 0);
  Vector all(replica.size);
  for (int example = 0; example < kExamples; ++example) all += replica.signs(example);
  double heat = 0;
  for (int step = 0; step < kSteps; ++step) {
    const std::uint64_t chosen = std::uint64_t{replica.own().words(kChoice, step)[0]} * kExamples >> 32;
    const Vector push = kRate * std::min(1.0, (step + 0.5) / 3) / root_size *
                        (batch ? all : Vector(1.0 * kExamples * replica.signs(chosen)));
    heat += replica.step(
        w, [&](const Vector& at) { return Vector(push - kStiffness * at); }, dt, step);
  }
  return {dot(w, w) / replica.size, dot(w, all) / (root_size * kExamples), heat};
}

}  // namespace

void expect_networks_match_replay(const Options& options, const std::string& precision, int size) {
  const double dt = 0.5 / size;
  const std::string common = fmt::format(
      "step_bias = false\nsize = {}\nprecision = '{}'\nseed = {}\ntrajectories = {}\nkeep = {}\nexamples = "
      "{}\nlearning_rate = "
      "{}\nstiffness = {}\ntemperature = {}\ntimes = [{}, {}]\n",
      size, precision, kSeed, kReplicas, kReplicas, kExamples, kRate, kStiffness, kTemperature, 2 * dt,
      kSteps * dt);
  const auto compare = [&](const Config& config, const std::array<std::string, 3>& names,
                           const auto& by_hand) {
    const Result result = run(config, options);
    SCOPED_TRACE(options.simd + '\n' + std::get<std::string>(result.attributes.at("config")));
    const bool heun = std::ranges::any_of(
        config.entries(), [](const Config::Entry& entry) { return entry.key == "integrator"; });
    for (std::uint64_t index = 0; index < kReplicas; ++index) {
      const auto expected = by_hand(Replica{size, index, precision == "single", heun});
      for (std::size_t i = 0; i < names.size(); ++i) {
        EXPECT_NEAR(result.numbers("kept_" + names[i])[kReplicas + index], expected[i],
                    (precision == "single" ? 5e-5 : 1e-11) * (1 + std::abs(expected[i])))
            << names[i];
      }
    }
  };
  const std::string in_batch = fmt::format("mode = 'batch'\ndt = {}\n", dt);
  for (const bool gaussian : {false, true}) {
    for (const Case& setup :
         {Case{"dwell = 0.5", gaussian}, Case{"dwell = 0.5\ndrift_rate = 40", gaussian, false, 40},
          Case{in_batch, gaussian, true}, Case{in_batch + "integrator = 'heun'", gaussian, true}}) {
      const Config config =
          teacher_student(common + "rule = 'adatron'\nfield_noise = 0.4\nlabel_noise = 0.2\n" + setup.toml)
              .set("inputs", gaussian ? "gaussian" : "binary");
      compare(config, {"Q", "R", "heat"},
              [&](const Replica& replica) { return teacher_student_by_hand(replica, setup, dt); });
    }
  }
  for (const bool batch : {false, true}) {
    const Config config =
        random_labels(common).set("mode", batch ? "batch" : "online").set("dt", dt).set("ramp_time", 3 * dt);
    compare(config, {"weight_second_moment", "stability_mean", "heat"},
            [&](const Replica& replica) { return random_labels_by_hand(replica, batch, dt); });
    if (!batch) continue;
    compare(Config(config).set("integrator", "heun"), {"weight_second_moment", "stability_mean", "heat"},
            [&](const Replica& replica) { return random_labels_by_hand(replica, batch, dt); });
  }
}

}  // namespace thermolearn::testing
