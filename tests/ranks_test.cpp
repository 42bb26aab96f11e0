// Runs shared between ranks, which here are threads that pass messages through queues.
#include <gtest/gtest.h>

#include <deque>
#include <mutex>
#include <thread>

#include "tests/support/helpers.hpp"

namespace thermolearn::testing {
namespace {

struct Mail {
  std::mutex mutex;
  std::vector<std::deque<Ranks::Message>> boxes;
};

class ThreadRank final : public Ranks {
 public:
  ThreadRank(Mail& mail, int index, bool broken) : mail_(mail), index_(index), broken_(broken) {}

  [[nodiscard]] int index() const override { return index_; }
  [[nodiscard]] int count() const override { return static_cast<int>(mail_.boxes.size()); }
  [[nodiscard]] Seat seat() const override {
    if (broken_) throw RunError("the machine is on fire.");
    return {index_, count()};
  }
  void send(int to, std::vector<std::byte> bytes) override {
    const std::scoped_lock lock(mail_.mutex);
    mail_.boxes[to].push_back({index_, std::move(bytes)});
  }
  std::optional<Message> receive() override {
    const std::scoped_lock lock(mail_.mutex);
    if (mail_.boxes[index_].empty()) return std::nullopt;
    Message message = std::move(mail_.boxes[index_].front());
    mail_.boxes[index_].pop_front();
    return message;
  }

 private:
  Mail& mail_;
  int index_;
  bool broken_;
};

/// All ranks but 0, at work until it goes out of scope.
class Cluster {
 public:
  explicit Cluster(int count, int broken = -1, int interrupted = -1) {
    mail_.boxes.resize(count);
    for (int index = 0; index < count; ++index) ranks_.emplace_back(mail_, index, index == broken);
    for (int index = 1; index < count; ++index)
      threads_.emplace_back([=, this] { assist(ranks_[index], [=] { return index != interrupted; }); });
  }
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster() { dismiss(ranks_.front()); }

  Options options() {
    Options options = on_cpu(1);
    options.ranks = &ranks_.front();
    return options;
  }

 private:
  Mail mail_;
  std::deque<ThreadRank> ranks_;
  std::vector<std::jthread> threads_;
};

Config small_sweep() {
  return single_weight(
      "trajectories = 5000\nkeep = 4000\nrelax_time = 1\nrecords = 3\n[sweep]\nramp_time = [0, 1]\nseed = "
      "[1, 2]");
}

TEST(Ranks, AnyNumberGivesTheBitsOfOneProcess) {
  for (const Config& config :
       {small_sweep(),
        random_labels("trajectories = 5\nsize = 600\nexamples = 9\nrecords = 3\nduration = 1")}) {
    const Result alone = run(config, on_cpu(2));
    for (const int count : {2, 3, 7}) expect_identical(alone, run(config, Cluster(count).options()));
  }
}

TEST(Ranks, PausedBlocksMoveBetweenThem) {
  const ScratchFolder folder;
  const Config config = teacher_student("trajectories = 3\nsize = 2000\nduration = 6\nrecords = 9");
  expect_identical(run(config, on_cpu()), run(config, Cluster(4).options(),
                                              Output{.path = folder / "run.h5", .checkpoint_seconds = 1e-3}));
}

TEST(Ranks, AFailureEndsTheRunWithItsMessageAndAUsableCheckpoint) {
  const ScratchFolder folder;
  const Output output{.path = folder / "run.h5", .resume = true};
  try {
    run(small_sweep(), Cluster(5, 4).options(), output);
    FAIL();
  } catch (const RunError& error) {
    EXPECT_TRUE(std::string(error.what()).starts_with("rank 4: the machine is on fire.")) << error.what();
  }
  EXPECT_EQ(std::get<std::int64_t>(load(output.path).attributes.at("complete")), 0);
  expect_identical(run(small_sweep(), on_cpu()), run(small_sweep(), Cluster(2).options(), output));
}

TEST(Ranks, ASignalToAnyOfThemInterruptsAll) {
  EXPECT_THROW(run(single_weight("trajectories = 1e13"), Cluster(4, -1, 3).options()), Interrupted);
}

}  // namespace
}  // namespace thermolearn::testing
