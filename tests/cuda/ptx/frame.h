#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <functional>
#include <vector>

namespace standin::ptx {

constexpr unsigned kMaxLocals = 32;

// A register or a number, as an instruction names it.
struct Term {
  enum Kind : uint8_t { kNumber, kInput, kOutput, kLocal, kSpecial, kSink };
  Kind kind = kNumber;
  uint8_t bytes = 8;
  uint64_t value = 0;  // the number, or the place among the registers of its kind
};
using Terms = std::vector<Term>;

// [base + offset], or [base, {coordinates}].
struct Address {
  Term base, offset;
  Terms coordinates;
};

inline uint64_t low_bytes(uint64_t bits, unsigned bytes) { return bits & ~uint64_t{0} >> (64 - 8 * bytes); }
inline int64_t with_sign(uint64_t bits, unsigned bytes) {
  return static_cast<int64_t>(bits << (64 - 8 * bytes)) >> (64 - 8 * bytes);
}

uint64_t read_special(uint64_t place);

// The registers of one thread in one asm statement.
class Frame {
 public:
  explicit Frame(const unsigned long long* operands) : operands_(operands) {}

  uint64_t read(const Term& term) const {
    if (term.kind == Term::kInput) return low_bytes(operands_[term.value], term.bytes);
    if (term.kind == Term::kOutput) {
      return term.bytes == 4   ? load<uint32_t>(term)
             : term.bytes == 8 ? load<uint64_t>(term)
                               : load<uint16_t>(term);
    }
    if (term.kind == Term::kLocal) return locals_[term.value];
    return term.kind == Term::kSpecial ? read_special(term.value) : term.value;
  }
  uint32_t word(const Term& term) const { return static_cast<uint32_t>(read(term)); }
  float real(const Term& term) const { return std::bit_cast<float>(word(term)); }
  uint64_t read(const Address& address) const { return read(address.base) + read(address.offset); }
  uint32_t word(const Address& address) const { return static_cast<uint32_t>(read(address)); }

  void write(const Term& term, uint64_t bits) {
    if (term.kind == Term::kLocal) locals_[term.value] = low_bytes(bits, term.bytes);
    if (term.kind != Term::kOutput) return;
    if (term.bytes == 4) {
      std::memcpy(variable(term), &bits, 4);
    } else {
      std::memcpy(variable(term), &bits, term.bytes);
    }
  }

  // The kernel's variable behind an output.
  void* variable(const Term& output) const { return std::bit_cast<void*>(operands_[output.value]); }

 private:
  template <class Bits>
  uint64_t load(const Term& output) const {
    Bits bits;
    std::memcpy(&bits, variable(output), sizeof bits);
    return bits;
  }

  const unsigned long long* operands_;
  std::array<uint64_t, kMaxLocals> locals_;
};

// What an instruction does for the running thread.
using Action = std::function<void(Frame&)>;

}  // namespace standin::ptx
