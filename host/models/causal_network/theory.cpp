#include "models/causal_network/theory.hpp"

#include <numeric>

#include "theory/stationary.hpp"
#include "thermolearn/models/causal_network.hpp"

namespace thermolearn::causal_network {
namespace {

double binomial(int trials, int successes, double share, double other_share) {
  double ways = 1;
  for (int i = 0; i < successes; ++i) ways *= (trials - i) / (i + 1.0);
  return ways * std::pow(share, successes) * std::pow(other_share, trials - successes);
}

double sum_of(const Vector& terms) { return std::reduce(terms.begin(), terms.end()); }

/// The network's probabilities, worked out once.
class Kernel : public Network {
 public:
  explicit Kernel(const Network& network) : Network(network) {
    for (int data = 0; data <= samples; ++data)
      data_shares_.push_back({network.data_share(0, data), network.data_share(1, data)});
    for (int first = 0; first <= std::max(samples, kNoOutput); ++first) {
      for (int output = 0; output <= samples; ++output) {
        Vector& likelihoods = likelihoods_.emplace_back(levels);
        Vector& draws = draws_.emplace_back(levels);
        for (int level = 0; level < levels; ++level) {
          likelihoods[level] = likelihood(first, output, level);
          draws[level] = drawn(first, output, level);
        }
      }
    }
  }

  [[nodiscard]] double data_share(int teacher, int data) const { return data_shares_[data][teacher]; }
  [[nodiscard]] const Vector& likelihoods(int previous, int output) const {
    return likelihoods_[previous * (samples + 1) + output];
  }
  [[nodiscard]] const Vector& draws(int data, int output) const {
    return draws_[data * (samples + 1) + output];
  }

  [[nodiscard]] Vector only(int data) const {
    Vector shares(samples + 1);
    shares[data] = 1;
    return shares;
  }
  [[nodiscard]] Vector data_given(int condition) const {
    return online ? Vector{data_share(condition, 0), data_share(condition, 1)} : only(condition);
  }

  /// A distribution over [previous output][level], before the first step.
  [[nodiscard]] Vector first_pairs() const {
    Vector pairs(3 * levels);
    std::fill_n(pairs.begin() + kNoOutput * levels, levels, 1.0 / levels);
    return pairs;
  }
  [[nodiscard]] double share_of(const Vector& pairs, int level) const {
    return pairs[level] + pairs[levels + level] + pairs[2 * levels + level];
  }

  /// The same a step later. `on_update(field, from, to, probability)` hears of every update.
  template <class OnUpdate>
  [[nodiscard]] Vector stepped(const Vector& pairs, const Vector& data_shares, OnUpdate on_update) const {
    Vector next(3 * levels);
    for (int pair = 0; pair < 3 * levels; ++pair) {
      const int from = pair % levels;
      for (int output = 0; output <= samples && pairs[pair] > 0; ++output) {
        double* row = &next[(online ? output : kNoOutput) * levels];
        const double joint = pairs[pair] * likelihoods(pair / levels, output)[from];
        row[from] += (1 - update) * joint;
        for (int data = 0; data <= samples; ++data) {
          if (data_shares[data] == 0) continue;
          const double pull = field(data, output);
          for (int to = 0; to < levels; ++to) {
            const double probability = update * joint * data_shares[data] * draws(data, output)[to];
            row[to] += probability;
            on_update(pull, from, to, probability);
          }
        }
      }
    }
    return next;
  }
  [[nodiscard]] Vector stepped(const Vector& pairs, const Vector& data_shares) const {
    return stepped(pairs, data_shares,
                   [](double /*field*/, int /*from*/, int /*to*/, double /*probability*/) {});
  }

