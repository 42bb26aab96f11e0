#include "models/langevin/physics.hpp"

#include <algorithm>

namespace thermolearn::langevin {
namespace {

using Vector = std::vector<Expr>;

/// One copy of the system: the forward one, or the one under the reversed protocol.
struct Copy {
  Vector position;
  int first_normal;
  Expr held_time;  // the control of the step before
  Expr step_time;  // and of this one
  Expr record_time;
};

struct Move {
  Vector drift;  // F dt
  Vector increment;
  Vector position;
};

class Builder {
 public:
  Builder(const Setup& setup, const Stepping& stepping)
      : setup_(setup),
        problem_(setup.problem),
        dimension_(problem_.dimension()),
        stepping_(stepping),
        dt_(Expr::parameter("dt", stepping.dt)),
        carries_drift_(problem_.is_autonomous()) {
    physics_.table = setup.theory == Theory::fokker_planck ? setup.stationary : std::vector<double>{};
    physics_.values.resize(setup.layout.values());
    const Expr step = Expr::input(Source::step);
    forward_ = {begin(setup.start, stepping.mala, 0), 0, at_least((step - 0.5) * dt_, 0), (step + 0.5) * dt_,
                datum(Layout::kRecordTime)};
  }

  TypedPhysics build(const std::optional<Start>& last_equilibrium) && {
    if (last_equilibrium) follow_reversed(*last_equilibrium);
    const Move move =
        advance(forward_, carries_drift_ ? carried_drift() : drift_at(forward_.position, forward_.step_time));
    const Vector new_drift = drift_at(move.position, forward_.step_time);
    if (carries_drift_) std::ranges::copy(new_drift, physics_.moving.end() - dimension_);
    observe_positions(move);
    observe_energies(move);
    observe_entropies(move, new_drift);
    physics_.settling_rounds = std::max(stepping_.mala.rounds, stepping_.reversed_mala.rounds);
    return std::move(physics_);
  }

 private:
  static Expr datum(int index) { return Expr::input(Source::record, index); }
  Expr& value(Total total) { return physics_.values[setup_.layout.of(total)]; }
  [[nodiscard]] Expr at(const Expr& term, const Vector& position, const Expr& time) const {
    return substituted(term, problem_.at(position, time));
  }

  Expr add_moving(const Expr& first, const Expr& settled, const Expr& at_start) {
    physics_.first_moving.push_back(first);
    if (setup_.start.kind == Start::Kind::sampled) physics_.settled_moving.push_back(settled);
    physics_.start_moving.push_back(at_start);
    physics_.moving.emplace_back();
    return Expr::input(Source::moving, static_cast<int>(physics_.moving.size()) - 1);
  }

  /// Its value at the start, for records to read.
  Expr remember(const Expr& quantity) {
    if (quantity.is_constant()) return quantity;
    physics_.fixed.push_back(quantity);
    return Expr::input(Source::fixed, static_cast<int>(physics_.fixed.size()) - 1);
  }

  /// The sum of a term over the steps.
  Expr sum_of(const Expr& term) {
    if (term.is(0)) return 0;
    Expr sum = Expr::input(Source::sum, static_cast<int>(physics_.sums.size()));
    physics_.sums.push_back(sum + term);
    return sum;
  }

  Vector begin(const Start& start, const MalaTuning& mala, int copy) {
    const Vector first = start.draw(problem_, copy * dimension_, physics_.table);
    Vector position;
    for (int n = 0; n < dimension_; ++n)
      position.push_back(Expr::input(Source::moving, copy * dimension_ + n));
    const Vector settled =
        start.kind == Start::Kind::sampled
            ? mala_round(problem_, start, position,
                         Expr::parameter(copy == 0 ? "mala step" : "reversed mala step", mala.step),
                         copy * dimension_, copy)
            : position;
    for (int n = 0; n < dimension_; ++n) add_moving(first[n], settled[n], position[n]);
    return position;
  }

  [[nodiscard]] Vector drift_at(const Vector& position, const Expr& time) const {
    Vector drift;
    for (const Expr& force : problem_.forces) drift.push_back(scaled(at(force, position, time)));
    return drift;
  }

  /// Times dt, term by term where that merges it with a constant.
  [[nodiscard]] Expr scaled(const Expr& force) const {
    const auto absorbs = [](const Expr& term) {
      return !term.reads(Source::moving) || (term->op == Op::multiply && term.operand(0).is_constant());
    };
    const bool sum = force->op == Op::add || force->op == Op::subtract;
    if (!sum || !(absorbs(force.operand(0)) || absorbs(force.operand(1)))) return dt_ * force;
    return Expr::make(force->op, scaled(force.operand(0)), scaled(force.operand(1)));
  }

