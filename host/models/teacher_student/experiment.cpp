// From the exact state and from the tallies to the observables, in the user's units.
#include "models/teacher_student/experiment.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "analysis/entropy.hpp"
#include "theory/quadrature.hpp"
#include "thermolearn/models/teacher_student.hpp"

namespace thermolearn::teacher_student {
namespace {

/// Beyond this ln Q a replica may have been rescaled, and no histogram of it would be right.
constexpr double kLargestBinnedLogQ = 30;

double information_of(double cosine_square) { return -std::log1p(-cosine_square) / 2; }

class Schooling final : public Experiment {
 public:
  Schooling(const Problem& problem, const Timeline& timeline, const Heartbeat& heartbeat)
      : problem_(problem), timeline_(timeline), moments_(problem.schedule.moments(timeline)) {
    if (problem.typed) problem_.averages = std::make_shared<const RuleAverages>(*problem.typed);
    exact_ = problem.online ? online_states(problem_, moments_, heartbeat)
                            : batch_states(problem_, moments_, heartbeat);
    if (problem.online && !problem.scheduled()) steady_ = steady_state(problem_);
    if (problem.online && problem.rule == RuleName::adatron)
      critical_rate_ = teacher_student::critical_rate(problem);
  }

  [[nodiscard]] std::vector<double> theory(std::size_t record) const override {
    using enum Reported;
    const ExactState& exact = exact_[record];
    const ExactState before = record > 0 ? exact_[record - 1] : kStart;
    const double interval = timeline_.interval_before(record);
    const Units& units = problem_.units;
    ByObservable<Reported, double> theory(kNaN);
    theory[Q] = exact.q() * units.length * units.length;
    theory[R] = exact.r() * units.length;
    theory[generalization_error] = std::acos(exact.cosine) / std::numbers::pi;
    theory[sign_information] = bit_information(theory[generalization_error]);
    theory[mutual_information] = information_of(exact.cosine * exact.cosine);
    theory[entropy_change] = theory[stochastic_entropy_change] = exact.log_q / 2;
    const double whole_heat = exact.heat + exact.heat_of_order_one;
    theory[heat] = whole_heat * units.energy;
    const auto efficiency_at = [&](double cost) {
      return cost > kSmallestCost ? theory[sign_information] / cost : kNaN;
    };
    theory[efficiency_sign] = efficiency_at(exact.log_q / 2 + whole_heat);
    if (!problem_.online) {
      theory[work] = exact.work * units.energy;
      return theory.all;
    }
    theory[heat_rate_over_n] = (exact.heat - before.heat) * units.energy / (interval * problem_.size);
    theory[growth_rate] = (exact.log_q - before.log_q) / interval;
    theory[critical_rate] = critical_rate_ * units.rate_unit(problem_.rule);
    if (steady_) {
      const double excess = (1 - exact.q() + 2 * steady_->r() * exact.r()) * steady_precision();
      theory[excess_heat] = excess * units.energy;
      theory[efficiency_excess] = efficiency_at(exact.log_q / 2 + excess);
    }
    return theory.all;
  }

  /// A fresh example's field is Gaussian, and its label favours the field's sign. A batch's examples are not
  /// fresh.
  [[nodiscard]] double theory_density(int value, std::size_t record, int /*label*/, double x) const override {
    const double length = problem_.units.length;
    const double q = exact_[record].q();
    const double gaussian = gaussian_density(x / length, 0, q) / length;
    if (value == kOneWeight) return gaussian;
    const double seen = problem_.field_fidelity() * exact_[record].cosine;
    const double right =
        problem_.label_noise +
        problem_.label_fidelity() * normal_cdf(seen * x / (length * std::sqrt(q * (1 - seen * seen))));
    return problem_.online ? 2 * right * gaussian : kNaN;
  }

  [[nodiscard]] Binning pooled_range(int value, std::size_t record) const override {
    // Where a batch has no theory, its Q is near 1, or up to 2 as each example is learnt on its own.
    const double log_q = std::isnan(exact_[record].log_q) ? std::log(2) : exact_[record].log_q;
    double reach = log_q < kLargestBinnedLogQ ? 6 * std::exp(log_q / 2) : kNaN;
    if (value == kOneStability && !problem_.online && problem_.pushes_evenly())
      reach += std::sqrt(std::expm1(log_q) / problem_.alpha());
    return {.value = problem_.reduced ? value : Binning::kFilledByKernel, .low = -reach, .width = 2 * reach};
  }