 private:
  std::vector<std::array<double, 2>> data_shares_;
  std::vector<Vector> likelihoods_;
  std::vector<Vector> draws_;
};

Vector log_stationary(const Kernel& kernel, const Heartbeat& heartbeat) {
  Vector logs;
  Vector every_level = kernel.first_pairs();
  for (int condition = 0; condition < kernel.conditions(); ++condition) {
    SquareMatrix rates(kernel.levels);
    static_cast<void>(kernel.stepped(
        every_level, kernel.data_given(condition),
        [&](double /*field*/, int from, int to, double probability) { rates(from, to) += probability; }));
    for (const double share : stationary_distribution(rates, heartbeat)) logs.push_back(std::log(share));
  }
  return logs;
}

/// What needs no history: the weight's distributions, the heat and the entropies.
class MarkovChain {
 public:
  MarkovChain(const Kernel& kernel, const Vector& log_stationary)
      : kernel_(kernel), log_stationary_(log_stationary), pairs_(kernel.conditions(), kernel.first_pairs()) {}

  void step(bool first) {
    for (std::size_t pair = 0; pair < pairs_[0].size() && !first && kernel_.online; ++pair) {
      const double exchanged = kernel_.drift * (pairs_[1][pair] - pairs_[0][pair]);
      pairs_[0][pair] += exchanged;
      pairs_[1][pair] -= exchanged;
    }
    for (int condition = 0; condition < kernel_.conditions(); ++condition) {
      const double* logs = &log_stationary_[condition * kernel_.levels];
      pairs_[condition] = kernel_.stepped(
          pairs_[condition], kernel_.data_given(condition),
          [&, share = share_of(condition)](double field, int from, int to, double probability) {
            heat_ += share * probability * field * (kernel_.weight(to) - kernel_.weight(from));
            excess_ += share * probability * (logs[to] - logs[from]);
          });
    }
  }

  [[nodiscard]] Distributions distributions() const {
    const int levels = kernel_.levels;
    Distributions found{Vector(levels), Vector(2 * levels), {}};
    for (int condition = 0; condition < kernel_.conditions(); ++condition) {
      for (int level = 0; level < levels; ++level) {
        const double share = found.given_data.emplace_back(kernel_.share_of(pairs_[condition], level));
        found.marginal[level] += share_of(condition) * share;
        for (const int teacher : {0, 1})
          found.given_teacher[teacher * levels + level] += kernel_.data_share(teacher, condition) * share;
      }
    }
    return found;
  }

  [[nodiscard]] Numbers averages() const {
    double change = 0;
    for (const double share : distributions().marginal) change -= share * std::log(share * kernel_.levels);
    if (std::abs(change) < 1e-13) change = 0;  // a symmetric weight, but for rounding
    return {{"heat", heat_},
            {"entropy_change", change},
            {"entropy_production", heat_ + change},
            {"nonadiabatic", excess_ + change}};
  }

 private:
  [[nodiscard]] double share_of(int condition) const {
    return kernel_.online ? 0.5 : (kernel_.data_share(0, condition) + kernel_.data_share(1, condition)) / 2;
  }

  const Kernel& kernel_;
  const Vector& log_stationary_;
  std::vector<Vector> pairs_;  // given each condition
  double heat_ = 0;
  double excess_ = 0;
};

/// Visits every history of teacher, samples and outputs, and sums over the weight's paths within each.
class Enumeration {
 public:
  struct Sums {
    double teacher_information = 0;
    double data_information = 0;
    double history_information = 0;
    double transfer_in_step = 0;
    std::array<double, kTheorems> theorems{};
  };

  Enumeration(const Kernel& kernel, const Solution& solution, int steps, const Heartbeat& heartbeat)
      : by_step(steps + 1), kernel_(kernel), solution_(solution), heartbeat_(heartbeat) {
    by_step.front().theorems.fill(1);
    const Vector uniform(kernel.levels, 1.0 / kernel.levels);
    for (const int teacher : {0, 1}) {
      for (int data = 0; data <= kernel.samples; ++data) {
        extend({0, teacher, data, kNoOutput, uniform, uniform, uniform, uniform, kernel.first_pairs(),
                kernel.first_pairs()},
               kernel.data_share(teacher, data) / 2);
      }
    }
  }

