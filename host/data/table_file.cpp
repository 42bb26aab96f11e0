#include "data/table_file.hpp"

#include <fmt/format.h>
#include <hdf5_hl.h>

#include <algorithm>
#include <charconv>

#include "config/limits.hpp"
#include "config/text.hpp"
#include "io/hdf5.hpp"

namespace thermolearn {
namespace {

using hdf5::checked;
using hdf5::Handle;

struct Stored {
  std::string name;
  std::vector<hsize_t> shape;
};

/// Links and storage that lead to other files are not followed.
std::vector<Stored> arrays_in(hid_t file) {
  std::vector<std::string> names;
  const H5L_iterate_t note = [](hid_t /*group*/, const char* name, const H5L_info_t* link,
                                void* all) -> herr_t {
    if (link->type == H5L_TYPE_HARD) static_cast<std::vector<std::string>*>(all)->emplace_back(name);
    return 0;
  };
  checked(H5Literate(file, H5_INDEX_NAME, H5_ITER_INC, nullptr, note, &names));
  std::vector<Stored> arrays;
  for (const std::string& name : names) {
    const Handle object(H5Oopen(file, name.c_str(), H5P_DEFAULT));
    if (H5Iget_type(object) != H5I_DATASET || H5DSis_scale(object) > 0) continue;
    const Handle creation(H5Dget_create_plist(object));
    if (H5Pget_layout(creation) == H5D_VIRTUAL || H5Pget_external_count(creation) > 0) continue;
    const Handle space(H5Dget_space(object));
    std::vector<hsize_t> shape(checked(H5Sget_simple_extent_ndims(space)));
    checked(H5Sget_simple_extent_dims(space, shape.data(), nullptr));
    arrays.push_back({name, shape});
  }
  return arrays;
}

std::vector<double> numbers_of(hid_t file, const Stored& array) {
  const double count = static_cast<double>(array.shape.front()) *
                       static_cast<double>(array.shape.size() > 1 ? array.shape[1] : 1);
  if (count > kMaxTableNumbers || count == 0)
    refuse("", fmt::format("'{}' has {:.3g} numbers, and must have from 1 to {}.", array.name, count,
                           kMaxTableNumbers));
  const Handle stored(H5Dopen2(file, array.name.c_str(), H5P_DEFAULT));
  H5D_space_status_t written{};
  checked(H5Dget_space_status(stored, &written));
  if (written == H5D_SPACE_STATUS_NOT_ALLOCATED)
    refuse("", fmt::format("'{}' was never written.", array.name));
  std::vector<double> numbers(static_cast<std::size_t>(count));
  if (H5Dread(stored, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, numbers.data()) < 0)
    refuse("", fmt::format("'{}' cannot be read as numbers.", array.name));
  return numbers;
}

/// One matrix, and perhaps a vector of labels beside it.
Table read_hdf5_table(const std::filesystem::path& path, const LabelColumn& label) {
  const Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, hdf5::without_locking()));
  const std::vector<Stored> arrays = arrays_in(file);
  const auto is_matrix = [](const Stored& array) { return array.shape.size() == 2; };
  if (const auto count = std::ranges::count_if(arrays, is_matrix); count != 1)
    refuse("", fmt::format("its root holds {} arrays of two dimensions. It must hold exactly one.", count));
  const Stored& matrix = *std::ranges::find_if(arrays, is_matrix);
  std::vector<Stored> vectors;
  std::ranges::copy_if(arrays, std::back_inserter(vectors),
                       [&](const Stored& array) { return label && array.shape.size() == 1; });
  const std::vector<double> numbers = numbers_of(file, matrix);
  const std::size_t columns = matrix.shape[1];
  if (vectors.empty()) return {columns, numbers};

  std::vector<std::string> names(vectors.size());
  std::ranges::transform(vectors, names.begin(), &Stored::name);
  if (vectors.size() > 1 && label->empty())
    refuse("",
           fmt::format("the labels could be any of {}. Name one with label_column.", fmt::join(names, ", ")));
  const Stored& chosen = vectors[position_of(*label, names, names.size())];
  if (chosen.shape.front() != matrix.shape.front()) {
    refuse("", fmt::format("'{}' has {} rows, but '{}' has {} labels.", matrix.name, matrix.shape.front(),
                           chosen.name, chosen.shape.front()));
  }
  std::vector<double> joined;
  for (auto row = numbers.begin(); const double value : numbers_of(file, chosen)) {
    joined.insert(joined.end(), row, row + static_cast<std::ptrdiff_t>(columns));
    joined.push_back(value);
    row += static_cast<std::ptrdiff_t>(columns);
  }
  names.assign(columns, "");
  names.push_back(chosen.name);
  return {columns + 1, std::move(joined), names};
}

}  // namespace

std::size_t position_of(const std::string& label, const std::vector<std::string>& names,
                        std::size_t columns) {
  if (label.empty()) return columns - 1;
  const auto matches = [&](const std::string& name) { return same_name(name, label); };
  if (std::ranges::count_if(names, matches) > 1)
    refuse("", fmt::format("several columns are called '{:.60}'. Give label_column as a number.", label));
  if (const auto named = std::ranges::find_if(names, matches); named != names.end())
    return named - names.begin();
  std::size_t number = 0;
  const char* end = label.data() + label.size();
  if (std::from_chars(label.data(), end, number).ptr == end && number >= 1 && number <= columns)
    return number - 1;
  refuse("", fmt::format("there is no column '{:.60}'. {:.300}", label,
                         names.empty() ? fmt::format("Give a number from 1 to {}.", columns)
                                       : suggestion(label, names)));
}

TableFile read_table(const std::filesystem::path& path, const LabelColumn& label) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error))
    refuse("", fmt::format("cannot read it: {}.", error ? error.message() : "it is not a plain file"));
  if (const auto lock = hdf5::acquire(); H5Fis_hdf5(path.c_str()) > 0) {
    try {
      return {read_hdf5_table(path, label)};
    } catch (const hdf5::Failure& failure) {
      refuse("", fmt::format("it is HDF5, but cannot be read: {}.", failure.what()));
    }
  }
  return read_text_table(path, label);
}

}  // namespace thermolearn
