#include "io/output_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <utility>

#include "io/hdf5.hpp"
#include "io/result_file.hpp"
#include "thermolearn/errors.hpp"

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

/// A new file, which is removed again unless it has been renamed.
class Draft {
 public:
  explicit Draft(const fs::path& path) : path_(path) {
    unlink(path.c_str());  // left by a run that was killed
    descriptor_ = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    close(descriptor_);
    unlink(path_.c_str());
  }

  [[nodiscard]] bool created() const { return descriptor_ >= 0; }
  [[nodiscard]] bool reached_disk() const { return fsync(descriptor_) == 0; }

 private:
  fs::path path_;
  int descriptor_;
};

}  // namespace

OutputFile::OutputFile(const fs::path& path, bool may_exist) : given_(path), may_replace_(may_exist) {
  std::error_code error;
  destination_ = fs::weakly_canonical(path, error);  // replace a link's target, not the link
  if (error) refuse_output(path, error.message());
  const fs::file_status status = fs::status(destination_, error);
  if (!destination_.has_filename() || (fs::exists(status) && !fs::is_regular_file(status)))
    refuse_output(path, "it is not a regular file");
  lock();
  if (!may_exist && fs::exists(fs::symlink_status(path))) {
    release();
    throw InputError(
        fmt::format("the output '{}' already exists. Choose another name, continue its run with --resume, or "
                    "replace it with "
                    "--overwrite (in Python, resume=True or overwrite=True).",
                    path.string()));
  }
}

OutputFile::~OutputFile() { release(); }

/// The kernel drops the lock when its process dies, so a killed run never blocks the next.
void OutputFile::lock() {
  const std::string stem = fmt::format(".thermolearn-{:016x}", fs::hash_value(destination_.filename()));
  lock_path_ = destination_.parent_path() / (stem + ".lock");
  temporary_ = destination_.parent_path() / (stem + ".partial");
  while (true) {
    lock_ = open(lock_path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (lock_ < 0) refuse_output(given_, last_error());
    if (flock(lock_, LOCK_EX | LOCK_NB) != 0) break;
    // The last holder may have removed the file since it was opened.
    struct stat held {};
    if (fstat(lock_, &held) != 0 || held.st_nlink > 0) return;
    close(lock_);
  }
  if (errno == EWOULDBLOCK) {
    close(lock_);
    throw InputError(
        fmt::format("another run is writing '{}'. Wait for it, or choose another name.", given_.string()));
  }
  // Some cluster file systems have no locks. Runs then stay apart by the names of their drafts alone.
  temporary_ = unused_name("partial");
}

void OutputFile::release() {
  unlink(temporary_.c_str());
  unlink(lock_path_.c_str());
  close(lock_);
}

fs::path OutputFile::unused_name(const char* extension) const {
  return destination_.parent_path() / fmt::format("thermolearn-{:08x}.{}", std::random_device()(), extension);
}

// One that is there already is older still, and the present file an unfinished run's.
void OutputFile::set_old_aside() {
  std::error_code error;
  if (!exists() || !set_aside().empty()) return;
  if (link(destination_.c_str(), aside().c_str()) != 0 && !fs::copy_file(destination_, aside(), error))
    throw RunError(fmt::format("cannot keep the old '{}' while the new run is unfinished: {}.",
                               given_.string(), error.message()));
}

fs::path OutputFile::set_aside() const {
  std::error_code error;
  return fs::exists(aside(), error) ? aside() : fs::path();
}

void OutputFile::drop_old() { unlink(aside().c_str()); }

void OutputFile::write(const Result& result, std::span<const Bytes> checkpoint) {
  const auto failure = [&](const std::string& cause) {
    return RunError(fmt::format("cannot write '{}': {}.", given_.string(), cause));
  };
  const Draft draft(temporary_);
  if (!draft.created()) throw failure(last_error());
  std::error_code error;
  if (const fs::file_status old = fs::status(destination_, error); may_replace_ && fs::exists(old))
    fs::permissions(temporary_, old.permissions() | fs::perms::owner_write, error);
  try {
    write_result_file(temporary_, result, checkpoint);
  } catch (const hdf5::Failure& cause) {
    throw failure(cause.what());
  }
  if (!draft.reached_disk()) throw failure(last_error());

  if (may_replace_ ? std::rename(temporary_.c_str(), destination_.c_str()) == 0
                   : rename_without_replacing(temporary_, destination_)) {
    may_replace_ = true;
    return;
  }
  const std::string cause = last_error();
  const fs::path kept = unused_name("h5");
  if (!rename_without_replacing(temporary_, kept)) throw failure(cause);
  const fs::path wanted = std::exchange(destination_, given_ = kept);  // later versions follow it there
  may_replace_ = true;
  throw RunError(fmt::format("cannot name the result '{}': {}. It is kept, whole, as '{}'.", wanted.string(),
                             cause, kept.string()));
}

void check_output(const fs::path& path, bool overwrite) { const OutputFile trial(path, overwrite); }

void save(const Result& result, const fs::path& path, bool overwrite) {
  OutputFile(path, overwrite).write(result);
}

}  // namespace thermolearn
