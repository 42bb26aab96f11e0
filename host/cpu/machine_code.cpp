#include "cpu/machine_code.hpp"

#ifdef __x86_64__
#define XBYAK_NO_OP_NAMES
#include <xbyak/xbyak.h>

#include <algorithm>
#include <bit>
#include <climits>
#include <deque>
#include <utility>

// The instruction's form for the routine's precision.
#define THERMOLEARN_PACKED(name, ...) (single_ ? name##ps(__VA_ARGS__) : name##pd(__VA_ARGS__))

namespace thermolearn::cpu {
namespace {

using Kind = MachineStep::Kind;
using Uses = std::vector<std::deque<int>>;

Uses uses_in(const Routine& routine) {
  Uses uses(routine.size());
  for (int step = 0; step < std::ssize(routine); ++step) {
    for (const int operand : routine[step].operands) uses[operand].push_back(step);
  }
  return uses;
}

int most_alive(const Routine& routine, const Uses& uses) {
  int most = 0;
  std::vector<int> last_uses;
  for (int step = 0; step < std::ssize(routine); ++step) {
    std::erase_if(last_uses, [step](int use) { return use <= step; });
    if (!routine[step].uniform() && !uses[step].empty()) last_uses.push_back(uses[step].back());
    most = std::max(most, static_cast<int>(last_uses.size()));
  }
  return most;
}

/// Takes several of the tile's registers through each step together, which hides its latency. A slot is one
/// register for each of these copies. When slots run out, the value needed last waits on the stack.
class Assembler : public Xbyak::CodeGenerator {
 public:
  Assembler(const Routine& routine, const TileRoutines& tile, int real_bytes)
      : CodeGenerator(kBytesPerStep * (routine.size() + 4), Xbyak::DontSetProtectRWE),
        routine_(routine),
        uses_(uses_in(routine)),
        single_(real_bytes == sizeof(float)),
        real_bytes_(real_bytes),
        register_bytes_(tile.register_bytes),
        stacked_at_(routine.size(), kNowhere) {
    const int registers = (wide() ? 32 : 16) - kSpareRegisters;
    const int alive = most_alive(routine, uses_);
    copies_ = wide() ? (alive <= registers / 4 ? 4 : 2) : (alive <= registers / 2 ? 2 : 1);
    slots_.assign(registers / copies_, kNowhere);
    constants_.resize(routine.size());

    Xbyak::Label body;
    Xbyak::Label entry;
    jmp(entry, T_NEAR);
    L(body);
    for (int step = 0; step < std::ssize(routine); ++step) emit(step);
    for (const auto area : {Location::after, Location::scratch, Location::noise, Location::before})
      add(start_of(area), copies_ * register_bytes_);
    dec(eax);
    jnz(body, T_NEAR);
    vzeroupper();
    leave();
    ret();

    // Last, because only now is the stack's size known.
    L(entry);
    push(rbp);
    mov(rbp, rsp);
    sub(rsp, stacked_bytes_);
    and_(rsp, -register_bytes_);
    for (int area = Location::after; area <= Location::before; ++area)
      mov(start_of(area), ptr[rdi + offsetof(TileCall, result) + area * sizeof(void*)]);
    mov(r10, reinterpret_cast<std::uint64_t>(constants_.data()));
    mov(eax, tile.lanes * real_bytes / (copies_ * register_bytes_));
    jmp(body, T_NEAR);
  }

 private:
  static constexpr int kNowhere = -1;
  /// One for each operand that is uniform, and the last also for a mask.
  static constexpr int kSpareRegisters = 4;
  static constexpr std::size_t kBytesPerStep = 640;

