#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kernels/generator/code.h"
#include "kernels/generator/generator.h"
#include "kernels/generator/templates.h"

namespace tunefarm::kernels {

// A problem that is being generated. Conditions, counts and values are expressions of the problem file,
// unless noted otherwise.
struct Draft {
  // A tuning parameter.
  struct Parameter {
    std::string name;
    std::string values;    // a TOML array
    std::string fallback;  // its value in the default (compatibility) configuration
    std::optional<std::string> remark;
  };
  // A starting configuration for the search, on the devices for which `when` holds.
  struct Start {
    std::string when;
    std::string settings;  // "VW=4 MS=6"
  };
  // The search space of a kernel family, which all kernels of that family in a problem share.
  struct Space {
    std::vector<Parameter> parameters;
    std::vector<std::string> constraints;
    // These return or hold the settings of the starting configurations for CPUs and for GPUs. Neither may be
    // empty.
    std::function<std::vector<std::string>(int lanes, bool has_32_registers)> for_processors;
    std::vector<std::string> for_gpus;
    std::vector<Start> known;      // further starting configurations, each with its own condition
    std::vector<Start> preferred;  // the same for GPUs, to be tried before all others
  };
  struct Launch {
    std::string kernel;
    std::vector<std::string> arguments;
    std::string items;                         // work-items in a group
    std::string groups;                        // the number of work-groups
    std::optional<std::string> when;           // the condition for launching, if it has one
    std::optional<std::string> shared_memory;  // bytes of dynamic shared memory
    std::optional<std::string> cluster;        // blocks in a cluster
  };

  Program program;
  std::vector<Step> steps;
  bool is_cuda = false;
  bool is_float64 = false;
  Float32Products float32_products = Float32Products::kPlain;

  std::map<std::string, Space> spaces;  // by family
  std::vector<std::pair<std::string, std::string>> defines;
  // The arguments besides sizes and operands. Each has its name, and the keys of its table in TOML.
  std::vector<std::pair<std::string, std::string>> own_arguments;
  // Each entry is an extent, and the value that it must be a multiple of in a padded variant.
  std::vector<std::pair<Extent, std::string>> multiples;
  std::string source;
  std::vector<Launch> launches;
  std::string reference_source;
  // The same with one work-item for each total. It is never run, but stored results know the reference by its
  // hash.
  std::string serial_reference_source;
  std::vector<Launch> reference_launches;

  [[nodiscard]] int real_bytes() const { return is_float64 ? 8 : 4; }
  [[nodiscard]] ElementType real_type() const {
    return is_float64 ? ElementType::kFloat64 : ElementType::kFloat32;
  }
  // Returns the type in which an operand is stored.
  [[nodiscard]] const ElementTraits& type_of(const std::string& operand) const;
  // Returns the bytes of local memory that a kernel may declare. CUDA gives more only as dynamic memory.
  [[nodiscard]] std::string static_local_bytes() const {
    return is_cuda ? "49152" : "(device.local_memory - 64)";
  }
  // These return the values of the parameters for vector width and for work-group size. A group of one
  // work-item is meant for CPUs.
  [[nodiscard]] const char* lane_values() const { return is_cuda ? "[1, 2, 4]" : "[1, 2, 4, 8, 16]"; }
  [[nodiscard]] const char* block_values() const {
    return is_cuda ? "[32, 64, 128, 256]" : "[1, 32, 64, 128, 256]";
  }
  // Adds a macro to the problem's [defines], unless one of that name exists.
  void define(const std::string& name, const std::string& value);
};

// Adds the kernels of one pack to a draft. It builds their common parameter list, and holds the words that
// are substituted into their templates. The draft and the pack must outlive it.
class PackWriter {
 public:
  // `number` is appended to kernel and buffer names, to distinguish them from those of other packs.
  PackWriter(Draft& draft, const Pack& pack, size_t number);

  // Adds an argument with these keys to the problem, and returns the name that it has there.
  std::string declare(const std::string& name, const std::string& keys);
  // These add a parameter `name` to all of the pack's kernels: a scratch buffer of `count` reals, one of
  // another type that they take as void*, and a whole number. The buffers' names in the problem are returned.
  std::string add_scratch(const std::string& name, const std::string& count);
  std::string add_scratch(const std::string& name, const std::string& count, ElementType type);
  void add_number(const std::string& name, const std::string& value);
  // Sets the text that replaces ${word} in templates. The constructor sets N, PARAMETERS, PLAIN_PARAMETERS,
  // ARGUMENTS, FOLDS, BATCHES, ROWS, COLUMNS and DEPTH.
  void set(const std::string& word, const std::string& code) { words_[word] = code; }
  // Sets the words that describe a matrix: NAME_TYPE, NAME_START, NAME_PITCH, NAME_IS_BATCH, NAME_BATCH_STEP,
  // and NAME_DEEP, which is 1 if the depth is its fastest-varying axis.
  void set_matrix(const std::string& name, const Element& element);
  [[nodiscard]] std::string filled(const std::string& name) const { return fill_template(name, words_); }
  void add_template(const std::string& name) { draft_.source += filled(name) + "\n"; }
  // Returns a launch of one of this pack's kernels, without adding it to the draft.
  [[nodiscard]] Draft::Launch launch(const std::string& kernel, const std::string& items,
                                     const std::string& groups,
                                     const std::optional<std::string>& when = std::nullopt) const;

  // Returns the pack's extent along `axis` as an expression of the problem file, in parentheses if needed.
  [[nodiscard]] std::string extent(Axis axis) const;
  // Returns text such as "batch * ", which is empty where the pack has no batch.
  [[nodiscard]] std::string times_batches() const {
    return extent(Axis::kBatch) == "1" ? "" : extent(Axis::kBatch) + " * ";
  }
  // Returns the number of reductions in the pack.
  [[nodiscard]] size_t folds() const { return folds_; }
  [[nodiscard]] size_t number() const { return number_; }

 private:
  std::string declare_scratch(const std::string& name, const std::string& count, ElementType type);
  void add_parameter(const std::string& argument, const std::string& type, const std::string& name);

  Draft& draft_;
  const Step& leader_;
  size_t number_;
  size_t folds_ = 0;
  std::vector<std::string> arguments_;
  Words words_;
};

}  // namespace tunefarm::kernels
