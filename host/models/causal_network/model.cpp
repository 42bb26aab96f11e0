// The declaration of `causal-network`, and its probabilities as the kernels' tables.
#include "analysis/exponential_average.hpp"
#include "models/causal_network/theory.hpp"
#include "thermolearn/models/causal_network.hpp"

namespace thermolearn::causal_network {
namespace {

/// entry(i, j, k), with the last index running fastest.
template <class Entry>
Vector tabulated(int first, int second, int third, Entry entry) {
  Vector table(static_cast<std::size_t>(first) * second * third);
  for (int i = 0; i < std::ssize(table); ++i)
    table[i] = entry(i / (second * third), i / third % second, i % third);
  return table;
}

Vector logarithms(Vector shares) {
  for (double& share : shares) share = std::log(std::max(share, 1e-300));
  return shares;
}

class CausalNetwork : public PlainSystem {
 public:
  explicit CausalNetwork(const Settings& settings) : PlainSystem(settings), network_(settings) {
    for (const char* key : {"drift", "output_memory"}) {
      if (!network_.online && number(key) != 0)
        settings.refuse(key, fmt::format("{} belongs to online learning", key),
                        "Set it to 0, or mode = \"online\".");
    }
    constexpr double kLargestExponent = 30;
    if (std::abs(network_.coupling) * (1 + std::abs(network_.feedback)) > kLargestExponent)
      settings.refuse("coupling",
                      "coupling times (1 + |feedback|) exceeds 30, so some updates are too rare to compute",
                      "Lower it.");
    if ((std::abs(network_.readout) + std::abs(network_.memory)) * network_.samples > kLargestExponent)
      settings.refuse("readout",
                      "readout plus output_memory, times the examples, exceeds 30, so some outputs are too "
                      "rare to compute",
                      "Lower it.");
  }

  [[nodiscard]] StepRule step_rule() const override { return {1, StepRule::Kind::fixed}; }
  [[nodiscard]] KernelChoice kernels() const override { return {kernels_of<LargeSystems>}; }
  [[nodiscard]] Workload workload() const override {
    return {1, 5.0 * network_.levels + network_.samples,
            (kFilters + (network_.memory != 0 ? int{kOtherHalf} : 0)) * network_.levels};
  }
  [[nodiscard]] bool has(const std::string& name) const override {
    return network_.memory == 0 || !(name == "nonadiabatic" || name.starts_with("ift_na"));
  }
  [[nodiscard]] std::string note() const override {
    if (amount("steps") <= enumerated_steps(network_)) return {};
    return fmt::format(
        "beyond step {} there are too many histories to enumerate, so only heat and entropies have a theory",
        enumerated_steps(network_));
  }

  std::vector<Numbers> solve(const Timeline& timeline, const Heartbeat& heartbeat) override {
    solution_ = causal_network::solve(network_, timeline, heartbeat);
    return solution_.by_record;
  }

  [[nodiscard]] Vector parameters(const Timeline& /*steps*/) const override {
    const Network& net = network_;
    const int counts = net.samples + 1;
    Vector numbers = as_numbers(Parameters{});
    const auto table = [&](int first, int second, int third, auto entry) {
      return append_table(numbers, tabulated(first, second, third, entry));
    };
    const auto up_to = [](int last, auto share) {
      double sum = 0;
      for (int count = 0; count <= last; ++count) sum += share(count);
      return sum;
    };
    const Parameters head{
        amount("levels"),
        static_cast<double>(net.samples),
        net.online ? 1.0 : 0.0,
        net.drift,
        net.memory != 0 ? 1.0 : 0.0,
        net.update,
        table(1, counts, 2,
              [&](int /*row*/, int last, int teacher) {
                return up_to(last, [&](int data) { return net.data_share(teacher, data); });
              }),
        table(counts, net.memory != 0 ? 3 : 1, net.levels,
              [&](int last, int previous, int level) {
                return up_to(last, [&](int output) { return net.likelihood(previous, output, level); });
              }),
        table(net.levels, 3, counts,
              [&](int level, int previous, int output) { return net.likelihood(previous, output, level); }),
        table(1, counts, counts,
              [&](int /*row*/, int data, int output) {
                return net.field(data, output) * 2 / (net.levels - 1);
              }),
        table(net.levels, counts, counts,
              [&](int level, int data, int output) { return net.drawn(data, output, level); }),
        table(net.levels, 2, 2,
              [&](int level, int teacher, int output) {
                return up_to(1, [&](int data) {
                  return net.data_share(teacher, data) * net.drawn(data, output, level);
                });
              }),
        append_table(numbers, solution_.log_stationary)};
    return headed_by(head, std::move(numbers));
  }

