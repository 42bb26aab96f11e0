// Learning as a causal network in discrete time: a teacher, its samples, the outputs, and one weight of a few
// levels. Each trajectory carries the filters that give its informations, so no histogram is needed.
//
// Teacher, samples and outputs are counted by how many of them are +1. Online there is one of each.
#pragma once

#include "thermolearn/physics/large_system.hpp"

namespace thermolearn::causal_network {

/// In place of the previous output, before the first.
inline constexpr int kNoOutput = 2;

struct Parameters {
  double levels;
  double samples;
  double online;
  double drift;
  double has_memory;
  double update_probability;
  // Tables. A situation is (samples + 1) data + output.
  double data_below;      // [data][teacher]: cumulative
  double output_below;    // [output][previous output, if it is remembered][level]: cumulative
  double likelihood;      // [level][previous output][output]
  double field;           // [situation], times the distance between levels
  double drawn;           // [level][situation]: the probability of an update to that level
  double drawn_blindly;   // [level][teacher][output]: the same over all data
  double log_stationary;  // [teacher, or a batch's data][level]
};

struct Record {
  double log_first;          // of any level, at the start
  double log_marginal;       // [level]
  double log_given_teacher;  // [teacher][level], for a batch
  double log_given_data;     // [data][level], for a batch
};

enum Theorem { kPrinted, kWithData, kItoSagawa, kNonadiabaticPrinted, kNonadiabatic, kTheorems };

enum Value {
  kHeat,
  kEntropyChange,
  kEntropyProduction,
  kNonadiabaticPart,
  kTeacherInformation,
  kDataInformation,
  kHistoryInformation,
  kTransferEntropy,
  kFirstExponent,
  kFirstTerm = kFirstExponent + static_cast<int>(kTheorems),
  kValueCount = kFirstTerm + static_cast<int>(kTheorems)
};

/// The arrays, in multiples of the levels. With output memory the last two filters are of the last output and
/// the weight, and their halves for an output of +1 follow kOtherHalf rows later.
enum Filter { kGivenHistory, kGivenTeacher, kGivenData, kFilters, kOtherHalf = 2 };

struct Physics : LargeSystem {
  using Parameters = causal_network::Parameters;
  using Record = causal_network::Record;
  static constexpr Form kForm = Form::scalar;

  enum Moving {
    kTeacher,
    kData,
    kOutput,
    kLevel,
    kFirstFiltered
  };  // then each filter at the weight's own level
  enum Sum { kHeatSum, kStationarySum, kTransferSum };
  static constexpr Sizes kSizes{.moving = 4 + kFilters, .sums = 3, .values = kValueCount};

  template <class Team, class Replica>
  THERMOLEARN_DEVICE static void start(Team& team, Replica& replica, const Parameters& given) {
    using Lane = typename Team::Lane;
    const auto u = team.uniforms(Purpose::start_uniform, 0);
    const Lane teacher = select(u[0] < Lane(0.5), Lane(0), Lane(1));
    replica.moving = {{teacher, draw(team, given, given.data_below, 2, teacher, u[1]), Lane(kNoOutput),
                       at_most(whole_part(u[2] * Lane(given.levels)), Lane(given.levels - 1))}};
    const auto filters = team.array(0);
    const int levels = whole(given.levels);
    const Lane share(1 / given.levels);
    team.each((kFilters + (given.has_memory > 0 ? int{kOtherHalf} : 0)) * levels,
              [=](int i) THERMOLEARN_BODY { filters[i] = i < kFilters * levels ? share : Lane(0); });
  }