  [[nodiscard]] bool wide() const { return register_bytes_ == 64; }
  [[nodiscard]] Xbyak::Xmm vector(int index) const {
    return wide() ? Xbyak::Xmm(Xbyak::Zmm(index)) : Xbyak::Xmm(Xbyak::Ymm(index));
  }
  [[nodiscard]] Xbyak::Xmm in_slot(int slot, int copy) const {
    return vector(kSpareRegisters + slot * copies_ + copy);
  }
  [[nodiscard]] Xbyak::Reg64 start_of(int area) const { return std::array{rsi, rdx, rcx, r8, r9}[area]; }
  [[nodiscard]] Xbyak::Address at(Location location, int copy = 0) const {
    return ptr[start_of(location.area) + std::size_t{1} * location.offset * real_bytes_ +
               std::size_t{1} * copy * register_bytes_];
  }
  [[nodiscard]] Xbyak::Address on_stack(int value, int copy) const {
    return ptr[rsp + static_cast<std::size_t>(stacked_at_[value] + copy * register_bytes_)];
  }
  [[nodiscard]] int slot_of(int value) const {
    const auto found = std::ranges::find(slots_, value);
    return found == slots_.end() ? kNowhere : static_cast<int>(found - slots_.begin());
  }

  int take_slot(int value, const std::vector<int>& keep) {
    const auto next_use = [&](int held) {
      return held == kNowhere ? INT_MAX : std::ranges::count(keep, held) > 0 ? -1 : uses_[held].front();
    };
    const auto slot = static_cast<int>(std::ranges::max_element(slots_, {}, next_use) - slots_.begin());
    const int held = std::exchange(slots_[slot], value);
    if (held == kNowhere || routine_[held].kind == Kind::load || stacked_at_[held] != kNowhere) return slot;
    stacked_at_[held] = std::exchange(stacked_bytes_, stacked_bytes_ + copies_ * register_bytes_);
    for (int copy = 0; copy < copies_; ++copy) vmovups(on_stack(held, copy), in_slot(slot, copy));
    return slot;
  }

  void broadcast(const Xbyak::Xmm& target, int value) {
    const MachineStep& step = routine_[value];
    constants_[value] = single_ ? std::bit_cast<std::uint32_t>(static_cast<float>(step.constant))
                                : std::bit_cast<std::uint64_t>(step.constant);
    const Xbyak::Address source =
        step.kind == Kind::shared ? at(step.location) : ptr[r10 + value * sizeof(std::uint64_t)];
    single_ ? vpbroadcastd(target, source) : vpbroadcastq(target, source);
  }

  int fetch(int value, const std::vector<int>& keep) {
    if (slot_of(value) != kNowhere) return slot_of(value);
    const int slot = take_slot(value, keep);
    const MachineStep& step = routine_[value];
    for (int copy = 0; copy < copies_; ++copy)
      vmovups(in_slot(slot, copy), step.kind == Kind::load ? at(step.location, copy) : on_stack(value, copy));
    return slot;
  }

  void emit(int index) {
    const MachineStep& step = routine_[index];
    if (step.kind < Kind::store) return;  // fetched when it is used
    std::array<int, 4> slots{kNowhere, kNowhere, kNowhere, kNowhere};
    std::array<int, 4> spares{};
    for (int i = 0, spare = 0; i < std::ssize(step.operands); ++i) {
      if (routine_[step.operands[i]].uniform()) {
        broadcast(vector(spares[i] = spare++), step.operands[i]);
      } else {
        slots[i] = fetch(step.operands[i], step.operands);
      }
    }
    int target = kNowhere;
    for (int i = 0; i < std::ssize(step.operands); ++i) {
      uses_[step.operands[i]].pop_front();
      if (slots[i] != kNowhere && uses_[step.operands[i]].empty()) slots_[target = slots[i]] = kNowhere;
    }
    if (step.kind != Kind::store) {
      if (target == kNowhere) target = take_slot(index, step.operands);
      slots_[target] = index;
    }
    for (int copy = 0; copy < copies_; ++copy) {
      const auto operand = [&](int i) {
        return slots[i] == kNowhere ? vector(spares[i]) : in_slot(slots[i], copy);
      };
      if (step.kind == Kind::store) {
        vmovups(at(step.location, copy), operand(0));
      } else {
        compute(step.kind, in_slot(target, copy), operand(0), operand(1), operand(2), operand(3));
      }
    }
  }

