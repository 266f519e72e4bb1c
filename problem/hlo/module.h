#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "problem/hlo/shape.h"

// A parser of XLA's HLO text. It records the position of everything that is rewritten when layouts change.
namespace tunefarm::hlo {

constexpr size_t kMaxInstructions = 100'000;

struct Instruction {
  struct Operand {
    size_t instruction;  // an index in the same computation
    Span text;           // includes its shape, if that is written
  };

  std::string name;
  int line = 0;
  Shape shape;
  std::string opcode;
  std::vector<Operand> operands;
  std::optional<int64_t> number;  // a parameter's number, or the value of an integer scalar constant
  std::map<std::string, std::string> attributes;
  Span text;  // the whole instruction, including any ROOT
  Span name_text;
  Span opcode_text;
};

struct Computation {
  std::string name;
  std::vector<Instruction> instructions;  // each after its operands
  std::vector<size_t> parameters;         // indices of instructions, by parameter number
  size_t root = 0;
  std::vector<Shape> signature;  // where one is written: the parameters' shapes, then the result's
};

struct Module {
  // A part of the result that shares its memory with a part of a parameter.
  struct Alias {
    std::vector<size_t> result_path;
    size_t parameter;
    std::vector<size_t> parameter_path;
  };

  std::string file;
  std::string text;
  int header_line = 1;
  bool is_compiled = false;  // whether XLA has scheduled it, and so has assigned its layouts
  std::vector<Computation> computations;
  std::map<std::string, size_t> computation_named;
  size_t entry = 0;
  std::vector<Shape> entry_layout;  // entry_computation_layout, in the form of Computation::signature
  std::vector<Alias> aliases;
};

// Returns whether the text begins like an HLO module, or like StableHLO, which parse_module() rejects with a
// hint.
bool looks_like_module(std::string_view text);
// Parses a module. `file` is for error messages. Throws InputError.
Module parse_module(std::string_view text, const std::string& file);

}  // namespace tunefarm::hlo
