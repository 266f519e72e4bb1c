// ld and st, the matrices that a warp loads or stores, and cp.async.
#include <algorithm>

#include "tests/cuda/ptx/access.h"

namespace standin::ptx {
namespace {

constexpr unsigned kBanks = 32;
constexpr unsigned kBankBytes = 4;

struct Access {
  Space space;
  Type type;
  unsigned count;

  char* at(const Frame& frame, const Address& address, bool writes) const {
    const unsigned bytes = type.bytes * count;
    if (space == Space::kGeneric || space == Space::kGlobal) return global_at(frame.read(address), bytes);
    return (writes ? shared_to_write : shared_at)(shared_address(frame, address, space), bytes);
  }
};

Access take_access(Syntax& syntax) {
  syntax.ignore_order_and_scope();
  syntax.ignore(
      {"nc", "ca", "cg", "cs", "cv", "wb", "wt", "L1::no_allocate", "L2::64B", "L2::128B", "L2::256B"});
  return {take_space(syntax), syntax.need_type(), syntax.take("v4") ? 4U : syntax.take("v2") ? 2U : 1U};
}

Action ld(Syntax& syntax) {
  const Access access = take_access(syntax);
  const Terms to = syntax.vector(access.count);
  return [=, address = syntax.address()](Frame& frame) {
    const char* from = access.at(frame, address, false);
    for (const Term& term : to) {
      uint64_t bits = 0;
      std::memcpy(&bits, from, access.type.bytes);
      from += access.type.bytes;
      frame.write(term,
                  access.type.kind == 's' ? static_cast<uint64_t>(with_sign(bits, access.type.bytes)) : bits);
    }
  };
}

Action st(Syntax& syntax) {
  const Access access = take_access(syntax);
  const Address address = syntax.address();
  return [=, from = syntax.vector(access.count)](Frame& frame) {
    char* to = access.at(frame, address, true);
    for (const Term& term : from) {
      const uint64_t bits = frame.read(term);
      std::memcpy(to, &bits, access.type.bytes);
      to += access.type.bytes;
    }
  };
}

// Adds a lane's bytes to a pass through the banks.
void count_passes(BankLoads& loads, uint32_t address, BankPasses& passes) {
  passes.least += loads.most == 0;
  // The accesses of a pass are aligned and of one size, so their first banks tell all.
  if (++loads.words[address / kBankBytes % kBanks] <= loads.most) return;
  ++loads.most;
  ++passes.made;
}

// Matrices of 8 x 8 halves. Lane 8 i + j has the address of row j of matrix i.
struct Matrices {
  Space space;
  unsigned count;
  bool are_transposed;
  Terms registers;
  Address address;

  using Rows = std::array<char*, 8>;

  Rows rows(Frames lanes, unsigned matrix, char* (*find_row)(uint32_t, unsigned), BankPasses& passes) const {
    Rows found{};
    BankLoads loads;
    for (unsigned row = 0; row < found.size(); ++row) {
      const uint32_t at = shared_address(*lanes[8 * matrix + row], address, space);
      char* const bytes = find_row(at, kChunkBytes);
      if (std::find(found.begin(), found.end(), bytes) == found.end()) count_passes(loads, at, passes);
      found[row] = bytes;
    }
    return found;
  }

