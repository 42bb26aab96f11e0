// The user's own examples and matrices, as a model's keys give them.
#pragma once

#include <memory>
#include <optional>

#include "models/model.hpp"

namespace thermolearn {

enum class Labels { none, numbers, two_classes };

/// A row holds an example's inputs, and then its label if there are labels. Two classes are -1 and +1.
struct DataSet {
  std::size_t size;  // inputs of an example
  Table training;
  std::optional<Table> test;
  std::vector<double> teacher;  // empty if it is not known
  bool has_classes;
  double largest_eigenvalue;  // of the sum of x x^T / size, or a little more
  Attributes fingerprints;

  /// Of the training and the test set.
  [[nodiscard]] std::size_t numbers() const {
    return training.numbers().size() + (test ? test->numbers().size() : 0);
  }
};

/// data, test_data, label_column, standardize or teacher.
Parameter data_key(std::string_view name);
/// The key, for a model in which `data` takes its place.
Parameter unless_data(Parameter key);

/// Null without `data`. The points of a sweep share one. Throws InputError.
std::shared_ptr<const DataSet> data_set_of(const Settings& settings, Labels labels);

/// A matrix, listed or in a file. Throws InputError.
std::shared_ptr<const Table> matrix_of(const Settings& settings, const std::string& key);
void add_fingerprint(Attributes& fingerprints, const std::string& key, const Table& table);

}  // namespace thermolearn
