#include "run/memory.hpp"

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "config/text.hpp"

namespace thermolearn {
namespace {

constexpr double kNumberBytes = 8;
constexpr double kWaveBytes = 100e6;  // holds sixteen points of the default run
constexpr double kProgramBytes = 20e6;

/// The cells of all stored histograms of one record.
double histogram_cells(const Model& model, std::size_t bins, int pooled_copies = 1) {
  double cells = 0;
  for (const Sample& sample : model.samples) {
    if (sample.histogram)
      cells += Binning{.label = sample.label, .bins = static_cast<int>(bins)}.cells() *
               (sample.pooled ? pooled_copies : 1);
  }
  return cells;
}

double sum_bytes(const Plan& plan, const Point& point) {
  const Sizes sizes = point.system->kernels().on(Target::baseline, point.precision).sizes;
  return double{sizeof(OrderlessSum)} * kGroups * sizes.values * (plan.model().reports_spreads ? 2 : 1) *
         static_cast<double>(point.timeline.records() + 1);
}

/// What one point holds while it runs: its plan, its tallies, its estimates and its pilot's samples.
double working_bytes(const Plan& plan, const Point& point) {
  const auto samples = static_cast<double>(plan.model().samples.size());
  const double per_record = static_cast<double>(point.system->numbers_per_record(point.timeline)) +
                            samples * static_cast<double>(point.keep) +
                            static_cast<double>(kGroups * plan.model().observables.size());
  const double per_histogram = histogram_cells(plan.model(), point.bins, kGroups) +
                               samples * static_cast<double>(pilot_size(point.trajectories));
  const std::size_t records = point.timeline.records();
  return sum_bytes(plan, point) +
         kNumberBytes * (per_record * static_cast<double>(records + 1) +
                         per_histogram * static_cast<double>(records - point.first_histogram()));
}

double result_bytes(const Plan& plan) {
  constexpr double kPointBytes = 400;
  const Model& model = plan.model();
  const Extents& extents = plan.extents();
  const auto records = static_cast<double>(extents.records);
  constexpr double kValueErrorTheoryStatus = 3.125;
  const double per_observable =
      plan.task() == Task::simulate
          ? kValueErrorTheoryStatus + (model.reports_spreads ? 1 : 0) + static_cast<double>(extents.groups)
          : 1;
  const double per_record = 2 + per_observable * static_cast<double>(model.observables.size()) +
                            static_cast<double>(model.samples.size() * extents.keep);
  const double histograms =
      4 * histogram_cells(model, extents.bins) * (extents.histograms_at_all_records ? records : 1);
  return static_cast<double>(plan.points().size()) *
         (kPointBytes + kNumberBytes * (records * per_record + histograms));
}

double available_bytes() {
  rlimit address_space{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &address_space);
  return std::min(
      static_cast<double>(address_space.rlim_cur),
      0.9 * static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE)));
}

[[noreturn]] void refuse_size(const Plan& plan, double needed) {
  const Extents& extents = plan.extents();
  const auto axes = plan.sweep().axes();
  std::vector<std::pair<std::size_t, std::string>> factors = {
      {extents.records, plan.points().front().settings.has("times") ? "times" : "records"},
      {extents.keep, "keep"},
      {extents.bins / 100, "bins"}};
  for (const Sweep::Key* axis : axes) factors.emplace_back(axis->values.size(), axis->parameter.name);
  const std::string key = std::ranges::max(factors).second;
  refuse(plan.sweep().key(key).origin,
         fmt::format("this needs {:.3g} GB of memory and {:.3g} GB can be had (sweep points: {}, records: "
                     "{}, keep: {}, bins: {}). Ask for less; '{}' is the largest factor.",
                     needed / 1e9, available_bytes() / 1e9, plan.points().size(), extents.records,
                     extents.keep, extents.bins, key));
}

[[noreturn]] void refuse_blocks(const Point& point, const char* memory, double needed, double available) {
  const bool network = point.system->workload().weights > 1;
  point.settings.refuse(
      network && point.settings.declares("size") ? "size" : "trajectories",
      fmt::format("the trajectories in flight need {:.3g} GB of {}, and {:.3g} GB can be had", needed / 1e9,
                  memory, available / 1e9),
      fmt::format("Use fewer threads, another back end, or {}.",
                  network ? "a smaller size" : "fewer records"));
}

}  // namespace

std::uint64_t pilot_size(std::uint64_t trajectories) {
  return std::clamp<std::uint64_t>(trajectories / 8192, 1, 8) * 128;
}

std::vector<Wave> waves_of(const Plan& plan) {
  if (result_bytes(plan) > available_bytes()) refuse_size(plan, result_bytes(plan));

  const std::vector<Point>& points = plan.points();
  std::map<std::tuple<std::int64_t, int, Precision, std::uint64_t, std::uint64_t>, std::vector<std::size_t>>
      alike;
  for (std::size_t index = 0; index < points.size(); ++index) {
    const Point& point = points[index];
    alike[{point.system->workload().weights, point.system->kernels().variant, point.precision,
           point.settings.noise_key(), point.trajectories}]
        .push_back(index);
  }

  std::vector<Wave> waves(1);
  double wave_bytes = 0;
  for (auto& [key, members] : alike) {
    std::ranges::stable_sort(members, std::greater<>(),
                             [&](std::size_t index) { return points[index].timeline.last_step(); });
    for (auto next = members.begin(); next != members.end();) {
      const Point& first = points[*next];
      const std::size_t most_points =
          first.system->kernels().on(Target::baseline, first.precision).most_points;
      Batch batch;
      double bytes = 0;
      for (; next != members.end() && batch.size() < most_points; ++next) {
        if (!batch.empty() && points[*next].system->kernels() != first.system->kernels()) break;
        const double added = working_bytes(plan, points[*next]);
        if (!batch.empty() && bytes + added > kWaveBytes) break;
        batch.push_back(*next);
        bytes += added;
      }
      if (wave_bytes > 0 && wave_bytes + bytes > kWaveBytes) {
        waves.emplace_back();
        wave_bytes = 0;
      }
      waves.back().push_back(std::move(batch));
      wave_bytes += bytes;
    }
  }
  return waves;
}

double require_memory(const Plan& plan, const std::vector<Wave>& waves, Backend* backend) {
  double largest_wave = 0;
  for (const Wave& wave : waves) {
    double held = 0;
    double largest_block = 0;
    for (const Batch& batch : wave) {
      double block = 0;
      for (const std::size_t index : batch) {
        block += working_bytes(plan, plan.points()[index]);
      }
      held += block;
      const Needs needs = backend->reserve(plan.job_for(batch), block);
      const Point& first = plan.points()[batch.front()];
      if (needs.device_bytes > needs.device_bytes_available)
        refuse_blocks(first, "GPU memory", needs.device_bytes, needs.device_bytes_available);
      if (needs.host_bytes > available_bytes())
        refuse_blocks(first, "memory", needs.host_bytes, available_bytes());
      largest_block = std::max(largest_block, needs.host_bytes);
    }
    largest_wave = std::max(largest_wave, held + largest_block);
  }
  const double needed = kProgramBytes + result_bytes(plan) + largest_wave;
  if (needed > available_bytes()) refuse_size(plan, needed);
  return needed;
}

}  // namespace thermolearn
