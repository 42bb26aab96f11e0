// MPI's own errors end the job, as is its default.
#include "mpi/mpi_ranks.hpp"

#include <mpi.h>

#include <algorithm>
#include <array>
#include <list>
#include <map>
#include <utility>

#include "thermolearn/errors.hpp"

namespace thermolearn {
namespace {

class MpiRanks final : public Ranks {
 public:
  MpiRanks() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &index_);
    MPI_Comm_size(MPI_COMM_WORLD, &count_);
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &seat_.index);
    MPI_Comm_size(machine, &seat_.count);
    MPI_Comm_free(&machine);
  }

  MpiRanks(const MpiRanks&) = delete;
  MpiRanks& operator=(const MpiRanks&) = delete;

  ~MpiRanks() override {
    for (Sending& sending : sending_)
      MPI_Waitall(sending.count(), sending.pieces.data(), MPI_STATUSES_IGNORE);
    MPI_Finalize();
  }

  [[nodiscard]] int index() const override { return index_; }
  [[nodiscard]] int count() const override { return count_; }
  [[nodiscard]] Seat seat() const override { return seat_; }

  void send(int to, std::vector<std::byte> bytes) override {
    Sending& sending = sending_.emplace_back(Sending{std::move(bytes), {}});
    for (std::size_t sent = 0; sent < sending.bytes.size(); sent += kPieceBytes) {
      const std::size_t left = sending.bytes.size() - sent;
      MPI_Isend(&sending.bytes[sent], static_cast<int>(std::min(left, kPieceBytes)), MPI_BYTE, to,
                left > kPieceBytes ? kMoreFollows : kLastPiece, MPI_COMM_WORLD,
                &sending.pieces.emplace_back());
    }
  }

  std::optional<Message> receive() override {
    sending_.remove_if([](Sending& sending) {
      int done = 0;
      MPI_Testall(sending.count(), sending.pieces.data(), &done, MPI_STATUSES_IGNORE);
      return done != 0;
    });
    while (true) {
      int arrived = 0;
      int size = 0;
      MPI_Status status;
      MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &arrived, &status);
      if (arrived == 0) return std::nullopt;
      MPI_Get_count(&status, MPI_BYTE, &size);
      std::vector<std::byte>& bytes = arriving_[status.MPI_SOURCE];
      bytes.resize(bytes.size() + size);
      MPI_Recv(&bytes[bytes.size() - size], size, MPI_BYTE, status.MPI_SOURCE, status.MPI_TAG, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
      if (status.MPI_TAG == kLastPiece) return Message{status.MPI_SOURCE, std::exchange(bytes, {})};
    }
  }

 private:
  /// MPI counts bytes in an int.
  static constexpr std::size_t kPieceBytes = 1 << 24;
  enum Tag { kMoreFollows, kLastPiece };

  struct Sending {
    std::vector<std::byte> bytes;
    std::vector<MPI_Request> pieces;

    [[nodiscard]] int count() const { return static_cast<int>(pieces.size()); }
  };

  int index_ = 0;
  int count_ = 1;
  Seat seat_;
  std::list<Sending> sending_;
  std::map<int, std::vector<std::byte>> arriving_;
};

}  // namespace

std::unique_ptr<Ranks> join_mpi_ranks(const std::string& command) {
  auto ranks = std::make_unique<MpiRanks>();
  const std::uint64_t hash = std::hash<std::string>()(command);
  std::array bits{hash, ~hash};
  MPI_Allreduce(MPI_IN_PLACE, bits.data(), bits.size(), MPI_UINT64_T, MPI_BOR, MPI_COMM_WORLD);
  if ((bits[0] & bits[1]) != 0) {
    throw InputError(
        "the ranks were given different commands, but they share one run. For separate runs, start each with "
        "'env -u OMPI_COMM_WORLD_SIZE'.");
  }
  return ranks;
}

}  // namespace thermolearn
