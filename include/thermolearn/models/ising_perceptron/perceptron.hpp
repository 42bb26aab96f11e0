// A perceptron with weights of +-1, packed in bits. The labels and the teacher are absorbed into the inputs,
// so the teacher is all +1, a set bit is a wrong weight, and an example is right if its field is above 0.
#pragma once

#include "thermolearn/physics/large_system.hpp"

namespace thermolearn::ising_perceptron {

/// Examples are padded to a multiple of kCoarseSpread with inputs of 0, and such ones are not counted.
struct Parameters {
  double size;
  double examples;
  double padded_examples;
  double test_examples;
  double padded_test_examples;
  double temperature;
  double has_data;
  double starts_at_teacher;
  double uniform_count;
  double coarse_scale;
  // Tables
  double angles;       // [wrong weights]: the generalization error
  double boltzmann;    // [errors]
  double test_inputs;  // like the inputs
  double inputs;       // [weight][example]; an array unless they are the user's
  // Arrays
  double fields;  // and as many spare ones; the coarse ones likewise
  double test_fields;
  double uniforms;
  double bits;
  double coarse_terms;
  double coarse_fields;
  double known_bounds;
};

template <class Team>
class Perceptron {
 public:
  using Lane = typename Team::Lane;
  using Real = typename Team::Number;
  using Access = LaneAccess<Lane>;

  THERMOLEARN_DEVICE Perceptron(Team& team, const Parameters& given)
      : team_(team),
        given_(given),
        size_(whole(given.size)),
        padded_(whole(given.padded_examples)),
        padding_(static_cast<Real>(given.padded_examples - given.examples)),
        coarse_scale_(static_cast<Real>(given.coarse_scale)),
        inputs_(given.has_data > 0 ? team.table(given, given.inputs) : team.array(given.inputs)),
        fields_(team.array(given.fields)),
        spare_fields_(fields_ + padded_),
        bits_(reinterpret_cast<std::uint32_t*>(team.array(given.bits))),
        coarse_terms_(reinterpret_cast<Coarse*>(team.array(given.coarse_terms))),
        coarse_fields_(reinterpret_cast<Coarse*>(team.array(given.coarse_fields))),
        spare_coarse_fields_(coarse_fields_ + padded_),
        known_bounds_(team.array(given.known_bounds)) {}

  [[nodiscard]] THERMOLEARN_DEVICE Real weight(int i) const {
    return static_cast<Real>(1 - 2 * static_cast<int>(bits_[i >> 5] >> (i & 31) & 1));
  }

  /// `is_wrong(i)` says which weights are -1.
  template <class IsWrong>
  THERMOLEARN_DEVICE void set_weights(IsWrong is_wrong) const {
    team_.once([&]() THERMOLEARN_BODY {
      for (int i = 0; i < size_; ++i)
        bits_[i / 32] = (i % 32 == 0 ? 0 : bits_[i / 32]) | (is_wrong(i) ? 1U << (i % 32) : 0);
    });
  }

  THERMOLEARN_DEVICE void draw_examples() const {
    constexpr int kAtOnce = kSpread * kOctet;
    Real* inputs = team_.array(given_.inputs);
    team_.fill_normals(inputs, (size_ * padded_ + kAtOnce - 1) / kAtOnce * kAtOnce, Purpose::inputs);
    set_weights([](int /*i*/) THERMOLEARN_BODY { return false; });
    recount();
    team_.once([&]() THERMOLEARN_BODY {
      for (int example = 0; example < padded_; ++example)
        fields_[example] = example >= whole(given_.examples) ? 0 : fields_[example] > 0 ? 1 : -1;
    });
    for (int i = 0; i < size_; ++i, inputs += padded_) {
      team_.each(padded_, [&](int at) THERMOLEARN_BODY {
        Access::store(inputs + at, Access::load(inputs + at) * Access::load(fields_ + at));
      });
    }
  }

  /// Works the fields out afresh, which sheds their rounding, and returns the errors.
  THERMOLEARN_DEVICE Real recount() const { return count_errors(inputs_, fields_, padded_) - padding_; }

  [[nodiscard]] THERMOLEARN_DEVICE Real generalization_error(Real wrong) const {
    if (given_.test_examples == 0) return team_.table(given_, given_.angles)[static_cast<int>(wrong)];
    const double errors = count_errors(team_.table(given_, given_.test_inputs),
                                       team_.array(given_.test_fields), whole(given_.padded_test_examples));
    return static_cast<Real>((errors - given_.padded_test_examples) / given_.test_examples + 1);
  }

  /// Leaves the fields that the flip would give in the spare arrays, and returns the errors.
  [[nodiscard]] THERMOLEARN_DEVICE Real try_flip(int i) const {
    return team_.coarsen(spare_coarse_fields_, padded_, coarse_scale_ / 2, flipping(i, spare_fields_)) -
           padding_;
  }

  /// After try_flip. Returns by how much the count of wrong weights grows.
  THERMOLEARN_DEVICE Real flip(int i) {
    exchange(fields_, spare_fields_);
    exchange(coarse_fields_, spare_coarse_fields_);
    team_.negate(coarse_terms_ + i * padded_, padded_);
    return turn(i);
  }

