// Writes a Result as HDF5 with dimension scales, which makes it netCDF-4 too.
#include <fmt/format.h>
#include <hdf5_hl.h>

#include <map>

#include "io/hdf5.hpp"
#include "io/result_file.hpp"
#include "thermolearn/errors.hpp"

namespace thermolearn {
namespace {

using hdf5::checked;
using hdf5::Handle;

/// netCDF needs the order of creation in order to append. Without times, equal results are equal files.
Handle creation_list(hid_t kind) {
  Handle list(H5Pcreate(kind));
  checked(H5Pset_attr_creation_order(list, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED));
  checked(H5Pset_obj_track_times(list, false));
  return list;
}

Handle ordered_list(hid_t kind) {
  Handle list = creation_list(kind);
  checked(H5Pset_link_creation_order(list, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED));
  return list;
}

Handle space_of(const std::vector<hsize_t>& shape) {
  return Handle(shape.empty() ? H5Screate(H5S_SCALAR)
                              : H5Screate_simple(static_cast<int>(shape.size()), shape.data(), nullptr));
}

template <class T>
void write_attribute(hid_t owner, const std::string& name, const void* data,
                     const std::vector<hsize_t>& shape = {}) {
  const Handle type = hdf5::type_of<T>();
  checked(H5Awrite(Handle(H5Acreate2(owner, name.c_str(), type, space_of(shape), H5P_DEFAULT, H5P_DEFAULT)),
                   type, data));
}

void write_attributes(hid_t owner, const Attributes& attributes) {
  for (const auto& [name, value] : attributes) {
    if (const auto* text = std::get_if<std::string>(&value)) {
      const char* characters = text->c_str();
      write_attribute<std::string>(owner, name, &characters);
    } else if (const auto* flags = std::get_if<std::vector<std::int8_t>>(&value)) {
      write_attribute<std::int8_t>(owner, name, flags->data(), {flags->size()});
    } else if (const auto* count = std::get_if<std::int64_t>(&value)) {
      write_attribute<std::int64_t>(owner, name, count);
    } else {
      write_attribute<double>(owner, name, &std::get<double>(value));
    }
  }
}

template <class T>
Handle write_dataset(hid_t file, const std::string& name, const std::vector<hsize_t>& shape,
                     const std::vector<T>& values) {
  const Handle type = hdf5::type_of<T>();
  const Handle space = space_of(shape);
  if (H5Sget_simple_extent_npoints(space) != std::ssize(values))
    throw InputError(fmt::format("'{}' does not fill its dimensions.", name));
  Handle dataset(H5Dcreate2(file, name.c_str(), type, space, H5P_DEFAULT, creation_list(H5P_DATASET_CREATE),
                            H5P_DEFAULT));
  const void* data = values.data();
  std::vector<const char*> strings;
  if constexpr (std::is_same_v<T, std::string>) {
    for (const std::string& value : values) strings.push_back(value.c_str());
    data = strings.data();
  }
  checked(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, data));
  return dataset;
}

void write_variables(hid_t file, const Result& result) {
  std::map<std::string, Handle> datasets;
  for (const Variable& variable : result.variables) {
    std::vector<hsize_t> shape;
    for (const std::string& dimension : variable.dimensions) shape.push_back(result.at(dimension).size());
    Handle dataset =
        std::visit([&](const auto& values) { return write_dataset(file, variable.name, shape, values); },
                   variable.values);
    write_attributes(dataset, variable.attributes);
    if (variable.is_coordinate()) checked(H5DSset_scale(dataset, variable.name.c_str()));
    datasets.emplace(variable.name, std::move(dataset));
  }
  for (const Variable& variable : result.variables) {
    for (unsigned axis = 0; axis < variable.dimensions.size() && !variable.is_coordinate(); ++axis) {
      checked(H5DSattach_scale(datasets.at(variable.name), datasets.at(variable.dimensions[axis]), axis));
    }
  }
}

/// The parts follow each other in `bytes`, and `ends` says where each ends. As dimension scales, the two are
/// valid netCDF too.
void write_checkpoint(hid_t file, std::span<const Bytes> parts) {
  const Handle group(
      H5Gcreate2(file, kCheckpointGroup, H5P_DEFAULT, ordered_list(H5P_GROUP_CREATE), H5P_DEFAULT));
  std::vector<std::int64_t> ends;
  for (const Bytes& part : parts) ends.push_back((ends.empty() ? 0 : ends.back()) + std::ssize(part));
  checked(H5DSset_scale(write_dataset(group, "ends", {ends.size()}, ends), "ends"));

  const Handle space = space_of({static_cast<hsize_t>(ends.back())});
  const Handle bytes(H5Dcreate2(group, "bytes", H5T_NATIVE_UINT8, space, H5P_DEFAULT,
                                creation_list(H5P_DATASET_CREATE), H5P_DEFAULT));
  checked(H5DSset_scale(bytes, "bytes"));
  for (hsize_t start = 0; const Bytes& part : parts) {
    const hsize_t size = part.size();
    if (size == 0) continue;
    checked(H5Sselect_hyperslab(space, H5S_SELECT_SET, &start, nullptr, &size, nullptr));
    checked(H5Dwrite(bytes, H5T_NATIVE_UINT8, space_of({size}), space, H5P_DEFAULT, part.data()));
    start += size;
  }
}

}  // namespace

void write_result_file(const std::filesystem::path& path, const Result& result,
                       std::span<const Bytes> checkpoint) {
  const auto library = hdf5::acquire();
  const Handle file(
      H5Fcreate(path.c_str(), H5F_ACC_TRUNC, ordered_list(H5P_FILE_CREATE), hdf5::without_locking()));
  write_attributes(file, result.attributes);
  write_variables(file, result);
  if (!checkpoint.empty()) write_checkpoint(file, checkpoint);
  checked(H5Fflush(file, H5F_SCOPE_GLOBAL));
}

}  // namespace thermolearn
