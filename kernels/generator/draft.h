#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "kernels/generator/code.h"
#include "kernels/generator/templates.h"

namespace tunefarm::kernels {

// A problem in the making. Texts are expressions of the problem file unless they say otherwise.
struct Draft {
  struct Parameter {
    std::string name;
    std::string values;    // as TOML
    std::string fallback;  // of the compatibility kernel
    std::string remark;
  };
  struct Start {
    std::string when;
    std::string settings;  // "VW=4 MS=6"
  };
  // What a family of kernels tunes. All its kernels in a problem share that.
  struct Space {
    std::vector<Parameter> parameters;
    std::vector<std::string> constraints;
    std::function<std::vector<std::string>(int lanes, bool has_32_registers)> for_processors;
    std::vector<std::string> for_gpus;
    std::vector<Start> known;
  };
  struct Launch {
    std::string kernel;
    std::vector<std::string> arguments;
    std::string items;
    std::string groups;
    std::string when;
    std::string shared_memory;
  };

  Program program;
  std::vector<Step> steps;
  bool is_cuda = false;
  bool is_float64 = false;

  std::map<std::string, Space> spaces;  // by family
  std::vector<std::pair<std::string, std::string>> defines;
  std::vector<std::pair<std::string, std::string>> scratch;  // names and counts
  std::vector<std::pair<Extent, std::string>> multiples;     // that a padded variant needs
  std::string source;
  std::vector<Launch> launches;
  std::string reference_source;
  std::vector<Launch> reference_launches;

  [[nodiscard]] int real_bytes() const { return is_float64 ? 8 : 4; }
  // What a kernel may declare; CUDA gives more only as dynamic memory.
  [[nodiscard]] std::string static_local_bytes() const {
    return is_cuda ? "49152" : "(device.local_memory - 64)";
  }
  // Of the parameters for a vector's reals and a group's items. A lone item is for processors.
  [[nodiscard]] const char* lane_values() const { return is_cuda ? "[1, 2, 4]" : "[1, 2, 4, 8, 16]"; }
  [[nodiscard]] const char* block_values() const {
    return is_cuda ? "[32, 64, 128, 256]" : "[1, 32, 64, 128, 256]";
  }
  void define(const std::string& name, const std::string& value);
};

// One pack's kernels, as they are added to a draft.
class PackWriter {
 public:
  // `number` sets their names apart from other packs'.
  PackWriter(Draft& draft, const Pack& pack, size_t number);

  // Kernels know it by this name.
  void add_scratch(const std::string& name, const std::string& count);
  // For templates: N, (PLAIN_)PARAMETERS, ARGUMENTS, FOLDS and the extents; and whatever is set here.
  void set(const std::string& word, const std::string& code) { words_[word] = code; }
  // NAME_TYPE, NAME_START, NAME_PITCH, and NAME_DEEP where it lies in memory along the depth.
  void set_matrix(const std::string& name, const Element& element);
  [[nodiscard]] std::string filled(const std::string& name) const { return fill_template(name, words_); }
  void add_template(const std::string& name) { draft_.source += filled(name) + "\n"; }
  [[nodiscard]] Draft::Launch launch(const std::string& kernel, const std::string& items,
                                     const std::string& groups, const std::string& when = "") const;

  // As an expression of the problem file.
  [[nodiscard]] std::string extent(Axis axis) const;
  [[nodiscard]] size_t folds() const { return folds_; }
  [[nodiscard]] size_t number() const { return number_; }

 private:
  void add_parameter(const std::string& argument, const std::string& type, const std::string& name);

  Draft& draft_;
  const Step& leader_;
  size_t number_;
  size_t folds_ = 0;
  std::vector<std::string> arguments_;
  Words words_;
};

}  // namespace tunefarm::kernels
