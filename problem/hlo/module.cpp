#include "problem/hlo/module.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "common/text.h"
#include "problem/hlo/scanner.h"

namespace tunefarm::hlo {
namespace {

// A recursive descent parser that fills in a Module from its text. It throws InputError.
class ModuleReader {
 public:
  explicit ModuleReader(Module& module) : module_(module), in_(module.text, {module.file, 1}) {}

  void read() {
    if (in_.sees("#loc") || in_.sees("module @") || in_.sees("module {") || in_.sees("func.func"))
      throw InputError(in_.place(), "this is StableHLO; in JAX, lower(...).as_text(\"hlo\") gives HLO");
    if (in_.accept_word("HloModule")) read_header();
    skip_source_tables();
    std::optional<size_t> entry;
    while (!in_.is_at_end()) {
      if (in_.sees("HloModule ")) throw InputError(in_.place(), "a second module begins; tune one at a time");
      if (in_.accept_word("ENTRY")) {
        if (entry) in_.fail("a second computation is the ENTRY");
        entry = module_.computations.size();
      }
      read_computation();
      skip_source_tables();
    }
    if (!entry) in_.fail("no computation is the ENTRY");
    module_.entry = *entry;
    check_signature(module_.entry_layout, module_.computations[*entry], module_.header_line);
  }

 private:
  void read_header() {
    module_.header_line = in_.place().line.value();
    in_.name("the module's name");
    in_.accept(":");
    while (in_.accept(",")) {
      const std::string key = in_.name("an attribute");
      in_.expect("=");
      if (key == "entry_computation_layout") {
        in_.expect("{");
        module_.entry_layout = read_signature(false);
        in_.expect("}");
      } else if (key == "input_output_alias") {
        read_aliases();
      } else if (key == "is_scheduled") {
        module_.is_compiled = in_.value() == "true";
      } else {
        in_.value();
      }
    }
  }

  // Reads a path into nested tuples, such as {1,0}.
  std::vector<size_t> read_path() {
    std::vector<size_t> path;
    for (in_.expect("{"); !in_.accept("}"); in_.accept(","))
      path.push_back(static_cast<size_t>(in_.number("an index")));
    return path;
  }

  // Reads the value of input_output_alias: { {0}: (1, {}, may-alias), ... }
  void read_aliases() {
    for (in_.expect("{"); !in_.accept("}"); in_.accept(",")) {
      Module::Alias& alias = module_.aliases.emplace_back();
      alias.result_path = read_path();
      in_.expect(":");
      in_.expect("(");
      alias.parameter = static_cast<size_t>(in_.number("a parameter's number"));
      in_.expect(",");
      alias.parameter_path = read_path();
      in_.rest_of_group();
      in_.expect(")");
    }
  }

  // Skips the tables of debug information that a dump may have around its computations.
  void skip_source_tables() {
    while (in_.accept_word("FileNames") || in_.accept_word("FunctionNames") ||
           in_.accept_word("FileLocations") || in_.accept_word("StackFrames")) {
      while (in_.sees_number()) {
        in_.number("a number");
        in_.value();
      }
    }
  }

  // Reads "(shape, ...) -> shape", and returns the parameters' shapes, then the result's.
  std::vector<Shape> read_signature(bool has_names) {
    std::vector<Shape> shapes;
    for (in_.expect("("); !in_.accept(")");) {
      if (!shapes.empty()) in_.expect(",");
      if (has_names) {
        in_.name("a parameter");
        in_.expect(":");
      }
      shapes.push_back(read_shape(in_));
    }
    in_.expect("->");
    shapes.push_back(read_shape(in_));
    return shapes;
  }

  // Throws InputError unless the signature, if there is one, matches the computation apart from layouts.
  void check_signature(const std::vector<Shape>& signature, const Computation& computation, int line) const {
    if (signature.empty()) return;
    if (signature.size() != computation.parameters.size() + 1) {
      throw InputError({module_.file, line},
                       fmt::format("'{}' has {} parameters, and not {}", computation.name,
                                   computation.parameters.size(), signature.size() - 1));
    }
    for (size_t index = 0; index < signature.size(); ++index) {
      const Instruction& declared =
          computation
              .instructions[index + 1 < signature.size() ? computation.parameters[index] : computation.root];
      if (declared.shape.is_like(signature[index])) continue;
      throw InputError({module_.file, declared.line},
                       fmt::format("'{}' is {:.100}, but line {} says {:.100}", declared.name,
                                   declared.shape.text(), line, signature[index].text()));
    }
  }

  // Reads any number of ", key=value", and drops the metadata.
  std::map<std::string, std::string> read_attributes() {
    std::map<std::string, std::string> attributes;
    while (in_.accept(",")) {
      const std::string key = in_.name("an attribute");
      in_.expect("=");
      const std::string_view value = in_.value();
      if (key != "metadata" && !attributes.emplace(key, value).second)
        in_.fail(fmt::format("'{}' is given twice", key));
    }
    return attributes;
  }

