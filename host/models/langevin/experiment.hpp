#pragma once

#include <memory>

#include "models/langevin/observables.hpp"

namespace thermolearn::langevin {

/// Where a reversed run starts, if there is one. Throws InputError if that potential has no equilibrium.
std::optional<Start> last_equilibrium(const Setup& setup, double end_time);

/// The histograms that a record's estimates need.
std::vector<Binning> estimators_histograms(const Setup& setup, bool last_record);

std::unique_ptr<Experiment> make_experiment(Setup setup,
                                            std::shared_ptr<const std::vector<Definition>> definitions,
                                            const Timeline& timeline, const Heartbeat& heartbeat);

}  // namespace thermolearn::langevin
