#include "io/pending_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>

#include "thermolearn/errors.hpp"
#include "thermolearn/result.hpp"

namespace thermolearn {
namespace {

namespace fs = std::filesystem;

std::string last_error() { return std::generic_category().message(errno); }

[[noreturn]] void refuse_output(const fs::path& path, const std::string& cause) {
  throw InputError(fmt::format(
      "cannot write the output '{}': {}. Give a file name in a folder that exists and is writable.",
      path.string(), cause));
}

/// Atomic. Network file systems lack the flag, but they have links.
bool rename_without_replacing(const fs::path& from, const fs::path& to) {
  if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return true;
  return errno == EINVAL && link(from.c_str(), to.c_str()) == 0 && unlink(from.c_str()) == 0;
}

}  // namespace

PendingFile::PendingFile(const fs::path& destination, bool overwrite) : overwrite_(overwrite) {
  std::error_code error;
  destination_ = fs::weakly_canonical(destination, error);  // replace a link's target, not the link
  if (error) refuse_output(destination, error.message());
  const fs::file_status status = fs::status(destination_, error);
  if (!destination_.has_filename() || (fs::exists(status) && !fs::is_regular_file(status)))
    refuse_output(destination, "it is not a regular file");

  temporary_ = destination_.parent_path() / fmt::format("thermolearn-{:08x}.partial", std::random_device()());
  descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor_ < 0) refuse_output(destination, last_error());
  if (overwrite && fs::exists(status))
    fs::permissions(temporary_, status.permissions() | fs::perms::owner_write, error);
}

PendingFile::~PendingFile() {
  close(descriptor_);
  if (!keep_) unlink(temporary_.c_str());
}

void PendingFile::publish() {
  if (fsync(descriptor_) != 0)
    throw RunError(fmt::format("cannot write '{}': {}.", destination_.string(), last_error()));
  keep_ = true;
  if (overwrite_ ? std::rename(temporary_.c_str(), destination_.c_str()) == 0
                 : rename_without_replacing(temporary_, destination_))
    return;
  throw RunError(fmt::format("cannot name the result '{}': {}. It is kept, whole, as '{}'.",
                             destination_.string(), last_error(), temporary_.string()));
}

void check_output(const fs::path& path, bool overwrite) {
  const PendingFile trial(path, overwrite);
  if (!overwrite && fs::exists(fs::symlink_status(path))) {
    throw InputError(
        fmt::format("the output '{}' already exists. Choose another name, or replace it with --overwrite (in "
                    "Python, overwrite=True).",
                    path.string()));
  }
}

}  // namespace thermolearn