  [[nodiscard]] std::vector<double> parameters(const Timeline& steps) const override {
    const double dt = steps.dt() / problem_.units.time;
    Parameters parameters{static_cast<double>(problem_.rule),
                          problem_.rate,
                          dt,
                          std::sqrt(2 * dt),
                          problem_.size,
                          std::sqrt(problem_.size),
                          problem_.examples,
                          problem_.field_noise,
                          problem_.label_noise,
                          -std::expm1(-problem_.drift_rate * dt),
                          std::sqrt(-std::expm1(-2 * problem_.drift_rate * dt)),
                          problem_.heun ? 1.0 : 0.0};
    std::vector<double> numbers = as_numbers(parameters);
    const auto append = [&numbers](const PiecewiseFit& function) {
      const auto at = static_cast<double>(numbers.size());
      std::ranges::copy(function.numbers(), std::back_inserter(numbers));
      return at;
    };
    if (problem_.typed) parameters.push_at = append(problem_.averages->push());
    if (problem_.typed && !problem_.online) parameters.potential_at = append(problem_.averages->potential());
    if (problem_.scheduled()) parameters.schedule_at = append(problem_.schedule.fit());
    std::ranges::copy(as_numbers(parameters), numbers.begin());
    return numbers;
  }

  [[nodiscard]] RecordPlan record_plan(const Timeline& steps,
                                       std::optional<std::size_t> record) const override {
    const double log_q = record && !std::isnan(exact_[*record].log_q) ? exact_[*record].log_q : 0;
    return {record ? steps.step(*record) : 0,
            as_numbers(Record{steady_ ? steady_->r() : 0, steady_ ? steady_precision() : 0, std::exp(-log_q),
                              log_q, problem_.size > 1 ? 1.0 : 0.0,
                              record ? problem_.rate * moments_[*record].factor : 0}),
            {}};
  }

  [[nodiscard]] std::vector<std::vector<Estimate>> estimates(const PointPlan& /*plan*/,
                                                             const PointTally& tally) const override {
    std::vector<std::vector<Estimate>> all;
    for (std::size_t i = tally.size() - exact_.size(); i < tally.size(); ++i)
      all.push_back(estimate(all.size(), tally[i], tally[i > 0 ? i - 1 : 0], tally.front()));
    return all;
  }

 private:
  static constexpr ExactState kStart{0, 0, 0};

  [[nodiscard]] double steady_precision() const {
    return 1 / (2 * steady_->q() * (1 - steady_->cosine * steady_->cosine));
  }

  [[nodiscard]] std::vector<Estimate> estimate(std::size_t record, const RecordTally& now,
                                               const RecordTally& before, const RecordTally& first) const {
    using enum Reported;
    const Units& units = problem_.units;
    const auto mean = [&](Value value) { return mean_of(now, value); };
    const auto plain = [&](Value value, double unit = 1) { return mean_with_spread(now, value, unit); };
    const auto per_time = [&](Value value, double unit) {
      return ((mean(value) - mean_of(before, value)) * (unit / timeline_.interval_before(record))).estimate();
    };
    const Jackknife change = combine([](double q, double first_q) { return std::log(q / first_q) / 2; },
                                     mean(kQ), mean_of(first, kQ));
    const Jackknife bits = combine(bit_information, mean(kError));
    const bool started = timeline_.step(record) > 0;

    ByObservable<Reported, Estimate> result(Estimate{});
    result[Q] = plain(kQ, units.length * units.length);
    result[R] = plain(kR, units.length);
    result[generalization_error] = plain(kError);
    result[sign_information] = bits.estimate();
    result[mutual_information] =
        combine([](double q, double r, double norm) { return information_of(r * r / (q * norm)); }, mean(kQ),
                mean(kR), mean(kTeacherNorm))
            .estimate();
    result[entropy_change] = change.estimate();
    if (!std::isnan(exact_[record].log_q)) result[stochastic_entropy_change] = plain(kEntropyChange);
    result[heat] = plain(kHeat, units.energy);
    if (started) result[efficiency_sign] = ratio(bits, change + mean(kHeat));
    if (!problem_.online) {
      result[work] = plain(kWork, units.energy);
      return result.all;
    }

    result[heat_rate_over_n] = per_time(kHeat, units.energy / problem_.size);
    result[growth_rate] = per_time(kLogQ, 1);
    if (steady_) {
      result[excess_heat] = plain(kExcessHeat, units.energy);
      if (started) result[efficiency_excess] = ratio(bits, change + mean(kExcessHeat));
    }
    // A small network can run away even below the critical rate.
    const bool rescaled = mean(kRescaled).whole > 0;
    const bool grows = !steady_ && !problem_.scheduled() && !std::isnan(exact_[record].log_q);
    for (const Reported scaled : {Q, R, mutual_information, entropy_change, stochastic_entropy_change, heat,
                                  efficiency_sign, heat_rate_over_n}) {
      if (rescaled) result[scaled] = {};
      if (rescaled || (started && grows)) result[scaled].status = Status::diverges;
    }
    if (rescaled) result[excess_heat] = result[efficiency_excess] = {};
    return result.all;
  }

  Problem problem_;
  Timeline timeline_;
  std::vector<Moment> moments_;
  std::vector<ExactState> exact_;
  std::optional<ExactState> steady_;
  double critical_rate_ = kNaN;
};

}  // namespace

std::unique_ptr<Experiment> make_experiment(const Problem& problem, const Timeline& timeline,
                                            const Heartbeat& heartbeat) {
  return std::make_unique<Schooling>(problem, timeline, heartbeat);
}

}  // namespace thermolearn::teacher_student
