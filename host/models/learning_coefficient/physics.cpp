#include "models/learning_coefficient/physics.hpp"

#include "formula/calculus.hpp"

namespace thermolearn::learning_coefficient {
namespace {

using Exprs = std::vector<Expr>;

constexpr double kWantedAcceptance = 0.6;

Exprs inputs(Source source, int first, int count) {
  Exprs all(count);
  for (int i = 0; i < count; ++i) all[i] = Expr::input(source, first + i);
  return all;
}

Expr is_step(const Expr& step) { return Expr::make(Op::equal, Expr::input(Source::step), step); }

/// What a chain carries of its position, so that a step evaluates the potential once.
struct Point {
  Exprs position;
  Exprs slopes;
  Exprs curvatures;  // their size, along each coordinate
  Expr potential;

  [[nodiscard]] Exprs numbers() const {
    Exprs all = position;
    all.insert(all.end(), slopes.begin(), slopes.end());
    all.insert(all.end(), curvatures.begin(), curvatures.end());
    all.push_back(potential);
    return all;
  }
};

class Builder {
 public:
  Builder(const Potential& potential, const Settings& settings)
      : potential_(potential),
        phases_(settings),
        size_(potential.dimension()),
        sharpness_(Expr::parameter("sharpness", sharpness_of(settings))),
        localization_(Expr::parameter("localization", settings.number("localization"))),
        now_{inputs(Source::moving, 0, size_), inputs(Source::moving, size_, size_),
             inputs(Source::moving, 2 * size_, size_), Expr::input(Source::moving, 3 * size_)},
        tuned_step_(Expr::input(Source::moving, 3 * size_ + 1)),
        data_(inputs(Source::moving, 3 * size_ + 2, potential.has_data ? size_ : 0)),
        cooling_(Expr::parameter("cooling", phases_.cooling)),
        sampling_(Expr::parameter("sampling", phases_.sampling)) {
    for (int i = 0; i < size_; ++i) {
      slopes_.push_back(derivative(potential.formula, {Source::variable, i}));
      curvatures_.push_back(abs(derivative(slopes_.back(), {Source::variable, i})));
    }
    first_sharpness_ = Expr::parameter("first sharpness", first_sharpness(settings));
  }

  TypedPhysics build(double first_step) && {
    const Exprs first_data = inputs(Source::normal, 0, static_cast<int>(data_.size()));
    physics_.first_moving =
        with_rest(at(potential_.centre, first_data), Expr::parameter("step", first_step), first_data);
    // A typed potential may have a cusp at the center.
    for (Expr& number : physics_.first_moving) number = select(abs(number) < 1e30, number, 0);
    physics_.start_moving = with_rest(now_, tuned_step_, data_);

    const Expr step = Expr::input(Source::step);
    const Expr sharpness = sharpness_at(step);
    const auto [proposed, accepted] = propose(sharpness);
    Point next = now_;
    for (const auto part : {&Point::position, &Point::slopes, &Point::curvatures}) {
      for (int i = 0; i < size_; ++i)
        (next.*part)[i] = select(accepted, (proposed.*part)[i], (now_.*part)[i]);
    }
    next.potential = select(accepted, proposed.potential, now_.potential);
    const Expr gain = select(step < cooling_, 1 / sqrt(step + 4), 0);
    physics_.moving =
        with_rest(next, at_most(tuned_step_ * (1 + gain * (accepted - kWantedAcceptance)), 1.5), data_);

    physics_.values.resize(kFirstTerm);
    const Expr work = physics_.values[kWork] =
        sum_of(select(cooling_ < step, sharpness - sharpness_at(step - 1), 0) * now_.potential);
    physics_.values[kWorkSquare] = work * work;
    for (int i = 0; i < work_terms(size_); ++i)
      physics_.values.push_back(bounded_exp(kWorkSpacing * i - work));
    const Expr samples = at_least(step - sampling_, 1);
    physics_.values[kAcceptance] = sum_of(select(step < sampling_, 0, 1) * accepted) / samples;
    physics_.values[kStep] = tuned_step_;
    physics_.values[kCoefficient] = follow(sharpness_ * next.potential, kOfPotential) / samples;
    follow(localization_ * squared_distance(next.position), kOfDistance);
    return std::move(physics_);
  }

 private:
  [[nodiscard]] static Exprs with_rest(const Point& point, const Expr& step, const Exprs& data) {
    Exprs all = point.numbers();
    all.push_back(step);
    all.insert(all.end(), data.begin(), data.end());
    return all;
  }

  [[nodiscard]] Point at(const Exprs& position, const Exprs& data) const {
    Substitution values;
    for (int i = 0; i < size_ + std::ssize(data); ++i)
      values[{Source::variable, i}] = i < size_ ? position[i] : data[i - size_];
    Point point{position, {}, {}, substituted(potential_.formula, values)};
    for (int i = 0; i < size_; ++i) {
      point.slopes.push_back(substituted(slopes_[i], values));
      point.curvatures.push_back(substituted(curvatures_[i], values));
    }
    return point;
  }

  [[nodiscard]] Expr squared_distance(const Exprs& position) const {
    Expr sum;
    for (int i = 0; i < size_; ++i)
      sum += (position[i] - potential_.centre[i]) * (position[i] - potential_.centre[i]);
    return sum;
  }

