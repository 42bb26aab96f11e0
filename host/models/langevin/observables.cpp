#include "models/langevin/observables.hpp"

#include <fmt/format.h>

#include <Eigen/LU>

#include "models/langevin/theory.hpp"

namespace thermolearn::langevin {
namespace {

using Applies = std::function<bool(const Setup&)>;
using enum Observable::Role;

bool always(const Setup& /*setup*/) { return true; }
bool is_gaussian(const Setup& setup) { return setup.theory == Theory::moments && setup.has_informations(); }

Jackknife total(const Moment& at, Total which) { return at.now.means[at.setup.layout.of(which)]; }
Estimate binned(const Moment& at, const Jackknife& value) {
  return flagged(value.estimate(), std::max(at.first.binned, at.now.binned));
}

Estimate rate(const Moment& at, const Jackknife& now, const Jackknife& before) {
  return ((now - before) * (1 / (at.now.time - at.before.time))).estimate();
}

/// From the ensemble's own entropy where that can be had.
Jackknife entropy_change(const Moment& at, const Statistics& then) {
  return at.setup.has_entropy_change() ? then.entropy - at.first.entropy
                                       : then.means[at.setup.layout.of(Total::entropy_change)];
}

Jackknife production(const Moment& at, const Statistics& then) {
  return then.means[at.setup.layout.of(Total::bath_entropy)] + entropy_change(at, then);
}

bool has_production(const Setup& setup) {
  return setup.has_entropy_change() || setup.has_stochastic_entropy();
}

/// A name as LaTeX. It is a plain word, so only its underscores need care.
std::string symbol_of(const std::string& name) {
  if (name.size() == 1) return name;
  std::string escaped;
  for (const char letter : name) escaped += letter == '_' ? std::string(R"(\_)") : std::string(1, letter);
  return fmt::format(R"(\mathrm{{{}}})", escaped);
}

/// A function of one row of the local mean velocity's matrix K = T C^-1 - A, which is that of a Gaussian
/// state.
template <class Function>
Estimate of_currents(const Moment& at, int n, Function function) {
  const Problem& problem = at.setup.problem;
  const LinearForce force = linear_force(problem, at.now.time);
  const double temperature = problem.temperature(n, at.now.time);
  return of_moments(at.setup.layout, at.now,
                    [&](const Eigen::VectorXd& mean, const Eigen::MatrixXd& covariance) {
                      const Eigen::VectorXd row =
                          (temperature * covariance.inverse().row(n) - force.matrix.row(n)).transpose();
                      return function(row, covariance, force.offset[n] - force.matrix.row(n).dot(mean),
                                      temperature);
                    })
      .estimate();
}

class Catalogue {
 public:
  explicit Catalogue(const Declared& declared) : declared_(declared), layout_(declared) {
    add_positions();
    add_energies();
    add_entropies();
    add_averages();
    add_exchanges();
    for (int i = 0; i < layout_.observables; ++i) {
      const std::string& name = declared.observables[i];
      add_mean(
          {name, "mean of " + name, "1", fmt::format(R"(\langle {} \rangle)", symbol_of(name)), headline},
          layout_.observable(i));
      // An event that happens always or never in the sample still has an error.
      all.back().estimate = [i](const Moment& at) {
        const bool event = is_comparison(at.setup.problem.observables[i]);
        return at.now.means[at.setup.layout.observable(i)].estimate(event ? 1 / at.now.trajectories : 0);
      };
    }
  }

  std::vector<Definition> all;

 private:
  void add(Observable observable, Applies applies, std::function<Estimate(const Moment&)> estimate) {
    all.push_back({std::move(observable), std::move(applies), std::move(estimate)});
  }

  /// A square or a product is taken about the means, and so is no plain mean.
  void add_mean(Observable observable, int value, Applies applies = always, bool plain = true) {
    add(std::move(observable), std::move(applies),
        [value](const Moment& at) { return at.now.means[value].estimate(); });
    if (plain) all.back().mean_of = value;
  }