  template <class Team, class Replica>
  THERMOLEARN_DEVICE static void step(Team& team, Replica& replica, const Parameters& given,
                                      std::uint64_t step) {
    using Lane = typename Team::Lane;
    auto& now = replica.moving;
    const int levels = whole(given.levels);
    const int counts = whole(given.samples) + 1;
    const auto u = team.uniforms(Purpose::step_uniform, step);
    if (given.online > 0 && step > 0) {
      now[kTeacher] = select(u[0] < Lane(given.drift), Lane(1) - now[kTeacher], now[kTeacher]);
      now[kData] = draw(team, given, given.data_below, 2, now[kTeacher], u[1]);
    }
    const bool remembers = given.has_memory > 0;
    const Lane previous = remembers ? now[kOutput] : Lane(0);
    const Lane level = now[kLevel];
    now[kOutput] = draw(team, given, given.output_below, (remembers ? 3 : 1) * levels,
                        fma(previous, Lane(levels), level), u[2]);
    const Lane situation = fma(now[kData], Lane(counts), now[kOutput]);

    team.once([&]() THERMOLEARN_BODY {
      const auto filter = team.array(kGivenHistory);
      const auto* likelihoods = team.table(given, given.likelihood);
      const Lane seen = fma(previous, Lane(counts), now[kOutput]);
      Lane evidence(0);
      Lane own_likelihood(0);
      Lane counted(0);
      for (int w = 0; w < levels; ++w, counted = counted + Lane(1)) {
        const Lane likelihood = look_up(likelihoods + w * 3 * counts, 3 * counts, seen);
        const Lane joint = filter[w] * likelihood;
        filter[w] = joint;
        evidence = evidence + joint;
        own_likelihood = select(level < counted, own_likelihood, likelihood);
      }
      const Lane scale = Lane(1) / evidence;
      replica.sums[kTransferSum] = quick_log(own_likelihood * scale);

      const Lane update(given.update_probability);
      const Lane kept = (Lane(1) - update) * scale;
      const auto* draws = team.table(given, given.drawn);
      Lane below(0);
      Lane chosen(-1);
      for (int w = 0; w < levels; ++w) {
        const Lane drawn = update * look_up(draws + w * counts * counts, counts * counts, situation);
        filter[w] = fma(kept, filter[w], drawn);
        chosen = select(u[3] > below, chosen + Lane(1), chosen);
        below = below + drawn;
      }
      now[kLevel] = select(u[3] > update, level, chosen);
      if (remembers) {
        predict_pairs(team, given, kGivenTeacher, given.drawn_blindly, now[kTeacher], step);
        predict_pairs(team, given, kGivenData, given.drawn, now[kData], step);
      } else if (given.online > 0) {
        predict(team, given, now[kTeacher], now[kData]);
      }
      Array<Lane, kFilters> own{{Lane(0), Lane(0), Lane(0)}};
      counted = Lane(0);
      for (int w = 0; w < levels; ++w, counted = counted + Lane(1)) {
        THERMOLEARN_UNROLL
        for (int row = 0; row < kFilters; ++row)
          own[row] = select(now[kLevel] < counted, own[row], filter[row * levels + w]);
      }
      for (int i = 0; i < kOtherHalf * levels && remembers; ++i) {
        const Lane share =
            select(at_least(now[kLevel] - Lane(i % levels), Lane(i % levels) - now[kLevel]) > Lane(0),
                   Lane(0), filter[kFilters * levels + i]);
        if (i < levels) {
          own[kGivenTeacher] = own[kGivenTeacher] + share;
        } else {
          own[kGivenData] = own[kGivenData] + share;
        }
      }
      THERMOLEARN_UNROLL
      for (int row = 0; row < kFilters; ++row) now[kFirstFiltered + row] = own[row];
    });

    replica.sums[kHeatSum] =
        look_up(team.table(given, given.field), counts * counts, situation) * (now[kLevel] - level);
    const Lane row =
        fma(now[kTeacher], Lane(given.online * levels), now[kData] * Lane((1 - given.online) * levels));
    const auto* log_stationary = team.table(given, given.log_stationary);
    replica.sums[kStationarySum] = look_up(log_stationary, counts * levels, row + now[kLevel]) -
                                   look_up(log_stationary, counts * levels, row + level);
  }

  template <class Team, class Replica>
  THERMOLEARN_DEVICE static auto observe(Team& team, const Replica& replica, const Parameters& given,
                                         double step, const Record& record) {
    using Lane = typename Team::Lane;
    const int levels = whole(given.levels);
    const Lane level = replica.moving[kLevel];
    const auto log_filtered = [&](Filter which) THERMOLEARN_BODY {
      return quick_log(at_least(replica.moving[kFirstFiltered + static_cast<int>(which)], Lane(1e-37)));
    };
    const auto listed = [&](double table, int rows, Lane row) THERMOLEARN_BODY {
      return look_up(team.table(record, table), rows * levels, fma(row, Lane(levels), level));
    };
    const Lane log_marginal = listed(record.log_marginal, 1, Lane(0));
    const bool online = given.online > 0;

    Array<Lane, kValueCount> values;
    THERMOLEARN_UNROLL
    for (int i = 0; i < kFirstExponent; ++i) values[i] = Lane(0);
    if (step > 0) {
      values[kHeat] = replica.sums[kHeatSum];
      values[kEntropyChange] = Lane(record.log_first) - log_marginal;
      values[kEntropyProduction] = values[kHeat] + values[kEntropyChange];
      values[kNonadiabaticPart] = replica.sums[kStationarySum] + values[kEntropyChange];
      values[kTeacherInformation] = (online ? log_filtered(kGivenTeacher)
                                            : listed(record.log_given_teacher, 2, replica.moving[kTeacher])) -
                                    log_marginal;
      values[kDataInformation] =
          (online ? log_filtered(kGivenData)
                  : listed(record.log_given_data, whole(given.samples) + 1, replica.moving[kData])) -
          log_marginal;
      values[kHistoryInformation] = log_filtered(kGivenHistory) - log_marginal;
      values[kTransferEntropy] = replica.sums[kTransferSum];
    }
    const Lane printed = values[kHistoryInformation] - values[kEntropyProduction];
    const Array<Lane, kTheorems> exponents{
        {printed, values[kDataInformation] - values[kEntropyProduction], printed - values[kTransferEntropy],
         values[kHistoryInformation] - values[kNonadiabaticPart],
         (online ? values[kTeacherInformation] : values[kDataInformation]) - values[kNonadiabaticPart]}};
    THERMOLEARN_UNROLL
    for (int i = 0; i < kTheorems; ++i) {
      values[kFirstExponent + i] = exponents[i];
      values[kFirstTerm + i] = bounded_exp(exponents[i]);
    }
    return values;
  }