  /// Without a control, the force at the end of a step is that of the next.
  Vector carried_drift() {
    Vector carried;
    for (const Expr& drift : drift_at(forward_.position, 0)) carried.push_back(add_moving(0, 0, drift));
    return carried;
  }

  Move advance(const Copy& copy, const Vector& drift) {
    Move move{drift, {}, {}};
    for (int n = 0; n < dimension_; ++n) {
      const Expr kick = sqrt(2 * dt_ * at(problem_.temperatures[n], {}, copy.step_time));
      move.increment.push_back(drift[n] + kick * Expr::input(Source::normal, copy.first_normal + n));
    }
    const auto moved = [&] {
      Vector position;
      for (int n = 0; n < dimension_; ++n)
        position.push_back(wrapped(problem_, n, copy.position[n], move.increment[n]));
      return position;
    };
    if (problem_.heun) {
      const Vector at_guess = drift_at(moved(), copy.step_time);
      for (int n = 0; n < dimension_; ++n) move.increment[n] += 0.5 * (at_guess[n] - drift[n]);
    }
    move.position = moved();
    std::ranges::copy(move.position, physics_.moving.begin() + copy.first_normal);
    return move;
  }

  /// The work of switching the control, with the particle standing still.
  [[nodiscard]] Expr switching(const Copy& copy, const Expr& to) const {
    return difference(problem_.potential, problem_.at(copy.position, copy.held_time),
                      problem_.at(copy.position, to));
  }

  void follow_reversed(const Start& start) {
    const Expr end = Expr::parameter("end time", stepping_.end_time);
    const Copy copy{begin(start, stepping_.reversed_mala, 1), dimension_, end - forward_.held_time,
                    end - forward_.step_time, end - forward_.record_time};
    advance(copy, drift_at(copy.position, copy.step_time));
    value(Total::reversed_work) =
        -(sum_of(switching(copy, copy.step_time)) + switching(copy, copy.record_time));
  }

  void observe_positions(const Move& move) {
    const Layout& layout = setup_.layout;
    const Vector& x = forward_.position;
    const auto offset = [&](int n) { return x[n] - datum(Layout::kFirstPositionShift + n); };
    for (int n = 0; n < dimension_; ++n) {
      physics_.values[Layout::position(n)] = x[n];
      physics_.values[layout.square(n)] = offset(n) * offset(n);
      if (problem_.on_ring(n) || !problem_.drives[n].is(0))
        physics_.values[layout.displacement(n)] =
            problem_.on_ring(n) ? sum_of(move.increment[n]) : x[n] - remember(x[n]);
    }
    for (std::size_t pair = 0; pair < layout.pairs.size(); ++pair)
      physics_.values[layout.product(pair)] =
          offset(layout.pairs[pair].first) * offset(layout.pairs[pair].second);
    for (int i = 0; i < layout.observables; ++i)
      physics_.values[layout.observable(i)] = at(problem_.observables[i], x, forward_.record_time);
  }

  /// Each step's heat is the fall of V plus the force's work. The falls telescope.
  void observe_energies(const Move& move) {
    const Vector& x = forward_.position;
    Expr by_constant_forces = 0;
    Expr twice_by_others = 0;
    for (int n = 0; n < dimension_; ++n) {
      const Expr& drive = problem_.drives[n];
      if (drive.is_constant()) {
        by_constant_forces += drive * physics_.values[setup_.layout.displacement(n)];
      } else {
        twice_by_others += (at(drive, x, forward_.step_time) + at(drive, move.position, forward_.step_time)) *
                           move.increment[n];
      }
    }
    const Expr before_last_switch =
        sum_of(switching(forward_, forward_.step_time)) + by_constant_forces + 0.5 * sum_of(twice_by_others);
    const Expr energy_change =
        at(problem_.potential, x, forward_.held_time) - remember(at(problem_.potential, x, 0));
    value(Total::heat) = since_start(before_last_switch - energy_change);
    const Expr work = value(Total::work) = before_last_switch + switching(forward_, forward_.record_time);
    value(Total::work_square) = (work - datum(Layout::kWorkShift)) * (work - datum(Layout::kWorkShift));
    if (setup_.has_free_energy())
      exponentiate((datum(Layout::kFreeEnergyShift) - work) / problem_.temperatures.front(),
                   Total::jarzynski_exponent);
  }

