#include "io/hdf5.hpp"

namespace thermolearn::hdf5 {

void fail() {
  std::string cause = "HDF5 gave no reason";
  const H5E_walk2_t keep_innermost = [](unsigned depth, const H5E_error2_t* error, void* text) -> herr_t {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, &cause);
  throw Failure(cause);
}

std::unique_lock<std::mutex> acquire() {
  static std::mutex library;
  std::unique_lock lock(library);
  H5dont_atexit();  // closing a file that a full disk has broken crashes the library
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  return lock;
}

Handle without_locking() {
  Handle access(H5Pcreate(H5P_FILE_ACCESS));
  checked(H5Pset_file_locking(access, false, true));
  return access;
}

}  // namespace thermolearn::hdf5
