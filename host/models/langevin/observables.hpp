// The model's observables, each declared beside the way it follows from the ensemble's statistics.
#pragma once

#include <functional>

#include "models/langevin/setup.hpp"
#include "models/model.hpp"

namespace thermolearn::langevin {

/// What is known of the ensemble at one record: measured, or exact, and then without groups.
struct Statistics {
  double time = 0;
  std::vector<Jackknife> means;  // of the layout's values, with squares and products about the means
  Jackknife entropy{kNaN};
  std::vector<Jackknife> informations;  // of the layout's pairs
  double trajectories = HUGE_VAL;
  Status binned = Status::ok;
  double least_information_error = 0;
  Estimate ift{};
  double ift_sample_size = kNaN;
  double ift_tail_index = kNaN;
  Estimate jarzynski{};
  Estimate bennett{};
  double r_hat = kNaN;
};

struct Moment {
  const Setup& setup;
  const Statistics& first;
  const Statistics& before;
  const Statistics& now;
};

struct Definition {
  Observable observable;
  std::function<bool(const Setup&)> applies;
  std::function<Estimate(const Moment&)> estimate;
  int mean_of = -1;  // the value whose plain mean it is
};

std::vector<Definition> definitions(const Declared& declared);
std::vector<Sample> samples(const Declared& declared);
/// Whether the kernels give that value a meaning.
bool has_value(const Setup& setup, int value);

/// A function of the means and the covariance matrix, for each jackknife replica.
Jackknife of_moments(const Layout& layout, const Statistics& statistics,
                     const std::function<double(const Eigen::VectorXd&, const Eigen::MatrixXd&)>& function);

}  // namespace thermolearn::langevin
