#pragma once

#include <filesystem>

namespace thermolearn {

/// A temporary file beside its destination, which it becomes by rename. Otherwise it is removed.
class PendingFile {
 public:
  /// Throws InputError if the destination cannot be written.
  PendingFile(const std::filesystem::path& destination, bool overwrite);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  [[nodiscard]] const std::filesystem::path& path() const { return temporary_; }

  /// If the destination cannot be taken, the finished file is kept and the RunError names it.
  void publish();

 private:
  std::filesystem::path destination_;
  std::filesystem::path temporary_;
  bool overwrite_;
  int descriptor_ = -1;
  bool keep_ = false;
};

}  // namespace thermolearn
