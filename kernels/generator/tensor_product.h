#pragma once

#include "kernels/generator/tensor_space.h"

namespace tunefarm::kernels {

// Adds one product's kernels for tensor cores to a draft, with the copies and the tensor maps that they need.
class TensorProduct {
 public:
  // The arguments must outlive it.
  TensorProduct(Draft& draft, PackWriter& writer, const Step& step, const TensorFamilies& families);

  // Returns the expression that holds where sums wait in the buffer "partial" for a kernel that finishes
  // them.
  [[nodiscard]] std::string in_parts() const;
  // Adds the buffers for copies of the factors to the pack's parameters.
  void add_parameters();
  // Adds the kernels and their launches. `partial` is that buffer's name in the problem, and `blocks` the
  // number of blocks in the families that have one for each tile.
  void add_kernels(const std::string& partial, const std::string& blocks);

 private:
  // A matrix or a batch in memory. Its members are expressions that count elements.
  struct Layout {
    std::string buffer;
    size_t element_bytes;
    std::string inner;
    std::string outer;
    std::string pitch;
    std::optional<std::string> batches;
    std::string batch_step;
    std::optional<std::string> offset;

    // Returns the expression that holds where the copy engine, and copies of 16 bytes, can take it.
    [[nodiscard]] std::string is_aligned() const;
    // Returns the keys of its tensor map, which is made where `when` holds, for boxes of `lines` times 128
    // bytes.
    [[nodiscard]] std::string tensor_map(const std::string& lines, const std::string& when) const;
  };
  struct Factor {
    std::string name;  // "a" or "b"
    const Element& element;
    Layout stored;
    Layout copy;                 // its `outer` is that of one plane
    bool is_transposed = false;  // in the copy
    std::string is_copied;
  };

  [[nodiscard]] Layout layout_of(const Element& element) const;
  [[nodiscard]] Factor factor_of(const std::string& name, size_t side) const;
  void add_shared_source();
  void add_copy(const Factor& factor);
  std::vector<std::string> add_maps(const Factor& factor);
  void add_wgmma(const std::string& partial);

  Draft& draft_;
  PackWriter& writer_;
  const Step& step_;
  const TensorFamilies& families_;
  std::array<Factor, 2> factors_;
};

}  // namespace tunefarm::kernels