  /// Exactly 0 at the start, however its terms were rounded.
  static Expr since_start(const Expr& change) { return select(0 < Expr::input(Source::step), change, 0); }

  /// Sets an exponent, and the two values after it.
  void exponentiate(const Expr& exponent, Total first) {
    const Expr term = bounded_exp(exponent);
    std::ranges::copy(Vector{exponent, term, term * term}, physics_.values.begin() + setup_.layout.of(first));
  }

  /// A coordinate's heat is the Stratonovich integral of its force.
  void observe_entropies(const Move& move, const Vector& new_drift) {
    const Layout& layout = setup_.layout;
    const bool sums_path_ratio = setup_.has_stochastic_entropy() && !problem_.heun;
    Expr stratonovich_entropy = 0;
    Expr entropy_of_step = 0;
    Expr path_ratio_of_step = 0;
    Expr drift_square = 0;
    for (int n = 0; n < dimension_; ++n) {
      const Expr& temperature = problem_.temperatures[n];
      const Expr per_entropy = 1 / (2 * dt_ * at(temperature, {}, forward_.step_time));
      const Expr both = move.drift[n] + new_drift[n];
      if (dimension_ > 1 || (sums_path_ratio && carries_drift_)) {
        const Expr heat = sum_of(both * move.increment[n]) / (2 * dt_);
        if (dimension_ > 1) physics_.values[layout.heat(n)] = heat;
        if (temperature.is_constant()) stratonovich_entropy += heat / temperature;
      }
      if (!temperature.is_constant()) entropy_of_step += per_entropy * (both * move.increment[n]);
      const Expr per_kick = sqrt(per_entropy);
      const Expr in_kicks = both * (Expr::input(Source::normal, n) + (0.5 * per_kick) * both);
      path_ratio_of_step += problem_.is_isothermal() ? in_kicks : per_kick * in_kicks;
      drift_square += 0.5 * per_entropy * (move.drift[n] * move.drift[n]);
    }
    const Expr bath = value(Total::bath_entropy) = problem_.is_isothermal()
                                                       ? value(Total::heat) / problem_.temperatures.front()
                                                       : stratonovich_entropy + sum_of(entropy_of_step);
    if (problem_.is_balanced()) {
      value(Total::excess) = bath;
    } else if (setup_.has_excess()) {
      const Expr log_stationary = setup_.log_stationary(forward_.position, point_entry);
      value(Total::excess) = since_start(log_stationary - remember(log_stationary));
    }
    if (!setup_.has_stochastic_entropy()) return;

    const auto number = [&](int i) { return datum(layout.density() + i); };
    const auto entry = [&](const Expr& index) { return record_entry(index + layout.density()); };
    const Expr log_density = setup_.theory == Theory::moments
                                 ? gaussian_log_density(forward_.position, number)
                                 : tabulated_log_density(forward_.position.front(), number, entry);
    const Expr change = value(Total::entropy_change) =
        since_start(remember(setup_.start.log_density(problem_, forward_.position)) - log_density);
    value(Total::entropy_production) = bath + change;
    // The path ratio exceeds the Stratonovich entropy by the change of F^2 dt / 4T. With Heun's steps the
    // bath's entropy stands in for it, to the scheme's own order.
    Expr path_ratio = bath;
    if (sums_path_ratio && !carries_drift_)
      path_ratio = sum_of(path_ratio_of_step) /
                   (problem_.is_isothermal() ? sqrt(2 * dt_ * problem_.temperatures.front()) : 1);
    if (sums_path_ratio && carries_drift_)
      path_ratio = since_start(stratonovich_entropy + drift_square - remember(first(drift_square)));
    exponentiate(-(path_ratio + change), Total::ift_exponent);
  }

  /// In terms of the positions alone, which is all that the start knows.
  [[nodiscard]] Expr first(const Expr& quantity) const {
    Substitution moving;
    for (int i = 0; i < std::ssize(physics_.start_moving); ++i)
      moving.emplace(Input{Source::moving, i}, physics_.start_moving[i]);
    return substituted(quantity, moving);
  }

  const Setup& setup_;
  const Problem& problem_;
  int dimension_;
  const Stepping& stepping_;
  Expr dt_;
  bool carries_drift_;
  Copy forward_;
  TypedPhysics physics_;
};

}  // namespace

TypedPhysics physics_of(const Setup& setup, const std::optional<Start>& last_equilibrium,
                        const Stepping& stepping) {
  return Builder(setup, stepping).build(last_equilibrium);
}

}  // namespace thermolearn::langevin
