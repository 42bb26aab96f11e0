#include "run/machine.hpp"

#include <fmt/format.h>
#include <tbb/info.h>

#include <algorithm>
#include <thread>

#include "config/limits.hpp"
#include "config/text.hpp"

namespace thermolearn {
namespace {

Seat seat_of(const Options& options) { return options.ranks == nullptr ? Seat{} : options.ranks->seat(); }

int thread_count(const Options& options) {
  if (options.threads < 0 || options.threads > kMaxThreads) {
    refuse("",
           fmt::format("threads must be from 1 to {}, or 0 for all, not {}.", kMaxThreads, options.threads));
  }
  // Ranks that are bound to a whole socket would otherwise each take all of its cores.
  const int share =
      std::max(1, static_cast<int>(std::thread::hardware_concurrency()) / seat_of(options).count);
  return options.threads > 0 ? options.threads : std::min(share, tbb::info::default_concurrency());
}

Target choose_simd(const std::string& name) {
  const std::vector<Target> usable = usable_simd_targets();
  if (same_name(name, "auto")) return usable.front();
  const std::vector<std::string> names = usable_simd_names();
  const auto found =
      std::ranges::find_if(names, [&](const std::string& other) { return same_name(name, other); });
  if (found == names.end())
    refuse("", fmt::format("this processor has no simd '{}'. Use auto or one of: {}.", name,
                           fmt::join(names, ", ")));
  return usable[found - names.begin()];
}

}  // namespace

Threads::Threads(const Options& options)
    : count_(thread_count(options)),
      ceiling_(tbb::global_control::max_allowed_parallelism,
               std::max(count_, tbb::info::default_concurrency())),
      arena_(count_) {}

std::vector<std::string> usable_simd_names() {
  std::vector<std::string> names;
  for (const Target target : usable_simd_targets()) {
    names.emplace_back(target == Target::avx512 ? "avx512" : target == Target::avx2 ? "avx2" : "baseline");
  }
  return names;
}

BackendChoice choose_backend(const Options& options, bool with_formulas) {
  const bool cuda_required = same_name(options.backend, "cuda");
  const bool automatic = same_name(options.backend, "auto");
  if (!cuda_required && !automatic && !same_name(options.backend, "cpu")) {
    refuse("", fmt::format("unknown backend '{}'. {}", options.backend,
                           suggestion(options.backend, {"auto", "cpu", "cuda"})));
  }
  const Target simd = choose_simd(options.simd);
  BackendChoice choice = cuda_required || automatic ? probe_cuda(seat_of(options)) : BackendChoice{};
  if (choice.backend && with_formulas && !(choice.why_not = choice.backend->why_no_formulas()).empty())
    choice.backend.reset();
  if (!choice.backend && cuda_required)
    refuse("",
           fmt::format("backend 'cuda' cannot be used: {}. Use backend 'cpu' or 'auto'.", choice.why_not));
  if (!choice.backend) choice.backend = make_cpu_backend(simd);
  return choice;
}

std::string describe_devices(const Backend& backend, const Options& options) {
  return backend.device() +
         (options.ranks == nullptr ? "" : fmt::format(", on each of {} ranks", options.ranks->count()));
}

Admission admit(const Plan& plan, const std::vector<Wave>& waves, const Options& options) {
  const auto is_typed = [](const Point& point) { return point.system->kernels().program != nullptr; };
  auto [backend, why_not] = choose_backend(options, std::ranges::any_of(plan.points(), is_typed));
  const double bytes = require_memory(plan, waves, backend.get());
  if (options.on_note) {
    options.on_note(fmt::format("backend {} ({}){}{}", backend->name(), describe_devices(*backend, options),
                                why_not.empty() ? "" : ", because ", why_not));
    for (const std::string& note : plan.notes()) options.on_note(note);
  }
  return {std::move(backend), bytes};
}

}  // namespace thermolearn
