#include "simulator/plugin/costs.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Operator.h>
#include <llvm/Support/Regex.h>

#include <algorithm>

namespace tunefarm::sim {
namespace {

// Returns the cost of `length` dependent instructions for each element of the type.
Site sequence(Pipe pipe, const llvm::Type& type, unsigned length = 1) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(&type);
  return {pipe, static_cast<uint16_t>(length * (vector != nullptr ? vector->getNumElements() : 1)),
          static_cast<uint16_t>(length)};
}

Pipe pipe_for(const llvm::Type& type) {
  if (!type.isFPOrFPVectorTy()) return Pipe::kInteger;
  return type.getScalarType()->isDoubleTy() ? Pipe::kDouble : Pipe::kFloat;
}

// Returns the cost of a special function. The special function units handle only float32, so float64 takes a
// longer sequence on the double pipe.
Site special(const llvm::Type& type, unsigned length) {
  constexpr unsigned kStepsInDouble = 10;
  return pipe_for(type) == Pipe::kDouble ? sequence(Pipe::kDouble, type, kStepsInDouble * length)
                                         : sequence(Pipe::kSpecial, type, length);
}

// Returns the cost of a built-in function, from the first rule that matches its name.
Site cost_of_call(const llvm::CallInst& call) {
  struct Rule {
    llvm::Regex names;
    Pipe pipe;  // kFloat stands for the pipe of the first argument's type
    unsigned length;
  };
  static const std::array<Rule, 9> rules{
      {{llvm::Regex("^(barrier|work_group_barrier|wait_group_events)$"), Pipe::kBarrier, 1},
       {llvm::Regex("^(v(load|store)|atom|llvm\\.mem)"), Pipe::kMemory, 1},
       {llvm::Regex("^(get_(local|group|num|work|global_(size|offset))|fabs|prefetch|shuffle)"), Pipe::kNone,
        0},
       {llvm::Regex("^((native|half)_.*|rsqrt)$"), Pipe::kSpecial, 1},
       {llvm::Regex("^(sqrt|exp(2|10)?|log(2|10)?|fast_.*)$"), Pipe::kSpecial, 2},
       {llvm::Regex("^(a?(sin|cos|tan).*|erfc?|expm1|log1p|cbrt|hypot|length|distance|normalize)$"),
        Pipe::kFloat, 20},
       {llvm::Regex("^(pow.?|rootn|.gamma.*|fmod|rem(ainder|quo))$"), Pipe::kFloat, 40},
       {llvm::Regex("^(clamp|mix|cross|step|smoothstep)$"), Pipe::kFloat, 2},
       {llvm::Regex(".*"), Pipe::kFloat, 1}}};

  const std::optional<llvm::StringRef> name = builtin_called_by(call);
  const auto matches = [&](const Rule& each) { return each.names.match(*name); };
  const Rule& rule = name ? *std::ranges::find_if(rules, matches) : rules.back();
  const llvm::Type& type = *(call.arg_empty() ? call.getType() : call.getArgOperand(0)->getType());
  if (rule.pipe == Pipe::kSpecial) return special(type, rule.length);
  if (rule.pipe == Pipe::kFloat) return sequence(pipe_for(type), type, rule.length);
  return {rule.pipe, static_cast<uint16_t>(rule.length), static_cast<uint16_t>(rule.length)};
}

// Returns true for a remainder whose quotient is also computed, which makes the remainder cheap.
bool has_quotient_at_hand(const llvm::Instruction& remainder) {
  const auto is_quotient = [](const llvm::User* user) {
    return llvm::isa<llvm::SDivOperator>(user) || llvm::isa<llvm::UDivOperator>(user);
  };
  return !is_quotient(&remainder) &&
         llvm::any_of(remainder.getOperand(1)->users(), [&](const llvm::User* user) {
           return is_quotient(user) && user->getOperand(0) == remainder.getOperand(0);
         });
}

Site cost_of_division(const llvm::Instruction& division) {
  const auto* constant = llvm::dyn_cast<llvm::Constant>(division.getOperand(1));
  const llvm::Type& type = *division.getType();
  if (constant == nullptr) return sequence(Pipe::kInteger, type, has_quotient_at_hand(division) ? 2 : 16);
  const auto* number = llvm::dyn_cast<llvm::ConstantInt>(constant);
  return sequence(Pipe::kInteger, type, number != nullptr && number->getValue().isPowerOf2() ? 1 : 4);
}

// Returns true if the value, ignoring casts, is a sum or a difference with a constant operand.
bool adds_a_constant(const llvm::Value* value) {
  if (const auto* cast = llvm::dyn_cast<llvm::CastInst>(value)) return adds_a_constant(cast->getOperand(0));
  const auto* sum = llvm::dyn_cast<llvm::BinaryOperator>(value);
  return sum != nullptr &&
         (sum->getOpcode() == llvm::Instruction::Add || sum->getOpcode() == llvm::Instruction::Sub) &&
         (llvm::isa<llvm::Constant>(sum->getOperand(0)) || llvm::isa<llvm::Constant>(sum->getOperand(1)));
}

bool only_makes_addresses(const llvm::Value& value) {
  return std::all_of(value.user_begin(), value.user_end(), [](const llvm::User* user) {
    return llvm::isa<llvm::GetElementPtrInst>(user) ||
           (llvm::isa<llvm::CastInst>(user) && only_makes_addresses(*user));
  });
}

// Returns one instruction for each index, except constants and sums with a constant. A constant offset is
// folded into the load or store.
Site cost_of_address(const llvm::GetElementPtrInst& address) {
  const auto length = std::count_if(address.idx_begin(), address.idx_end(), [](const llvm::Use& index) {
    return !llvm::isa<llvm::Constant>(index) && !adds_a_constant(index);
  });
  return length == 0 ? Site() : sequence(Pipe::kInteger, *address.getType(), static_cast<unsigned>(length));
}

}  // namespace

