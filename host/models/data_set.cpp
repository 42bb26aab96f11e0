#include "models/data_set.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>
#include <numeric>
#include <set>

#include "config/text.hpp"
#include "data/table_file.hpp"

namespace thermolearn {
namespace {

/// What is made for one point serves the others for as long as any holds it.
template <class T, class Make>
std::shared_ptr<const T> shared(const std::string& identity, Make make) {
  static std::mutex mutex;
  static std::map<std::string, std::weak_ptr<const T>> in_use;
  const std::scoped_lock lock(mutex);
  std::erase_if(in_use, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<const T> found = in_use[identity].lock();
  if (!found) in_use[identity] = found = std::make_shared<const T>(make());
  return found;
}

bool is_set(const Settings& settings, const std::string& key) {
  return settings.declares(key) && settings.has(key);
}

std::string identity_of(const Settings& settings, const std::string& key) {
  if (!is_set(settings, key)) return "";
  const auto* table = std::get_if<Table>(&settings.value(key));
  return table == nullptr ? to_toml(settings.value(key))
                          : fmt::format("{} {} {}", table->hash(), table->columns(),
                                        fmt::join(table->column_names(), ","));
}

/// Its errors name the key and the file.
template <class Work>
auto about(const Settings& settings, const std::string& key, Work work) try {
  return work();
} catch (const InputError& error) {
  const auto* file = std::get_if<std::string>(&settings.value(key));
  refuse(settings.origin(key),
         fmt::format("{}{}: {}", key, file == nullptr ? "" : " '" + *file + "'", error.what()));
}

TableFile table_of(const Settings& settings, const std::string& key, const LabelColumn& label) {
  const auto* table = std::get_if<Table>(&settings.value(key));
  return table != nullptr ? TableFile{*table} : read_table(settings.word(key), label);
}

class Reader {
 public:
  Reader(const Settings& settings, Labels labels)
      : settings_(settings),
        labels_(labels),
        label_(is_set(settings, "label_column") ? settings.word("label_column") : "") {}

  /// The training set must be read first.
  Table examples(const std::string& key) {
    return about(settings_, key, [&] {
      const TableFile file = table_of(settings_, key, label_);
      const Table& table = file.table;
      const bool splits = labels_ != Labels::none || !label_.empty();
      const std::size_t label =
          splits ? position_of(label_, table.column_names(), table.columns()) : table.columns();
      if (splits && table.columns() < 2) refuse("", "a row needs at least one input and a label.");
      if (key == "data") {
        learn_classes(file, label);
      } else {
        require_columns_of_training(table);
      }
      std::vector<double> numbers;
      numbers.reserve(table.numbers().size());
      for (std::size_t row = 0; row < table.rows(); ++row) {
        for (std::size_t column = 0; column < table.columns(); ++column) {
          if (column != label) numbers.push_back(table.row(row)[column]);
        }
        if (labels_ != Labels::none) numbers.push_back(label_of(file, row, table.row(row)[label]));
      }
      const std::size_t columns = numbers.size() / table.rows();
      return Table{columns, std::move(numbers)};
    });
  }

  [[nodiscard]] bool has_classes() const { return !classes_.empty(); }

 private:
  void learn_classes(const TableFile& file, std::size_t label) {
    columns_ = file.table.columns();
    names_ = file.table.column_names();
    words_ = file.classes;
    if (labels_ == Labels::none) return;
    std::set<double> found;
    for (std::size_t row = 0; row < file.table.rows() && found.size() < 3; ++row)
      found.insert(file.table.row(row)[label]);
    if (words_.size() == 1)
      refuse("", fmt::format("every label is '{:.40}'. There must be two classes.", words_.front()));
    const auto among = [&](const std::set<double>& pair) { return std::ranges::includes(pair, found); };
    if (labels_ == Labels::numbers && found != std::set{0.0, 1.0} && found != std::set{-1.0, 1.0}) return;
    classes_ = among({-1, 1})  ? std::vector{-1.0, 1.0}
               : among({0, 1}) ? std::vector{0.0, 1.0}
                               : std::vector(found.begin(), found.end());
    if (classes_.size() != 2) {
      refuse("",
             fmt::format(
                 "the labels in column {} must be of two classes, but include {}. If they are elsewhere, set "
                 "label_column.",
                 label + 1, fmt::join(found, ", ")));
    }
  }

  void require_columns_of_training(const Table& table) const {
    if (table.columns() != columns_)
      refuse("", fmt::format("it has {} columns, and data has {}.", table.columns(), columns_));
    if (names_.empty() || table.column_names().empty()) return;
    const auto [ours, theirs] = std::ranges::mismatch(
        table.column_names(), names_,
        [](const auto& a, const auto& b) { return a.empty() || b.empty() || same_name(a, b); });
    if (theirs != names_.end())
      refuse("", fmt::format("it has the column '{:.40}' where data has '{:.40}'.", *ours, *theirs));
  }

  [[nodiscard]] double label_of(const TableFile& file, std::size_t row, double label) const {
    const std::string word = file.classes.empty() ? "" : file.classes[static_cast<std::size_t>(label)];
    if (classes_.empty() && word.empty()) return label;
    const auto place = word.empty() ? std::ranges::find(classes_, label) - classes_.begin()
                                    : std::ranges::find(words_, word) - words_.begin();
    if (place < 2 && word.empty() == words_.empty()) return place == 0 ? -1 : 1;
    refuse("", fmt::format("example {} has the label {:.40}, which is no class of data.", row + 1,
                           word.empty() ? to_toml(label) : word));
  }

  const Settings& settings_;
  Labels labels_;
  std::string label_;
  std::size_t columns_ = 0;
  std::vector<std::string> names_;
  std::vector<std::string> words_;
  std::vector<double> classes_;
};

/// By the training set's means and deviations. An input that never varies there becomes 0.
void standardize(DataSet& data) {
  const auto examples = static_cast<double>(data.training.rows());
  const std::vector<double> first(data.training.row(0).begin(), data.training.row(0).end());
  std::vector<double> shifts(data.size);
  std::vector<double> squares(data.size);
  for (std::size_t row = 0; row < data.training.rows(); ++row) {
    for (std::size_t i = 0; i < data.size; ++i) {
      const double shift = data.training.row(row)[i] - first[i];
      shifts[i] += shift / examples;
      squares[i] += shift * shift / examples;
    }
  }
  const auto rescale = [&](Table& table) {
    std::vector<double> numbers = table.numbers();
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      const std::size_t column = i % table.columns();
      if (column == data.size) continue;
      const double variance = squares[column] - shifts[column] * shifts[column];
      numbers[i] = variance > 0 ? (numbers[i] - first[column] - shifts[column]) / std::sqrt(variance) : 0;
    }
    table = Table(table.columns(), std::move(numbers));
  };
  rescale(data.training);
  if (data.test) rescale(*data.test);
}

/// By power iteration, which approaches it from below.
double largest_eigenvalue(const Table& examples, std::size_t size) {
  constexpr int kIterations = 16;
  constexpr double kMargin = 1.1;
  std::vector<double> direction(size);
  for (std::size_t i = 0; i < size; ++i) direction[i] = std::sin(static_cast<double>(i * i + 1));
  double stretch = 0;
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    const double length =
        std::sqrt(std::inner_product(direction.begin(), direction.end(), direction.begin(), 0.0));
    if (length == 0) return 0;
    stretch = length;
    std::vector<double> image(size);
    for (std::size_t row = 0; row < examples.rows(); ++row) {
      const double* inputs = examples.row(row).data();
      const double field = std::transform_reduce(direction.begin(), direction.end(), inputs, 0.0) / length;
      for (std::size_t i = 0; i < size; ++i) image[i] += field * inputs[i];
    }
    direction = std::move(image);
  }
  return kMargin * stretch / static_cast<double>(size);
}

DataSet load(const Settings& settings, Labels labels) {
  Reader reader(settings, labels);
  const Table training = reader.examples("data");
  DataSet data{
      training.columns() - (labels == Labels::none ? 0 : 1), training, {}, {}, reader.has_classes(), 0, {}};
  add_fingerprint(data.fingerprints, "data", training);
  if (is_set(settings, "test_data"))
    add_fingerprint(data.fingerprints, "test_data", data.test.emplace(reader.examples("test_data")));
  if (is_set(settings, "teacher")) {
    const auto teacher = matrix_of(settings, "teacher");
    data.teacher = teacher->numbers();
    add_fingerprint(data.fingerprints, "teacher", *teacher);
    if (data.teacher.size() != data.size) {
      settings.refuse("teacher",
                      fmt::format("the teacher has {} weights, and an example has {} inputs",
                                  data.teacher.size(), data.size),
                      "Give one for each input.");
    }
  }
  if (is_set(settings, "standardize") && settings.flag("standardize")) standardize(data);
  if (labels != Labels::none) data.largest_eigenvalue = largest_eigenvalue(data.training, data.size);
  if (!(data.largest_eigenvalue < 1e30))
    settings.refuse("data", "the inputs are too large to compute with",
                    "Scale them down, or set standardize = true.");
  return data;
}

}  // namespace

