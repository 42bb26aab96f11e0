// The Fokker-Planck operator L p = (V' p + p')' on a grid, with reflecting ends or round a ring.
//
// It acts on the masses at the nodes. The Scharfetter-Gummel rates between neighbours obey detailed balance,
// so the grid's stationary state is exactly Boltzmann's, and errors fall as the square of the spacing.
#pragma once

#include <span>
#include <vector>

namespace thermolearn {

/// An even number of intervals on [-reach, reach], symmetric about a node at 0. The spacing is uniform within
/// `core` of it, and grows in proportion to the distance beyond.
std::vector<double> graded_nodes(int intervals, double reach, double core);

class Diffusion {
 public:
  /// On a ring the last node is the first again, and has no mass of its own.
  explicit Diffusion(std::vector<double> nodes, bool ring = false);

  [[nodiscard]] const std::vector<double>& nodes() const { return nodes_; }
  /// Mass divided by these is density.
  [[nodiscard]] const std::vector<double>& widths() const { return widths_; }

  void set_potential(std::span<const double> at_nodes);
  /// What it takes to cross each interval. One that is not finite is a wall.
  void set_rises(std::span<const double> rises);

  /// Replaces m by the solution of (1 + h loss - h L) m' = m. `loss` may be empty.
  void implicit_step(std::span<double> masses, double h, std::span<const double> loss = {});

  /// The mass per time that crosses an interval upwards.
  [[nodiscard]] double flux(std::span<const double> masses, std::size_t interval) const {
    return up_[interval] * masses[interval] -
           down_[interval] * masses[interval + 1 < masses.size() ? interval + 1 : 0];
  }
  /// The sum of x L m: how fast L moves the first moment.
  [[nodiscard]] double drift(std::span<const double> masses) const;

 private:
  void set_rise(std::size_t interval, double rise);
  void eliminate(std::size_t size, double h, std::span<const double> loss);
  void step_between_walls(std::span<double> masses) const;

  bool ring_;
  std::vector<double> nodes_;
  std::vector<double> widths_;
  std::vector<double> rises_;  // of the potential over each interval
  std::vector<double> up_;     // the rate from node i to i + 1
  std::vector<double> down_;   // and back

  struct Row {
    double inverse_pivot;
    double passed_up;
    double passed_down;
  };
  static constexpr double kNotEliminated = -1;
  double eliminated_for_ = kNotEliminated;  // the step that the next two serve, while the rates stay
  std::vector<Row> rows_;
  std::vector<double> response_;
};

}  // namespace thermolearn
