// Generated machine code against the interpreter, bit for bit.
#include <gtest/gtest.h>

#include <cstring>
#include <random>

#include "backend/backend.hpp"
#include "cpu/tile_machine.hpp"

#ifdef __x86_64__
namespace thermolearn::cpu {
namespace {

constexpr int kRows = 16;

/// A step of `states` numbers whose operations pick their operands from all before them, so that registers
/// run out.
Tape random_step(std::mt19937& random, int states, int operations, std::vector<double>& numbers) {
  std::vector<Expr> pool{Expr::input(Source::normal), Expr::parameter("a", 0.7), Expr::parameter("b", -1.3)};
  for (int i = 0; i < states; ++i) pool.push_back(Expr::input(Source::moving, i));
  const auto any = [&] { return pool[random() % pool.size()]; };
  for (int i = 0; i < operations; ++i) {
    constexpr int kFirst = static_cast<int>(Op::negate);
    auto op = static_cast<Op>(kFirst + random() % (static_cast<int>(Op::count) - kFirst));
    if (!can_be_lowered(op, true) && random() % 8 > 0) op = random() % 2 == 0 ? Op::subtract : Op::multiply;
    const Expr a = op == Op::sqrt ? abs(any()) : any();
    const Expr b = any();
    const Expr c = any();
    pool.push_back(Expr::make(op, a, b, c, any()));
  }
  std::vector<Expr> outputs(states);
  for (int i = 0; i < std::ssize(pool); ++i)
    outputs[i % states] += operations > 4 ? clamp(pool[i], Expr(-0.3), Expr(0.4)) : pool[i];
  return tape_of(outputs, numbers);
}

template <class Real>
std::vector<Real> outcome(const TileRoutines& routines, const Tape& tape, int states, unsigned seed) {
  std::vector<Input> feeds(states);
  for (int i = 0; i < states; ++i) feeds[i] = {Source::moving, i};
  TileMachine<Real> machine(routines, tape, kRows, feeds);
  std::mt19937 random(seed);
  const auto fill = [&](Real* first, std::size_t count) {
    std::generate_n(first, count, [&] { return std::normal_distribution<Real>()(random); });
  };
  if (machine.normals() > 0) fill(machine.noise(Source::normal, 0), kRows * routines.lanes);
  fill(machine.shared(0), kRows * machine.shared_results().size());
  for (int i = 0; i < states; ++i) fill(machine.output(i, 3), routines.lanes);
  machine.run(3, kRows - 2);
  std::vector<Real> all;
  for (int i = 0; i < states; ++i)
    std::copy_n(machine.output(i, kRows - 2), routines.lanes, std::back_inserter(all));
  for (Real& number : all) number = std::isnan(number) ? 99 : number;  // a NaN's sign may differ
  return all;
}

template <class Real>
void expect_same_bits(TileRoutines routines) {
  TileRoutines interpreted = routines;
  interpreted.register_bytes = 0;
  std::mt19937 random(1);
  for (unsigned trial = 0; trial < 300; ++trial) {
    const auto states = static_cast<int>(1 + random() % (trial % 2 == 0 ? 2 : 20));
    std::vector<double> numbers;
    const Tape tape =
        random_step(random, states, static_cast<int>(random() % (trial % 2 == 0 ? 5 : 200)), numbers);
    ASSERT_EQ(outcome<Real>(routines, tape, states, trial), outcome<Real>(interpreted, tape, states, trial))
        << trial;
  }
  ASSERT_NE(assembled({}, routines, sizeof(Real)).run, nullptr);
}

TEST(MachineCode, GivesTheInterpretersBitsForRandomSteps) {
  for (const Target target : usable_simd_targets()) {
    if (target == Target::baseline) continue;
    const auto routines =
        target == Target::avx512 ? tile_routines<Target::avx512> : tile_routines<Target::avx2>;
    expect_same_bits<float>(routines(Precision::float32));
    expect_same_bits<double>(routines(Precision::float64));
  }
}

}  // namespace
}  // namespace thermolearn::cpu
#endif