Parameter data_key(std::string_view name) {
  static const std::vector<Parameter> keys{
      {"data", Kind::table, "examples.csv",
       "your own training set: CSV, TSV or HDF5, with an example in each row"},
      {"test_data", Kind::table, "test.csv", "further examples, for the generalization error"},
      {"teacher", Kind::table, "teacher.csv", "the weights that labelled your data, if they are known"},
      {"label_column", Kind::text, "label", "name or number of the labels' column, if it is not the last"},
      {"standardize", Kind::flag, true, "give each input of your data mean 0 and variance 1"}};
  Parameter key = *std::ranges::find(keys, name, &Parameter::name);
  key.optional = true;
  key.shapes_paths = false;
  return key;
}

Parameter unless_data(Parameter key) {
  key.unless = "data";
  return key;
}

std::shared_ptr<const DataSet> data_set_of(const Settings& settings, Labels labels) {
  std::string identity = fmt::format("{} {}", static_cast<int>(labels), identity_of(settings, "data"));
  for (const std::string key : {"test_data", "teacher", "label_column", "standardize"}) {
    if (is_set(settings, key) && !settings.has("data"))
      settings.refuse(key, fmt::format("{} needs your own examples", key), "Set data too.");
    identity += '\n' + identity_of(settings, key);
  }
  return settings.has("data") ? shared<DataSet>(identity, [&] { return load(settings, labels); }) : nullptr;
}

std::shared_ptr<const Table> matrix_of(const Settings& settings, const std::string& key) {
  return shared<Table>(identity_of(settings, key), [&] {
    return about(settings, key, [&] { return table_of(settings, key, std::nullopt).table; });
  });
}

void add_fingerprint(Attributes& fingerprints, const std::string& key, const Table& table) {
  fingerprints[key + "_shape"] = fmt::format("{} x {}", table.rows(), table.columns());
  fingerprints[key + "_hash"] = table.hash();
}

}  // namespace thermolearn