  // Reads a computation and adds it to the module. Without a ROOT, its last instruction is the root.
  void read_computation() {
    const int line = in_.place().line.value();
    Computation computation;
    computation.name = in_.name("a computation");
    if (!module_.computation_named.emplace(computation.name, module_.computations.size()).second)
      in_.fail(fmt::format("a second computation is called '{}'", computation.name));
    if (in_.sees("(")) computation.signature = read_signature(true);
    if (!in_.accept("{"))
      in_.fail_expecting(fmt::format("'{{' to open the computation '{}'", computation.name));

    std::unordered_map<std::string, size_t> names;
    std::optional<size_t> root;
    do {
      const size_t begin = in_.position();
      if (in_.accept_word("ROOT")) {
        if (root) in_.fail(fmt::format("'{}' has a second ROOT", computation.name));
        root = computation.instructions.size();
      }
      computation.instructions.push_back(read_instruction(names));
      computation.instructions.back().text = {begin, in_.end_of_last()};
    } while (!in_.accept("}"));
    read_attributes();

    computation.root = root.value_or(computation.instructions.size() - 1);
    number_parameters(computation);
    check_signature(computation.signature, computation, line);
    module_.computations.push_back(std::move(computation));
  }

  // Reads "name = shape opcode(operands), attributes". `names` maps the computation's earlier instructions to
  // their indices, and gains this one.
  Instruction read_instruction(std::unordered_map<std::string, size_t>& names) {
    Instruction instruction;
    instruction.line = in_.place().line.value();
    instruction.name_text.begin = in_.position();
    instruction.name = in_.name("an instruction or '}'");
    instruction.name_text.end = in_.end_of_last();
    if (++instructions_ > kMaxInstructions)
      in_.fail(fmt::format("the module passes the limit of {} instructions", kMaxInstructions));

    in_.expect("=");
    instruction.shape = read_shape(in_);
    instruction.opcode_text.begin = in_.position();
    instruction.opcode = in_.name("an operation");
    instruction.opcode_text.end = in_.end_of_last();

    in_.expect("(");
    if (instruction.opcode == "parameter") {
      instruction.number = in_.number("the parameter's number");
    } else if (instruction.opcode == "constant") {
      instruction.number = parse_number<int64_t>(in_.rest_of_group());
    } else if (!in_.sees(")")) {
      do {
        instruction.operands.push_back(read_operand(names));
      } while (in_.accept(","));
    }
    in_.expect(")");

    instruction.attributes = read_attributes();
    if (!names.emplace(instruction.name, names.size()).second)
      throw InputError({module_.file, instruction.line},
                       fmt::format("'{}' is defined twice", instruction.name));
    return instruction;
  }

  Instruction::Operand read_operand(const std::unordered_map<std::string, size_t>& names) {
    const size_t begin = in_.position();
    if (in_.sees_shape()) read_shape(in_);
    const std::string name = in_.name("an operand");
    const auto found = names.find(name);
    if (found == names.end())
      in_.fail(fmt::format("no earlier instruction of this computation is called '{}'", name));
    return {found->second, {begin, in_.end_of_last()}};
  }

  // Fills in `computation.parameters`, and checks that they are numbered from 0 without gaps or repeats.
  void number_parameters(Computation& computation) const {
    const auto count = std::ranges::count(computation.instructions, "parameter", &Instruction::opcode);
    computation.parameters.assign(static_cast<size_t>(count), kNowhere);
    for (size_t index = 0; index < computation.instructions.size(); ++index) {
      const Instruction& each = computation.instructions[index];
      if (each.opcode != "parameter") continue;
      const auto number = static_cast<size_t>(each.number.value_or(0));
      if (number >= computation.parameters.size() || computation.parameters[number] != kNowhere) {
        throw InputError({module_.file, each.line},
                         fmt::format("the parameters of '{}' must be numbered 0 to {}, each once",
                                     computation.name, count - 1));
      }
      computation.parameters[number] = index;
    }
  }

  Module& module_;
  Scanner in_;
  size_t instructions_ = 0;
};

}  // namespace

bool looks_like_module(std::string_view text) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  for (text = trimmed(text); text.starts_with("//");)
    text = trimmed(text.substr(std::min(text.find('\n'), text.size())));
  return text.starts_with("HloModule ") || text.starts_with("module @");
}

Module parse_module(std::string_view text, const std::string& file) {
  Module module;
  module.file = file;
  module.text = read_text(text, Place{file});
  ModuleReader(module).read();
  return module;
}

}  // namespace tunefarm::hlo