  std::vector<Sums> by_step;

 private:
  /// The first four vectors are sums over the weight's paths that end on each level.
  struct History {
    int steps;
    int teacher;
    int data;
    int previous;
    Vector probability;
    Vector less_heat;      // times exp(-heat)
    Vector less_transfer;  // times exp(-heat - transfer entropy)
    Vector less_excess;    // over the stationary odds of its moves
    Vector given_teacher;
    Vector given_data;
  };

  /// By every output. `share` is the probability of this step's teacher and data.
  void extend(History before, double share) {
    if (share == 0) return;
    if (before.steps < 5) heartbeat_(0);
    const int levels = kernel_.levels;
    before.given_teacher = kernel_.stepped(before.given_teacher,
                                           kernel_.data_given(kernel_.online ? before.teacher : before.data));
    before.given_data = kernel_.stepped(before.given_data, kernel_.only(before.data));
    History after = before;
    Sums& sums = by_step[++after.steps];
    const double* log_stationary =
        &solution_.log_stationary[(kernel_.online ? before.teacher : before.data) * levels];
    for (int output = 0; output <= kernel_.samples; ++output) {
      const Vector& likelihoods = kernel_.likelihoods(before.previous, output);
      const double evidence = inner(before.probability, likelihoods) / sum_of(before.probability);
      if (!(evidence > 0)) continue;
      for (int level = 0; level < levels; ++level)
        sums.transfer_in_step +=
            share * before.probability[level] * likelihoods[level] * std::log(likelihoods[level] / evidence);
      const auto carry = [&](Vector History::*paths, bool sees_weight, auto gain) {
        double total = 0;
        for (int level = 0; level < levels; ++level) {
          const double arriving =
              share * (before.*paths)[level] * (sees_weight ? likelihoods[level] : evidence);
          (after.*paths)[level] = (1 - kernel_.update) * arriving;
          total += arriving * std::exp(gain(level));
        }
        for (int level = 0; level < levels; ++level)
          (after.*paths)[level] +=
              kernel_.update * kernel_.draws(before.data, output)[level] * total * std::exp(-gain(level));
      };
      const auto heat = [&](int level) { return kernel_.field(before.data, output) * kernel_.weight(level); };
      carry(&History::probability, true, [](int /*level*/) { return 0.0; });
      carry(&History::less_heat, true, heat);
      carry(&History::less_transfer, false, heat);
      carry(&History::less_excess, true, [&](int level) { return log_stationary[level]; });
      after.previous = kernel_.online ? output : kNoOutput;
      add_up(after, sums);
      if (after.steps + 1 < std::ssize(by_step)) branch(after);
    }
  }

  void branch(History history) {
    if (!kernel_.online) return extend(history, 1);
    const int teacher = history.teacher;
    for (history.teacher = 0; history.teacher < 2; ++history.teacher) {
      for (history.data = 0; history.data < 2; ++history.data) {
        extend(history, (history.teacher == teacher ? 1 - kernel_.drift : kernel_.drift) *
                            kernel_.data_share(history.teacher, history.data));
      }
    }
  }

  void add_up(const History& history, Sums& sums) const {
    const int levels = kernel_.levels;
    const Distributions& all = solution_.by_step.at(history.steps);
    const double total = sum_of(history.probability);
    for (int level = 0; level < levels && total > 0; ++level) {
      const double probability = history.probability[level];
      const double by_history = probability / total;
      const double by_data = kernel_.share_of(history.given_data, level);
      const double by_teacher = kernel_.online ? kernel_.share_of(history.given_teacher, level)
                                               : all.given_teacher[history.teacher * levels + level];
      if (probability > 0) {
        sums.teacher_information += probability * std::log(by_teacher / all.marginal[level]);
        sums.data_information += probability * std::log(by_data / all.marginal[level]);
        sums.history_information += probability * std::log(by_history / all.marginal[level]);
      }
      sums.theorems[kPrinted] += levels * history.less_heat[level] * by_history;
      sums.theorems[kWithData] += levels * history.less_heat[level] * by_data;
      sums.theorems[kItoSagawa] += levels * history.less_transfer[level] * by_history;
      sums.theorems[kNonadiabaticPrinted] += levels * history.less_excess[level] * by_history;
      sums.theorems[kNonadiabatic] +=
          levels * history.less_excess[level] * (kernel_.online ? by_teacher : by_data);
    }
  }