  void add_rate(Observable observable, int value, Applies applies = always) {
    observable.long_name += ", since the last record";
    add(std::move(observable), std::move(applies),
        [value](const Moment& at) { return rate(at, at.now.means[value], at.before.means[value]); });
  }

  void add_positions() {
    for (int n = 0; n < layout_.dimension; ++n) {
      const std::string& x = declared_.coordinates[n];
      const std::string symbol = symbol_of(x);
      const Applies on_ring = [n](const Setup& setup) { return setup.problem.on_ring(n); };
      add_mean({x + "_mean", "mean of " + x, "length", fmt::format(R"(\langle {} \rangle)", symbol)},
               Layout::position(n), std::not_fn(on_ring));
      add_mean({x + "_variance", "variance of " + x, "length^2", R"(\mathrm{var}\,)" + symbol},
               layout_.square(n), std::not_fn(on_ring), false);
      add_mean({x + "_displacement", "distance that " + x + " has gone round its ring", "length",
                R"(\Delta )" + symbol},
               layout_.displacement(n), on_ring);
      add_rate({x + "_velocity", "mean velocity of " + x, "length/time", fmt::format("v_{{{}}}", symbol)},
               layout_.displacement(n), on_ring);
    }
  }

  void add_energies() {
    add_mean({"work", "work done on the system", "energy", "W", headline}, layout_.of(Total::work));
    add_mean({"work_variance", "variance of the work", "energy^2", R"(\mathrm{var}\,W)"},
             layout_.of(Total::work_square), always, false);
    add_mean({"heat", "heat into the baths", "energy", "Q", headline}, layout_.of(Total::heat));
    add_rate({"heat_rate", "heat per time", "energy/time", R"(\dot{Q})"}, layout_.of(Total::heat));
    for (int n = 0; n < layout_.dimension && layout_.dimension > 1; ++n) {
      const std::string& x = declared_.coordinates[n];
      add_mean({"heat_" + x, "heat into the bath of " + x, "energy", fmt::format("Q_{{{}}}", symbol_of(x))},
               layout_.heat(n));
      add_rate({"heat_rate_" + x, "heat per time into the bath of " + x, "energy/time",
                fmt::format(R"(\dot{{Q}}_{{{}}})", symbol_of(x))},
               layout_.heat(n));
    }
  }

  void add_entropies() {
    const Applies stochastic = &Setup::has_stochastic_entropy;
    add_mean({"bath_entropy", "entropy given to the baths", "nat", R"(\Delta S_\mathrm{m})"},
             layout_.of(Total::bath_entropy));
    add({"entropy", "Shannon entropy of the system", "nat", "S"}, &Setup::has_entropy,
        [](const Moment& at) { return flagged(at.now.entropy.estimate(), at.now.binned); });
    add({"entropy_change", "change of the system's Shannon entropy", "nat", R"(\Delta S)"},
        &Setup::has_entropy_change, [](const Moment& at) { return binned(at, entropy_change(at, at.now)); });
    add_mean({"stochastic_entropy_change", "mean change of -ln p", "nat", R"(\langle \Delta s \rangle)"},
             layout_.of(Total::entropy_change), stochastic);
    add({"entropy_production", "total entropy production", "nat", R"(\Delta S_\mathrm{tot})", headline},
        has_production, [](const Moment& at) { return binned(at, production(at, at.now)); });
    add({"entropy_production_rate", "total entropy production per time, since the last record", "nat/time",
         R"(\dot{S}_\mathrm{tot})"},
        has_production, [](const Moment& at) {
          return flagged(rate(at, production(at, at.now), production(at, at.before)),
                         std::max(at.now.binned, at.before.binned));
        });
    add_mean({"stochastic_entropy_production", "mean entropy production of a trajectory", "nat",
              R"(\langle \Delta s_\mathrm{tot} \rangle)"},
             layout_.of(Total::entropy_production), stochastic);

    add_mean(
        {"excess_entropy", "excess entropy, from the stationary density", "nat", R"(\Delta S_\mathrm{ex})"},
        layout_.of(Total::excess), &Setup::has_excess);
    add(
        {"excess_heat", "excess heat", "energy", R"(Q_\mathrm{ex})"},
        [](const Setup& setup) { return setup.has_excess() && setup.problem.is_isothermal(); },
        [](const Moment& at) {
          return (total(at, Total::excess) * at.setup.problem.temperature(0, 0)).estimate();
        });
    add({"adiabatic", "adiabatic entropy production", "nat", R"(\Delta S_\mathrm{a})"}, &Setup::has_excess,
        [](const Moment& at) {
          return (total(at, Total::bath_entropy) - total(at, Total::excess)).estimate();
        });
    add(
        {"nonadiabatic", "non-adiabatic entropy production", "nat", R"(\Delta S_\mathrm{na})"},
        [](const Setup& setup) { return setup.has_excess() && has_production(setup); },
        [](const Moment& at) { return binned(at, total(at, Total::excess) + entropy_change(at, at.now)); });
  }

