#pragma once

#include <filesystem>
#include <span>

#include "io/packing.hpp"
#include "thermolearn/result.hpp"

namespace thermolearn {

/// A claim on a result's name, which keeps other runs away until it ends. Each version of the result is
/// written beside the name and then renamed, so a reader or a crash finds a whole one.
class OutputFile {
 public:
  /// Throws InputError if the name is taken or cannot be written.
  OutputFile(const std::filesystem::path& path, bool may_exist);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  [[nodiscard]] bool exists() const { return std::filesystem::exists(destination_); }

  /// Keeps the present file under a second name, for as long as only unfinished versions replace it.
  void set_old_aside();
  /// Empty if nothing is set aside.
  [[nodiscard]] std::filesystem::path set_aside() const;
  void drop_old();

  /// Throws RunError. If only the name cannot be had, the file is kept under another, which the message
  /// gives.
  void write(const Result& result, std::span<const Bytes> checkpoint = {});

 private:
  void lock();
  void release();
  [[nodiscard]] std::filesystem::path aside() const { return destination_.string() + ".replaced-result"; }
  [[nodiscard]] std::filesystem::path unused_name(const char* extension) const;

  std::filesystem::path given_;
  std::filesystem::path destination_;
  std::filesystem::path lock_path_;
  std::filesystem::path temporary_;
  bool may_replace_;
  int lock_ = -1;
};

}  // namespace thermolearn