 private:
  /// A count, from cumulative rows of `conditions` entries.
  template <class Team, class Lane>
  THERMOLEARN_DEVICE static Lane draw(const Team& team, const Parameters& given, double table, int conditions,
                                      Lane condition, Lane uniform) {
    Lane count(0);
    for (int below = 0; below < whole(given.samples); ++below) {
      const Lane share = look_up(team.table(given, table) + below * conditions, conditions, condition);
      count = select(uniform > share, count + Lane(1), count);
    }
    return count;
  }

  /// One online step of the filters that see no outputs. Their tables are [level][what they do see][output].
  template <class Team, class Lane>
  THERMOLEARN_DEVICE static void predict(Team& team, const Parameters& given, Lane teacher, Lane data) {
    const int levels = whole(given.levels);
    const auto by_teacher = team.array(kGivenTeacher * levels);
    const auto by_data = team.array(kGivenData * levels);
    const auto* likelihoods = team.table(given, given.likelihood) + 2 * kNoOutput + 1;
    Lane up_by_teacher(0);
    Lane up_by_data(0);
    for (int w = 0; w < levels; ++w, likelihoods += 6) {
      up_by_teacher = fma(by_teacher[w], Lane(*likelihoods), up_by_teacher);
      up_by_data = fma(by_data[w], Lane(*likelihoods), up_by_data);
    }
    const Lane update(given.update_probability);
    const auto spread = [&](auto filter, double table, Lane seen, Lane up) THERMOLEARN_BODY {
      const Lane of_one = update * seen;
      const Array<Lane, 4> shares{
          {(update - of_one) * (Lane(1) - up), (update - of_one) * up, of_one * (Lane(1) - up), of_one * up}};
      const auto* drawn = team.table(given, table);
      const Lane kept = Lane(1) - update;
      for (int w = 0; w < levels; ++w, drawn += 4) {
        Lane sum = kept * filter[w];
        THERMOLEARN_UNROLL
        for (int i = 0; i < 4; ++i) sum = fma(shares[i], Lane(drawn[i]), sum);
        filter[w] = sum;
      }
    };
    spread(by_teacher, given.drawn_blindly, teacher, up_by_teacher);
    spread(by_data, given.drawn, data, up_by_data);
  }

  /// The same for one filter of output and weight.
  template <class Team, class Lane>
  THERMOLEARN_DEVICE static void predict_pairs(Team& team, const Parameters& given, Filter which,
                                               double table, Lane seen, std::uint64_t step) {
    const int levels = whole(given.levels);
    const auto filter = team.array(which * levels);
    Array<Lane, 2> shares{};
    for (int w = 0; w < levels; ++w) {
      const auto* likelihood = team.table(given, given.likelihood) + 6 * w;
      const Array<Lane, 2> before{{filter[w], filter[kOtherHalf * levels + w]}};
      THERMOLEARN_UNROLL
      for (int output = 0; output < 2; ++output) {
        const Lane joint = fma(before[0], Lane(likelihood[2 * (step > 0 ? 0 : kNoOutput) + output]),
                               before[1] * Lane(likelihood[2 * (step > 0 ? 1 : kNoOutput) + output]));
        filter[output * kOtherHalf * levels + w] = joint;
        shares[output] = shares[output] + joint;
      }
    }
    const Lane scale = Lane(1) / (shares[0] + shares[1]);  // or rounding would add up over the steps
    const Lane updated = Lane(given.update_probability) * scale;
    for (int w = 0; w < levels; ++w) {
      const auto* drawn = team.table(given, table) + 4 * w;
      THERMOLEARN_UNROLL
      for (int output = 0; output < 2; ++output) {
        const Lane share = select(seen > Lane(0), Lane(drawn[2 + output]), Lane(drawn[output]));
        filter[output * kOtherHalf * levels + w] =
            fma(scale - updated, filter[output * kOtherHalf * levels + w], updated * shares[output] * share);
      }
    }
  }
};

struct LargeSystems : Variants<Physics> {};

}  // namespace thermolearn::causal_network
