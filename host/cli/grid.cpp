#include "cli/grid.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "thermolearn/errors.hpp"

namespace thermolearn::cli {

Grid::Grid(const Result& result)
    : times_(result.numbers("time_reached")), swept_(result.at("time_reached").dimensions) {
  if (swept_.empty() || times_.empty()) throw InputError("the result has no time dimension.");
  std::size_t stride = times_.size();
  for (const std::string& name : swept_) {
    records_ = result.at(name).size();
    axes_.push_back({name, records_, stride /= records_});
  }
  swept_.pop_back();
  if (const Variable* done = result.find("trajectories_done"))
    done_ = std::get_if<std::vector<std::int64_t>>(&done->values);
  points_ = times_.size() / records_;
}

bool Grid::has_row(std::size_t row) const { return !std::isnan(times_[row]); }

bool Grid::reached(std::size_t row) const { return has_row(row) && (done_ == nullptr || done_->at(row) > 0); }

std::size_t Grid::last_row(std::size_t point) const {
  std::size_t record = records_ - 1;
  while (record > 0 && !reached(point * records_ + record)) --record;
  return point * records_ + record;
}

const Grid::Axis* Grid::axis(const std::string& name) const {
  const auto found = std::ranges::find(axes_, name, &Axis::name);
  return found == axes_.end() ? nullptr : &*found;
}

bool Grid::covers(const Variable& variable) const {
  return std::ranges::all_of(variable.dimensions,
                             [this](const std::string& name) { return axis(name) != nullptr; });
}

std::size_t Grid::index(const Variable& variable, std::size_t row) const {
  std::size_t flat = 0;
  for (const std::string& name : variable.dimensions) {
    const Axis& along = *axis(name);
    flat = flat * along.size + row / along.stride % along.size;
  }
  return flat;
}

std::string Grid::text(const Variable& variable, std::size_t row) const {
  return std::visit([&](const auto& values) { return fmt::format("{}", values[index(variable, row)]); },
                    variable.values);
}

}  // namespace thermolearn::cli