  /// These two are try_flip and flip for a flip that is certain, and keep no coarse copies.
  [[nodiscard]] THERMOLEARN_DEVICE Real move_fields(int i) const {
    const auto update = flipping(i, fields_);
    return team_.template sum<1>(padded_, [=](int at, auto& sums) THERMOLEARN_BODY {
      update(at, sums[0]);
    })[0] - padding_;
  }
  [[nodiscard]] THERMOLEARN_DEVICE Real turn(int i) const {
    const Real before = weight(i);
    team_.once([&]() THERMOLEARN_BODY { bits_[i >> 5] ^= 1U << (i & 31); });
    return before;
  }

  /// After flips, for the next Perceptron to find.
  THERMOLEARN_DEVICE void put_fields_back() const {
    Real* home = team_.array(given_.fields);
    if (fields_ != home)
      team_.each(padded_,
                 [&](int at) THERMOLEARN_BODY { Access::store(home + at, Access::load(fields_ + at)); });
  }

  /// A flip makes an example wrong if the weight's term is at least half the field. Bytes show most of those,
  /// in a quarter of the memory traffic, and that is enough to reject most moves. Returns
  /// body(fewest_errors_after_flip), which must not flip.
  template <class Body>
  [[nodiscard]] THERMOLEARN_DEVICE int screening(const Body body) const {
    const Coarse* terms = coarse_terms_;
    const std::int64_t row = padded_;
    return team_.comparing_with(coarse_fields_, padded_, [=](auto count_above) THERMOLEARN_BODY {
      return body([=](int i) THERMOLEARN_BODY { return count_above(terms + i * row); });
    });
  }

  /// On the errors after a flip, from below. Bounds must be forgotten when the fields change.
  [[nodiscard]] THERMOLEARN_DEVICE int known_bound(int i) const { return static_cast<int>(known_bounds_[i]); }
  THERMOLEARN_DEVICE void remember_bound(int i, int errors) const {
    team_.once([&]() THERMOLEARN_BODY { known_bounds_[i] = static_cast<Real>(errors); });
  }
  THERMOLEARN_DEVICE void forget_bounds() const {
    team_.each(size_,
               [bounds = known_bounds_](int at) THERMOLEARN_BODY { Access::store(bounds + at, Lane(0)); });
  }

  THERMOLEARN_DEVICE void coarsen_terms() const {
    for (int i = 0; i < size_; ++i) {
      team_.spend(padded_);
      coarsen(inputs_ + i * padded_, weight(i) * coarse_scale_, coarse_terms_ + i * padded_);
    }
  }

  THERMOLEARN_DEVICE void coarsen_fields() const { coarsen(fields_, coarse_scale_ / 2, coarse_fields_); }

 private:
  template <class T>
  THERMOLEARN_DEVICE static void exchange(T*& a, T*& b) {
    T* const first = a;
    a = b;
    b = first;
  }

  /// A body that stores and returns the fields after a flip, and counts their errors.
  [[nodiscard]] THERMOLEARN_DEVICE auto flipping(int i, Real* flipped) const {
    const Real* inputs = inputs_ + i * padded_;
    const Real* fields = fields_;
    const Lane change(-2 * weight(i));
    return [=](std::int64_t at, Lane& errors) THERMOLEARN_BODY {
      const Lane field = fma(change, Access::load(inputs + at), Access::load(fields + at));
      Access::store(flipped + at, field);
      errors = select(field > Lane(0), errors, errors + Lane(1));
      return field;
    };
  }

  THERMOLEARN_DEVICE void coarsen(const Real* numbers, Real scale, Coarse* coarse) const {
    team_.coarsen(coarse, padded_, scale, [=](std::int64_t at, Lane& /*sum*/) THERMOLEARN_BODY {
      return Access::load(numbers + at);
    });
  }

  THERMOLEARN_DEVICE void add(const Real* inputs, Real factor, Real* fields, int padded) const {
    team_.each(padded, [=](int at) THERMOLEARN_BODY {
      Access::store(fields + at, fma(Lane(factor), Access::load(inputs + at), Access::load(fields + at)));
    });
  }

  THERMOLEARN_DEVICE Real count_errors(const Real* inputs, Real* fields, int padded) const {
    team_.each(padded, [=](int at) THERMOLEARN_BODY { Access::store(fields + at, Lane(0)); });
    for (int i = 0; i < size_; ++i) {
      team_.spend(padded);
      add(inputs + i * padded, weight(i), fields, padded);
    }
    return team_.template sum<1>(padded, [=](int at, auto& sums) THERMOLEARN_BODY {
      sums[0] = select(Access::load(fields + at) > Lane(0), sums[0], sums[0] + Lane(1));
    })[0];
  }

  Team& team_;
  const Parameters& given_;
  int size_;
  int padded_;
  Real padding_;
  Real coarse_scale_;
  const Real* inputs_;
  Real* fields_;
  Real* spare_fields_;
  std::uint32_t* bits_;
  Coarse* coarse_terms_;  // each input times its weight
  Coarse* coarse_fields_;
  Coarse* spare_coarse_fields_;
  Real* known_bounds_;
};

}  // namespace thermolearn::ising_perceptron