std::optional<llvm::StringRef> builtin_called_by(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  if (call == nullptr || call->getCalledFunction() == nullptr) return std::nullopt;
  llvm::StringRef name = call->getCalledFunction()->getName();
  size_t length = 0;
  return name.consume_front("_Z") && !name.consumeInteger(10, length) ? name.take_front(length) : name;
}

bool calls_name_ending_in(const llvm::Instruction& instruction, llvm::StringRef ending) {
  const std::optional<llvm::StringRef> name = builtin_called_by(instruction);
  return name && name->endswith(ending);
}

bool is_atomic(const llvm::Instruction& instruction) {
  const std::optional<llvm::StringRef> name = builtin_called_by(instruction);
  return name && name->startswith("atom");
}

Site cost_of(const llvm::Instruction& instruction) {
  using Op = llvm::Instruction;
  const llvm::Type& type = *instruction.getType();
  switch (instruction.getOpcode()) {
    case Op::PHI:
    case Op::Alloca:
    case Op::BitCast:
    case Op::SExt:
    case Op::ZExt:
    case Op::Trunc:
    case Op::PtrToInt:
    case Op::IntToPtr:
    case Op::Freeze:
    case Op::FNeg:
    case Op::ExtractElement:
    case Op::InsertElement:
    case Op::ShuffleVector:
    case Op::ExtractValue:
    case Op::InsertValue:
      return {};
    case Op::Br:
    case Op::Switch:
    case Op::Ret:
      return instruction.getNumSuccessors() == 1 ? Site() : Site{Pipe::kBranch, 1, 1};
    case Op::Load:
    case Op::Store:
      return {Pipe::kMemory, 1, 1};
    case Op::Call:
      return cost_of_call(llvm::cast<llvm::CallInst>(instruction));
    case Op::GetElementPtr:
      return cost_of_address(llvm::cast<llvm::GetElementPtrInst>(instruction));
    case Op::SDiv:
    case Op::UDiv:
    case Op::SRem:
    case Op::URem:
      return cost_of_division(instruction);
    case Op::FDiv:
    case Op::FRem:
      return special(type, 2);
    case Op::FCmp:
    case Op::FPTrunc:
      return sequence(pipe_for(*instruction.getOperand(0)->getType()), type);
    case Op::Select:
      return sequence(Pipe::kInteger, type);
    default:
      if (adds_a_constant(&instruction) && only_makes_addresses(instruction)) return {};
      return sequence(pipe_for(type), type);
  }
}

}  // namespace tunefarm::sim