  void add_averages() {
    const auto only_value = [](double Statistics::*member) {
      return [member](const Moment& at) { return Estimate{.value = at.now.*member}; };
    };
    const Applies stochastic = &Setup::has_stochastic_entropy;
    add({"ift", "mean of exp(-entropy production), from the path ratio", "1", R"(\langle e^{-s} \rangle)"},
        stochastic, [](const Moment& at) { return at.now.ift; });
    add({"ift_sample_size", "effective sample size of ift", "1", R"(M_\mathrm{eff})", diagnostic}, stochastic,
        only_value(&Statistics::ift_sample_size));
    add({"ift_tail_index", "Hill tail index of the terms of ift", "1", R"(\xi)", diagnostic}, stochastic,
        only_value(&Statistics::ift_tail_index));
    add({"free_energy_change", "change of free energy, by Jarzynski's equality", "energy", R"(\Delta F)"},
        &Setup::has_free_energy, [](const Moment& at) { return at.now.jarzynski; });
    add(
        {"free_energy_bennett", "change of free energy, by Bennett's method from both runs", "energy",
         R"(\Delta F_\mathrm{BAR})"},
        [](const Setup& setup) { return setup.problem.reversed; },
        [](const Moment& at) { return at.now.bennett; });
    add(
        {"start_r_hat", "R-hat of the trial chains that set the length of the start's sampling", "1",
         R"(\hat{R})", diagnostic},
        [](const Setup& setup) { return setup.start.kind == Start::Kind::sampled; },
        only_value(&Statistics::r_hat));
  }

  void add_exchanges() {
    for (std::size_t pair = 0; pair < layout_.pairs.size(); ++pair) {
      const std::string& x = declared_.coordinates[layout_.pairs[pair].first];
      const std::string& y = declared_.coordinates[layout_.pairs[pair].second];
      const std::string suffix = fmt::format("_{}_{}", x, y);
      add_mean(
          {"covariance" + suffix, fmt::format("covariance of {} and {}", x, y), "length^2",
           fmt::format("C_{{{}{}}}", symbol_of(x), symbol_of(y))},
          layout_.product(pair), [](const Setup& setup) { return !setup.problem.has_ring(); }, false);
      add({"mutual_information" + (layout_.dimension == 2 ? "" : suffix),
           fmt::format("mutual information of {} and {}", x, y), "nat",
           fmt::format("I({}:{})", symbol_of(x), symbol_of(y))},
          &Setup::has_informations, [pair](const Moment& at) {
            return flagged(at.now.informations[pair].estimate(at.now.least_information_error), at.now.binned);
          });
    }
    for (int n = 0; n < layout_.dimension && !layout_.pairs.empty(); ++n) {
      const std::string& x = declared_.coordinates[n];
      add({"information_flow_" + x,
           "rate at which " + x + " learns about the rest, by the Gaussian formula on ensemble moments",
           "nat/time", fmt::format("l_{{{}}}", symbol_of(x))},
          is_gaussian, [n](const Moment& at) {
            return of_currents(
                at, n,
                [n](const auto& row, const auto& covariance, double /*velocity*/, double /*temperature*/) {
                  return row.dot(covariance.col(n)) / covariance(n, n) - row[n];
                });
          });
      add({"entropy_production_rate_" + x,
           "rate of entropy production of " + x + ", by the Gaussian formula on ensemble moments", "nat/time",
           fmt::format(R"(\dot{{S}}_{{{}}})", symbol_of(x))},
          is_gaussian, [n](const Moment& at) {
            return of_currents(
                at, n, [](const auto& row, const auto& covariance, double velocity, double temperature) {
                  return (row.dot(covariance * row) + velocity * velocity) / temperature;
                });
          });
    }
  }

