// A thin layer over the HDF5 C API: handles that close themselves, and failures as exceptions.
#pragma once

#include <hdf5.h>

#include <cstdint>
#include <mutex>
#include <stdexcept>
#include <string>

namespace thermolearn::hdf5 {

/// Holds the library's own description of the cause.
struct Failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

[[noreturn]] void fail();

template <class Code>
Code checked(Code code) {
  if (code < 0) fail();
  return code;
}

class Handle {
 public:
  explicit Handle(hid_t id) : id_(checked(id)) {}
  Handle(Handle&& other) noexcept : id_(other.id_) { other.id_ = H5I_INVALID_HID; }
  Handle& operator=(Handle&&) = delete;
  ~Handle() {
    if (id_ >= 0) H5Idec_ref(id_);
  }

  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

/// Hold this while using the library, which is not thread-safe in every build. It also stops the library from
/// printing its errors.
[[nodiscard]] std::unique_lock<std::mutex> acquire();

/// A file access list. Files appear by rename, so locks protect nothing, and cluster file systems often lack
/// them.
Handle without_locking();

/// Strings are variable-length UTF-8, the only kind that both of xarray's engines read as text.
template <class T>
Handle type_of() {
  if constexpr (std::is_same_v<T, std::string>) {
    Handle type(H5Tcopy(H5T_C_S1));
    checked(H5Tset_size(type, H5T_VARIABLE));
    checked(H5Tset_cset(type, H5T_CSET_UTF8));
    return type;
  } else {
    return Handle(H5Tcopy(std::is_same_v<T, double> ? H5T_NATIVE_DOUBLE
                          : sizeof(T) == 1          ? H5T_NATIVE_INT8
                                                    : H5T_NATIVE_INT64));
  }
}

}  // namespace thermolearn::hdf5
