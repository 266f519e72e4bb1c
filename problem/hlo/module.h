#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "problem/hlo/shape.h"

// XLA's HLO text, with the places of all that is rewritten when layouts change.
namespace tunefarm::hlo {

constexpr size_t kMaxInstructions = 100'000;

struct Instruction {
  struct Operand {
    size_t instruction;
    Span text;  // with its shape, where that is written
  };

  std::string name;
  int line = 0;
  Shape shape;
  std::string opcode;
  std::vector<Operand> operands;
  std::optional<int64_t> number;  // of a parameter, or a constant that is one whole number
  std::map<std::string, std::string> attributes;
  Span text;  // from ROOT, if it has that
  Span name_text;
  Span opcode_text;
};

struct Computation {
  std::string name;
  std::vector<Instruction> instructions;  // each after its operands
  std::vector<size_t> parameters;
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
  std::vector<Computation> computations;
  std::map<std::string, size_t> computation_named;
  size_t entry = 0;
  std::vector<Shape> entry_layout;  // as a signature
  std::vector<Alias> aliases;
};

// By its first words.
bool looks_like_module(std::string_view text);
// Throws InputError.
Module parse_module(std::string_view text, const std::string& file);

}  // namespace tunefarm::hlo