  const Declared& declared_;
  Layout layout_;
};

}  // namespace

std::vector<Definition> definitions(const Declared& declared) { return Catalogue(declared).all; }

std::vector<Sample> samples(const Declared& declared) {
  const Layout layout(declared);
  std::vector<Sample> all;
  all.reserve(layout.values());
  for (int n = 0; n < layout.dimension; ++n)
    all.push_back({declared.coordinates[n], declared.coordinates[n], "length",
                   symbol_of(declared.coordinates[n]), Layout::position(n), true});
  all.insert(all.end(), {{"work", "work done on the system", "energy", "W", layout.of(Total::work), true},
                         {"reversed_work", "minus the work of the reversed run", "energy", R"(-W_\mathrm{R})",
                          layout.of(Total::reversed_work), true},
                         {"heat", "heat into the baths", "energy", "Q", layout.of(Total::heat), true},
                         {"stochastic_entropy_change", "change of -ln p", "nat", R"(\Delta s)",
                          layout.of(Total::entropy_change), true},
                         {"entropy_production", "entropy production of a trajectory", "nat",
                          R"(\Delta s_\mathrm{tot})", layout.of(Total::entropy_production), true},
                         {"excess_entropy", "excess entropy", "nat", R"(\Delta s_\mathrm{ex})",
                          layout.of(Total::excess)},
                         {"ift_exponent", "minus the entropy production, from the path ratio", "nat", "-s",
                          layout.of(Total::ift_exponent)}});
  for (int i = 0; i < layout.observables; ++i)
    all.push_back({declared.observables[i], declared.observables[i], "1", symbol_of(declared.observables[i]),
                   layout.observable(i), true});
  return all;
}

bool has_value(const Setup& setup, int value) {
  const Layout& layout = setup.layout;
  if (value == layout.of(Total::reversed_work)) return setup.problem.reversed;
  if (value == layout.of(Total::excess)) return setup.has_excess();
  return setup.has_stochastic_entropy() || value < layout.of(Total::entropy_change) ||
         value > layout.of(Total::ift_term_square);
}

Jackknife of_moments(const Layout& layout, const Statistics& statistics,
                     const std::function<double(const Eigen::VectorXd&, const Eigen::MatrixXd&)>& function) {
  const auto for_replica = [&](int group) {
    const auto read = [&](int value) {
      return group < 0 ? statistics.means[value].whole : statistics.means[value].without[group];
    };
    Eigen::VectorXd mean(layout.dimension);
    Eigen::MatrixXd covariance(layout.dimension, layout.dimension);
    for (int n = 0; n < layout.dimension; ++n) {
      mean[n] = read(Layout::position(n));
      covariance(n, n) = read(layout.square(n));
    }
    for (std::size_t pair = 0; pair < layout.pairs.size(); ++pair) {
      const auto [n, m] = layout.pairs[pair];
      covariance(n, m) = covariance(m, n) = read(layout.product(pair));
    }
    return function(mean, covariance);
  };
  Jackknife result{for_replica(-1), {}, statistics.means.front().groups};
  for (int group = 0; group < result.groups; ++group) result.without[group] = for_replica(group);
  return result;
}

}  // namespace thermolearn::langevin