  const Kernel& kernel_;
  const Solution& solution_;
  const Heartbeat& heartbeat_;
};

}  // namespace

Network::Network(const Settings& settings)
    : online(settings.word("mode") == "online"),
      levels(static_cast<int>(settings.count("levels"))),
      samples(online ? 1 : static_cast<int>(settings.count("examples"))),
      label_noise(settings.number("label_noise")),
      coupling(settings.number("coupling")),
      feedback(settings.number("feedback")),
      readout(settings.number("readout")),
      memory(settings.number("output_memory")),
      drift(settings.number("drift")),
      update(settings.number("update_prob")) {}

double Network::data_share(int teacher, int data) const {
  return binomial(samples, teacher == 1 ? data : samples - data, 1 - label_noise, label_noise);
}

double Network::likelihood(int previous, int output, int level) const {
  const double bias = readout * weight(level) + (previous < kNoOutput ? memory * (2 * previous - 1) : 0);
  return binomial(samples, output, 1 / (1 + std::exp(-2 * bias)), 1 / (1 + std::exp(2 * bias)));
}

double Network::field(int data, int output) const {
  return coupling * ((2 * data - samples) - feedback * (2 * output - samples)) / samples;
}

double Network::drawn(int data, int output, int level) const {
  double total = 0;
  for (int other = 0; other < levels; ++other)
    total += std::exp(field(data, output) * (weight(other) - weight(level)));
  return 1 / total;
}

int enumerated_steps(const Network& network) {
  constexpr double kMostWork = 2e6;
  const double branches = network.online ? (network.drift > 0 ? 8 : 4) : network.samples + 1;
  const double per_history = (network.online ? 2 : 2 * branches) * (2 + network.levels) * network.levels;
  return std::max(1, static_cast<int>(std::log(kMostWork / per_history) / std::log(branches)));
}

Solution solve(const Network& network, const Timeline& timeline, const Heartbeat& heartbeat) {
  const Kernel kernel(network);
  Solution solution{log_stationary(kernel, heartbeat), {}, {}};
  const auto enumerated = std::min<std::uint64_t>(enumerated_steps(network), timeline.last_step());
  MarkovChain chain(kernel, solution.log_stationary);
  for (std::uint64_t step = 0; solution.by_record.size() < timeline.records(); chain.step(step++ == 0)) {
    if (step % 64 == 0) heartbeat(0);
    if (step <= enumerated) solution.by_step[step] = chain.distributions();
    while (solution.by_record.size() < timeline.records() &&
           timeline.step(solution.by_record.size()) == step) {
      solution.by_step[step] = chain.distributions();
      solution.by_record.push_back(chain.averages());
    }
  }
  if (enumerated == 0) return solution;
  const Enumeration enumeration(kernel, solution, static_cast<int>(enumerated), heartbeat);
  for (std::size_t record = 0; record < timeline.records() && timeline.step(record) <= enumerated; ++record) {
    const Enumeration::Sums& sums = enumeration.by_step[timeline.step(record)];
    Numbers& theory = solution.by_record[record];
    theory["teacher_information"] = sums.teacher_information;
    theory["data_information"] = sums.data_information;
    theory["history_information"] = sums.history_information;
    for (std::uint64_t step = 0; step <= timeline.step(record); ++step)
      theory["transfer_entropy"] += enumeration.by_step[step].transfer_in_step;
    for (int theorem = 0; theorem < kTheorems; ++theorem)
      theory[kTheoremNames[theorem]] = sums.theorems[theorem];
  }
  return solution;
}

}  // namespace thermolearn::causal_network