  // Four lanes share a row, or a column if it is transposed. Each has two neighbours in one register.
  char* element(const Rows& of, unsigned lane, unsigned half) const {
    const unsigned line = lane / 4;
    const unsigned along = lane % 4 * 2 + half;
    return are_transposed ? of[along] + 2 * line : of[line] + 2 * along;
  }
};

Matrices take_matrices(Syntax& syntax) {
  syntax.need({"sync", "aligned", "m8n8", "b16"});
  const auto count = static_cast<unsigned>(syntax.need_any({"x1", "x2", "x4"})[1] - '0');
  return {take_space(syntax), count, syntax.take("trans")};
}

void load_matrix(const Matrices& matrices, const Matrices::Rows& rows, const Term& to, Frames lanes) {
  for (unsigned lane = 0; lane < kLanes; ++lane) {
    std::array<uint16_t, 2> halves{};
    for (const unsigned half : {0U, 1U}) std::memcpy(&halves[half], matrices.element(rows, lane, half), 2);
    lanes[lane]->write(to, std::bit_cast<uint32_t>(halves));
  }
}

Action ldmatrix(Syntax& syntax) {
  Matrices matrices = take_matrices(syntax);
  matrices.registers = syntax.vector(matrices.count);
  matrices.address = syntax.address();
  return [=](Frame& frame) {
    together(frame, kLanes, [&](Frames lanes) {
      std::array<Matrices::Rows, 4> rows{};
      for (unsigned matrix = 0; matrix < matrices.count; ++matrix)
        rows[matrix] = matrices.rows(lanes, matrix, shared_at, running.outcome.ldmatrix);
      for (unsigned matrix = 0; matrix < matrices.count; ++matrix)
        load_matrix(matrices, rows[matrix], matrices.registers[matrix], lanes);
    });
  };
}

void store_matrix(const Matrices& matrices, unsigned matrix, Frames lanes) {
  const Matrices::Rows rows = matrices.rows(lanes, matrix, shared_to_write, running.outcome.stmatrix);
  for (unsigned lane = 0; lane < kLanes; ++lane) {
    const auto halves = std::bit_cast<std::array<uint16_t, 2>>(lanes[lane]->word(matrices.registers[matrix]));
    for (const unsigned half : {0U, 1U}) std::memcpy(matrices.element(rows, lane, half), &halves[half], 2);
  }
}

Action stmatrix(Syntax& syntax) {
  Matrices matrices = take_matrices(syntax);
  matrices.address = syntax.address();
  matrices.registers = syntax.vector(matrices.count);
  return [=](Frame& frame) {
    together(frame, kLanes, [&](Frames lanes) {
      for (unsigned matrix = 0; matrix < matrices.count; ++matrix) store_matrix(matrices, matrix, lanes);
    });
  };
}

// Lanes come to cp.async one by one. Copies count as one instruction if they have the same place in their
// groups.
void count_passes(const Groups<SmallCopy>& earlier, const SmallCopy& copy) {
  const unsigned lanes_per_pass = kBanks * kBankBytes / copy.bytes;
  const unsigned first_thread = running.thread->number / lanes_per_pass * lanes_per_pass;
  const uint64_t pass =
      earlier.committed() << 32 | earlier.uncommitted() << 16 | copy.bytes << 10 | first_thread;
  count_passes(pending_of_block().copy_passes[pass], copy.to, running.outcome.cp_async);
}

// The fourth operand is the number of bytes to read, or a predicate that asks for none. Zeros fill the rest.
Action cp_async(Syntax& syntax) {
  syntax.need_any({"ca", "cg"});
  syntax.need_any({"shared", "shared::cta"});
  syntax.need({"global"});
  syntax.ignore({"L2::64B", "L2::128B", "L2::256B"});
  const Address to = syntax.address();
  const Address from = syntax.address();
  const Term size = syntax.scalar();
  const Term part = syntax.has_operand() ? syntax.scalar() : size;
  return [=](Frame& frame) {
    SmallCopy copy{shared_address(frame, to, Space::kBlock), frame.word(size)};
    const uint32_t wanted = part.bytes > 1 ? frame.word(part) : frame.read(part) ? 0 : copy.bytes;
    demand(wanted <= copy.bytes, CUDA_ERROR_ILLEGAL_INSTRUCTION, "it reads ", wanted, " bytes of ",
           copy.bytes);
    std::copy_n(global_at(frame.read(from), copy.bytes), wanted, copy.content.begin());
    std::memset(shared_at(copy.to, copy.bytes), kSharedPoison, copy.bytes);
    count_passes(pending_of_thread().copies, copy);
    pending_of_thread().copies.add(copy);
  };
}

void land_copies(size_t groups_left) {
  Groups<SmallCopy>& copies = pending_of_thread().copies;
  for (const SmallCopy& copy : copies.before_last(groups_left)) {
    check_is_poisoned(copy.to, copy.bytes, "a cp.async");
    std::memcpy(shared_to_write(copy.to, copy.bytes), &copy.content, copy.bytes);
  }
  copies.drop_before_last(groups_left);
}

Action cp_async_commit_group(Syntax&) {
  return [](Frame&) { pending_of_thread().copies.commit(); };
}

Action cp_async_wait_group(Syntax& syntax) {
  return [groups_left = syntax.scalar()](Frame& frame) { land_copies(frame.word(groups_left)); };
}

Action cp_async_wait_all(Syntax&) {
  return [](Frame&) {
    pending_of_thread().copies.commit();
    land_copies(0);
  };
}

}  // namespace

Definitions load_instructions() {
  return {{"ld", ld},
          {"st", st},
          {"ldmatrix", ldmatrix},
          {"stmatrix", stmatrix},
          {"cp.async", cp_async},
          {"cp.async.commit_group", cp_async_commit_group},
          {"cp.async.wait_group", cp_async_wait_group},
          {"cp.async.wait_all", cp_async_wait_all}};
}

}  // namespace standin::ptx