  /// Where the potential begins to matter to the prior.
  [[nodiscard]] double first_sharpness(const Settings& settings) const {
    constexpr int kTrials = 8;
    double largest = 0;
    for (int trial = 0; trial < kTrials; ++trial) {
      std::map<Input, double> position;
      for (int i = 0; i < 2 * size_; ++i)
        position[{Source::variable, i}] =
            i < size_ ? value_of(potential_.centre[i]) + 2 * std::sin((trial + 1) * (i * i + 1.0)) /
                                                             std::sqrt(settings.number("localization"))
                      : 0;
      if (const double found = std::abs(value_of(potential_.formula, position)); std::isfinite(found))
        largest = std::max(largest, found);
    }
    return std::min(sharpness_of(settings), 1 / largest);
  }

  /// The cooling is even in ln(1 + sharpness / first sharpness).
  [[nodiscard]] Expr sharpness_at(const Expr& step) const {
    const Expr cooled = first_sharpness_ * expm1((step - cooling_) / (sampling_ - cooling_) *
                                                 Expr::make(Op::log1p, sharpness_ / first_sharpness_));
    return select(step < cooling_, sharpness_, select(step < sampling_, cooled, sharpness_));
  }

  /// Each coordinate's step is scaled by the curvature along it, so a chain can travel along a narrowing
  /// valley. Now and then a step is much shorter, to get out of places where the curvature misleads.
  [[nodiscard]] std::pair<Point, Expr> propose(const Expr& sharpness) const {
    const Expr turns = 0.6180339887498949 * Expr::input(Source::step);
    const Expr step = tuned_step_ * exp(-8 * pow(turns - floor(turns), 6));
    const Expr restarts = is_step(cooling_);
    const auto stiffness = [&](const Point& point, int i) {
      return localization_ + sharpness * point.curvatures[i];
    };
    const auto slope = [&](const Point& point, int i) {
      return sharpness * point.slopes[i] + localization_ * (point.position[i] - potential_.centre[i]);
    };
    const Exprs normals = inputs(Source::normal, 0, size_);
    Exprs variances;
    Exprs shifts;
    Exprs position;
    for (int i = 0; i < size_; ++i) {
      const Expr& variance = variances.emplace_back(step / stiffness(now_, i));
      shifts.push_back(sqrt(2 * variance) * normals[i] - variance * slope(now_, i));
      position.push_back(select(restarts, potential_.centre[i] + normals[i] / sqrt(localization_),
                                now_.position[i] + shifts[i]));
    }
    const Point proposed = at(position, data_);

    constexpr int kFactorsPerLogarithm = 4;
    const Expr uniform = Expr::input(Source::uniform);
    Expr twice_margin = 2 * sharpness * (now_.potential - proposed.potential) +
                        localization_ * (squared_distance(now_.position) - squared_distance(position));
    Expr product = uniform * uniform;
    for (int i = 0; i < size_; ++i) {
      const Expr back_variance = step / stiffness(proposed, i);
      const Expr per_variance = 1 / back_variance;
      const Expr miss = back_variance * slope(proposed, i) - shifts[i];
      twice_margin += normals[i] * normals[i] - 0.5 * miss * miss * per_variance;
      product = product / (variances[i] * per_variance);
      if ((i + 1) % kFactorsPerLogarithm == 0 || i + 1 == size_)
        twice_margin = twice_margin - log(at_least(std::exchange(product, 1), 1e-37));
    }
    return {proposed, at_least(0 < twice_margin, restarts)};
  }

  Expr sum_of(const Expr& term) {
    Expr sum = Expr::input(Source::sum, static_cast<int>(physics_.sums.size()));
    physics_.sums.push_back(sum + term);
    return sum;
  }

  /// Reports a quantity's Mixing from `first` on, and returns its sum over the samples.
  Expr follow(const Expr& quantity, int first) {
    const Expr step = Expr::input(Source::step);
    const Expr second_half = Expr::parameter("second half", phases_.second_half);
    const Expr end = Expr::parameter("end", phases_.end);
    const Expr sampled = select(step < sampling_, 0, 1) * quantity;
    Expr whole = sum_of(sampled);
    const Expr later = sum_of(select(step < second_half, 0, 1) * quantity);
    const Expr early_mean = (whole - later) / (second_half - sampling_);
    const Expr late_mean = later / (end - second_half);
    std::ranges::copy(Exprs{early_mean, late_mean, 0.5 * (early_mean * early_mean + late_mean * late_mean),
                            early_mean * late_mean, sum_of(sampled * quantity) / (end - sampling_)},
                      physics_.values.begin() + first);
    return whole;
  }

  const Potential& potential_;
  Phases phases_;
  int size_;
  Expr sharpness_;
  Expr localization_;
  Point now_;
  Expr tuned_step_;
  Exprs data_;
  Expr cooling_;
  Expr sampling_;
  Expr first_sharpness_;
  Exprs slopes_;
  Exprs curvatures_;
  TypedPhysics physics_;
};

}  // namespace

TypedPhysics physics_of(const Potential& potential, const Settings& settings) {
  return Builder(potential, settings).build(settings.number("step"));
}

}  // namespace thermolearn::learning_coefficient