  using Register = const Xbyak::Xmm&;

  void compute(Kind kind, Register result, Register a, Register b, Register c, Register d) {
    constexpr int kDownQuietly = 9;
    switch (kind) {
      case Kind::sqrt: return THERMOLEARN_PACKED(vsqrt, result, a);
      case Kind::floor:
        return wide() ? THERMOLEARN_PACKED(vrndscale, result, a, kDownQuietly)
                      : THERMOLEARN_PACKED(vround, result, a, kDownQuietly);
      case Kind::lowest_bit_as_sign: return vpslld(result, a, 31);
      case Kind::add: return THERMOLEARN_PACKED(vadd, result, a, b);
      case Kind::subtract: return THERMOLEARN_PACKED(vsub, result, a, b);
      case Kind::multiply: return THERMOLEARN_PACKED(vmul, result, a, b);
      case Kind::divide: return THERMOLEARN_PACKED(vdiv, result, a, b);
      case Kind::min: return THERMOLEARN_PACKED(vmin, result, a, b);
      case Kind::max: return THERMOLEARN_PACKED(vmax, result, a, b);
      case Kind::bitwise_xor: return THERMOLEARN_PACKED(vxor, result, a, b);
      case Kind::select_less: return select_less(result, a, b, c, d);
      default: return fused(kind, result, a, b, c);
    }
  }

  void select_less(Register result, Register a, Register b, Register c, Register d) {
    if (wide()) {
      THERMOLEARN_PACKED(vcmplt, k1, a, b);
      return THERMOLEARN_PACKED(vblendm, result | k1, d, c);
    }
    const Xbyak::Xmm mask = vector(kSpareRegisters - 1);
    THERMOLEARN_PACKED(vcmplt, mask, a, b);
    THERMOLEARN_PACKED(vblendv, result, d, c, mask);
  }

  /// These instructions overwrite one of their operands.
  void fused(Kind kind, Register result, Register a, Register b, Register c) {
    if (result == a || result == b) {
      const Xbyak::Xmm& other = result == a ? b : a;
      if (kind == Kind::multiply_add) return THERMOLEARN_PACKED(vfmadd213, result, other, c);
      if (kind == Kind::multiply_subtract) return THERMOLEARN_PACKED(vfmsub213, result, other, c);
      return THERMOLEARN_PACKED(vfnmadd213, result, other, c);
    }
    if (result != c) vmovaps(result, c);
    if (kind == Kind::multiply_add) return THERMOLEARN_PACKED(vfmadd231, result, a, b);
    if (kind == Kind::multiply_subtract) return THERMOLEARN_PACKED(vfmsub231, result, a, b);
    THERMOLEARN_PACKED(vfnmadd231, result, a, b);
  }

  Routine routine_;
  Uses uses_;  // those still to come
  bool single_;
  int real_bytes_;
  int register_bytes_;
  int copies_ = 1;
  std::vector<int> slots_;  // the value in each
  std::vector<int> stacked_at_;
  int stacked_bytes_ = 0;
  std::vector<std::uint64_t> constants_;
};

}  // namespace

MachineCode assembled(const Routine& routine, const TileRoutines& tile, int real_bytes) {
  if (tile.register_bytes < 32) return {};
  const auto assembler = std::make_shared<Assembler>(routine, tile, real_bytes);
  if (!assembler->setProtectModeRE(false)) return {};
  return {assembler->getCode<decltype(TileCall::run)>(), assembler};
}

}  // namespace thermolearn::cpu
#else
thermolearn::cpu::MachineCode thermolearn::cpu::assembled(const Routine& /*routine*/,
                                                          const TileRoutines& /*tile*/, int /*real_bytes*/) {
  return {};
}
#endif
