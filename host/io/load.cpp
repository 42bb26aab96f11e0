// Reads a result file back, whole.
#include <fmt/format.h>
#include <hdf5_hl.h>

#include <utility>

#include "io/hdf5.hpp"
#include "io/result_file.hpp"
#include "thermolearn/errors.hpp"

namespace thermolearn {
namespace {

using hdf5::checked;
using hdf5::Handle;

/// Calls `read(memory type, buffer)` for `space`'s elements.
template <class T, class Read>
std::vector<T> read_as(hid_t space, Read read) {
  std::vector<T> values(checked(H5Sget_simple_extent_npoints(space)));
  const Handle type = hdf5::type_of<T>();
  if constexpr (std::is_same_v<T, std::string>) {
    std::vector<char*> strings(values.size());
    checked(read(type, strings.data()));
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (strings[i] != nullptr) values[i] = strings[i];
      H5free_memory(strings[i]);
    }
  } else {
    checked(read(type, values.data()));
  }
  return values;
}

template <class Read>
Variable::Values read_values(hid_t type, hid_t space, Read read) {
  const H5T_class_t kind = H5Tget_class(type);
  if (kind == H5T_STRING) return read_as<std::string>(space, read);
  if (kind != H5T_INTEGER) return read_as<double>(space, read);
  if (H5Tget_size(type) == 1) return read_as<std::int8_t>(space, read);
  return read_as<std::int64_t>(space, read);
}

/// Calls `get(buffer, size)`, which follows the conventions of snprintf.
template <class Get>
std::string read_name(Get get) {
  std::string name(checked(get(nullptr, 0)), '\0');
  checked(get(name.data(), name.size() + 1));
  return name;
}

Attributes read_attributes(hid_t owner) {
  H5O_info_t info;
  checked(H5Oget_info(owner, &info));
  Attributes attributes;
  for (hsize_t index = 0; index < info.num_attrs; ++index) {
    const Handle attribute(
        H5Aopen_by_idx(owner, ".", H5_INDEX_NAME, H5_ITER_INC, index, H5P_DEFAULT, H5P_DEFAULT));
    const Handle type(H5Aget_type(attribute));
    // The other kinds are the bookkeeping of dimension scales.
    if (H5Tget_class(type) != H5T_INTEGER && H5Tget_class(type) != H5T_FLOAT && H5Tis_variable_str(type) <= 0)
      continue;
    const std::string name =
        read_name([&](char* buffer, std::size_t size) { return H5Aget_name(attribute, size, buffer); });
    const auto read = [&](hid_t memory_type, void* buffer) {
      return H5Aread(attribute, memory_type, buffer);
    };
    std::visit(
        [&]<class T>(const std::vector<T>& values) {
          if constexpr (std::is_same_v<T, std::int8_t>) {
            attributes[name] = values;
          } else if (!values.empty()) {
            attributes[name] = values.front();
          }
        },
        read_values(type, Handle(H5Aget_space(attribute)), read));
  }
  return attributes;
}

std::string dimension_name(hid_t dataset, unsigned axis) {
  std::string path;
  const H5DS_iterate_t keep_name = [](hid_t /*dataset*/, unsigned /*axis*/, hid_t scale,
                                      void* text) -> herr_t {
    char name[256] = "";
    H5Iget_name(scale, name, sizeof name);
    *static_cast<std::string*>(text) = name;
    return 1;
  };
  checked(H5DSiterate_scales(dataset, axis, nullptr, keep_name, &path));
  if (path.empty()) throw hdf5::Failure("an axis has no dimension");
  return path.substr(1);
}

Variable read_variable(hid_t file, const std::string& name) {
  const Handle dataset(H5Dopen2(file, name.c_str(), H5P_DEFAULT));
  const Handle space(H5Dget_space(dataset));
  const auto read = [&](hid_t memory_type, void* buffer) {
    return H5Dread(dataset, memory_type, H5S_ALL, H5S_ALL, H5P_DEFAULT, buffer);
  };
  Variable variable{
      name, {}, read_values(Handle(H5Dget_type(dataset)), space, read), read_attributes(dataset)};
  for (int axis = 0; axis < checked(H5Sget_simple_extent_ndims(space)); ++axis) {
    variable.dimensions.push_back(H5DSis_scale(dataset) > 0 ? name : dimension_name(dataset, axis));
  }
  return variable;
}

void require_known_format(const Attributes& attributes, const std::filesystem::path& path) {
  const auto found = attributes.find("format_version");
  const auto* version = found == attributes.end() ? nullptr : std::get_if<std::int64_t>(&found->second);
  if (version == nullptr || !attributes.contains("thermolearn_version")) {
    throw InputError(fmt::format("'{}' is HDF5, but not a thermolearn result.", path.string()));
  }
  if (*version > kFormatVersion) {
    throw InputError(
        fmt::format("'{}' has format version {}, and this release reads up to {}. Upgrade thermolearn.",
                    path.string(), *version, kFormatVersion));
  }
}

Result read_result(hid_t file, const std::filesystem::path& path) {
  Result result{{}, read_attributes(file)};
  require_known_format(result.attributes, path);
  H5G_info_t root;
  checked(H5Gget_info(file, &root));
  for (hsize_t index = 0; index < root.nlinks; ++index) {
    const std::string name = read_name([&](char* buffer, std::size_t size) {
      return H5Lget_name_by_idx(file, ".", H5_INDEX_CRT_ORDER, H5_ITER_INC, index, buffer, size, H5P_DEFAULT);
    });
    if (name != kCheckpointGroup) result.variables.push_back(read_variable(file, name));
  }
  for (const Variable& variable : result.variables) {
    std::size_t size = 1;
    for (const std::string& dimension : variable.dimensions) size *= result.at(dimension).size();
    if (size != variable.size())
      throw hdf5::Failure(fmt::format("'{}' does not fill its dimensions", variable.name));
  }
  return result;
}

std::vector<Bytes> read_checkpoint(hid_t file, const std::filesystem::path& /*path*/) {
  if (checked(H5Lexists(file, kCheckpointGroup, H5P_DEFAULT)) == 0) return {};
  const Handle group(H5Gopen2(file, kCheckpointGroup, H5P_DEFAULT));
  const Handle ends(H5Dopen2(group, "ends", H5P_DEFAULT));
  const Handle bytes(H5Dopen2(group, "bytes", H5P_DEFAULT));
  const Handle space(H5Dget_space(bytes));
  const auto read_ends = [&](hid_t type, void* buffer) {
    return H5Dread(ends, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, buffer);
  };
  std::vector<Bytes> parts;
  hsize_t start = 0;
  for (const hsize_t end : read_as<std::int64_t>(Handle(H5Dget_space(ends)), read_ends)) {
    if (end < start || std::cmp_greater(end, H5Sget_simple_extent_npoints(space)) ||
        H5Sget_simple_extent_ndims(space) != 1)
      throw hdf5::Failure("its checkpoint is damaged");
    const hsize_t size = end - start;
    Bytes& part = parts.emplace_back(size);
    if (size == 0) continue;
    checked(H5Sselect_hyperslab(space, H5S_SELECT_SET, &start, nullptr, &size, nullptr));
    checked(H5Dread(bytes, H5T_NATIVE_UINT8, Handle(H5Screate_simple(1, &size, nullptr)), space, H5P_DEFAULT,
                    part.data()));
    start = end;
  }
  return parts;
}

template <class Read>
auto read_file(const std::filesystem::path& path, Read read) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) {
    throw InputError(fmt::format("cannot read '{}': {}.", path.string(),
                                 error ? error.message() : "it is not a regular file"));
  }
  try {
    const auto library = hdf5::acquire();
    return read(Handle(H5Fopen(path.c_str(), H5F_ACC_RDONLY, hdf5::without_locking())), path);
  } catch (const hdf5::Failure& failure) {
    throw InputError(fmt::format("'{}' is not a readable result file: {}.", path.string(), failure.what()));
  }
}

}  // namespace

Result load(const std::filesystem::path& path) { return read_file(path, read_result); }

std::vector<Bytes> load_checkpoint(const std::filesystem::path& path) {
  return read_file(path, read_checkpoint);
}

}  // namespace thermolearn