  void plan(RecordPlan& plan, std::optional<std::size_t> /*record*/) const override {
    const Distributions& now = solution_.by_step.at(plan.step);
    Vector numbers = as_numbers(Record{});
    const Record head{-std::log(network_.levels), append_table(numbers, logarithms(now.marginal)),
                      append_table(numbers, logarithms(now.given_teacher)),
                      append_table(numbers, logarithms(now.given_data))};
    plan.data = headed_by(head, std::move(numbers));
    for (int theorem = 0; theorem < kTheorems && plan.step > 0; ++theorem)
      plan.histograms.push_back(exponent_binning(kFirstExponent + theorem));
  }

  void estimate(const Reading& reading, Estimates& estimates) const override {
    for (int theorem = 0; theorem < kTheorems; ++theorem)
      estimates[kTheoremNames[theorem]] = reading.timeline.step(reading.record) > 0
                                              ? reading.exponential_mean(kFirstTerm + theorem, theorem)
                                              : reading.mean(kFirstTerm + theorem).estimate();
  }

 private:
  Network network_;
  Solution solution_;
};

}  // namespace

Model declare() {
  using enum Observable::Role;
  const std::string check = "trajectories = 20011\nkeep = 300\nsteps = 3\ncoupling = 0.4\nreadout = 0.5\n";
  return plain_model<CausalNetwork>(
      {.name = "causal-network",
       .summary = "teacher, samples, outputs and a weight in discrete time, with feedback and every "
                  "fluctuation theorem",
       .parameters = {choice_key("mode", {"online", "batch"},
                                 "a fresh sample in each step, or the same few throughout"),
                      clock_key("steps", 4, "updates of the weight"),
                      count_key("levels", 2, "values of the weight, evenly spaced from -1 to 1", {2, 64}),
                      count_key("examples", 3, "samples of a batch", {1, 30}, "P"),
                      number_key("coupling", 1.0, "field on the weight per sample", kAnyNumber, "J"),
                      number_key("label_noise", 0.2, "probability that a sample differs from the teacher",
                                 kProbability),
                      number_key("feedback", 0.0, "share of the output that is taken from the sample",
                                 kAnyNumber, "f"),
                      number_key("readout", 1.0, "field on the output per weight", kAnyNumber),
                      number_key("output_memory", 0.0, "field on the output per previous output", kAnyNumber),
                      number_key("drift", 0.0, "probability that the teacher flips in a step", kProbability),
                      number_key("update_prob", 0.5, "probability that the weight is drawn anew in a step",
                                 {0, 1, true})},
       .checks = {check + "levels = 3\ndrift = 0.1\n[sweep]\nfeedback = [-1, 1]\noutput_memory = [0, 0.3]",
                  check + "mode = 'batch'\nfeedback = 0.5\n[sweep]\nlevels = [2, 9]"},
       .lacks = keys_of_continuous_time()},
      {{{"heat", "heat into the bath", "nat", "q"}, kHeat},
       {{"entropy_change", "change of the weight's entropy", "nat", R"(\Delta S)"}, kEntropyChange},
       {{"entropy_production", "entropy production", "nat", R"(\sigma)", headline}, kEntropyProduction},
       {{"nonadiabatic", "non-adiabatic entropy production", "nat", R"(\sigma_\mathrm{na})"},
        kNonadiabaticPart},
       {{"teacher_information", "information on the teacher's history", "nat", "I(w:B)", headline},
        kTeacherInformation},
       {{"data_information", "information on teacher and samples", "nat", "I(w:B,Y)"}, kDataInformation},
       {{"history_information", "information on teacher, samples and outputs", "nat", "I(w:B,Y,Y')",
         headline},
        kHistoryInformation},
       {{"transfer_entropy", "transfer entropy from the weight to the outputs", "nat", R"(\theta)"},
        kTransferEntropy},
       {{"ift_printed", "the thesis's (5.8), which need not be 1", "1", R"(\langle e^{-\sigma + i} \rangle)",
         headline}},
       {{"ift_data", "(5.8) without the outputs: 1 without feedback", "1",
         R"(\langle e^{-\sigma + i_Y} \rangle)"}},
       {{"ift_ito_sagawa", "Ito and Sagawa's theorem, (5.11)", "1",
         R"(\langle e^{-\sigma + i - \theta} \rangle)", headline}},
       {{"ift_na_printed", "the thesis's (5.16), which need not be 1", "1",
         R"(\langle e^{-\sigma_\mathrm{na} + i} \rangle)"}},
       {{"ift_na", "the non-adiabatic theorem, corrected", "1",
         R"(\langle e^{-\sigma_\mathrm{na} + i_B} \rangle)"}}});
}

}  // namespace thermolearn::causal_network
