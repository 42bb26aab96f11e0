// Lets several processes share a run. The command supplies this over MPI; docs/long-runs.md describes it.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

namespace thermolearn {

/// A process among those that share its machine.
struct Seat {
  int index = 0;
  int count = 1;
};

/// Messages between two ranks arrive in the order sent. Calls come from one thread at a time.
class Ranks {
 public:
  struct Message {
    int from;
    std::vector<std::byte> bytes;
  };

  virtual ~Ranks() = default;

  [[nodiscard]] virtual int index() const = 0;
  [[nodiscard]] virtual int count() const = 0;
  [[nodiscard]] virtual Seat seat() const = 0;
  /// Neither waits for the other rank.
  virtual void send(int to, std::vector<std::byte> bytes) = 0;
  virtual std::optional<Message> receive() = 0;
};

/// Rank 0 calls `run` with Options::ranks, any number of times, and then `dismiss`. Every other rank calls
/// this, which works on rank 0's runs until then. A false answer from `keep_going` interrupts the whole run.
void assist(Ranks& ranks, const std::function<bool()>& keep_going);
void dismiss(Ranks& ranks);

}  // namespace thermolearn
