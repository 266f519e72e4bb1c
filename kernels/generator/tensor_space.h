#pragma once

#include "kernels/generator/product_space.h"

namespace tunefarm::kernels {

// The families of kernels that multiply one problem's factors on tensor cores, and their search space. The
// parameter FAMILY selects "tiled", which uses none; "wmma" for Volta and Turing; "mma" for sm_80 and later;
// or "wgmma" for Hopper. Constraints leave each device the families that it can run.
class TensorFamilies {
 public:
  TensorFamilies(const Draft& draft, FactorTypes stored);

  [[nodiscard]] bool has_wmma() const { return multiplied_.a == ElementType::kHalf; }
  [[nodiscard]] bool has_wgmma() const { return multiplied_.a != ElementType::kFloat64; }
  // Returns the factors' types as the tensor cores take them. tf32 is kFloat32.
  [[nodiscard]] FactorTypes multiplied() const { return multiplied_; }
  [[nodiscard]] size_t bytes() const { return traits_of(multiplied_.a).bytes; }
  // Returns the number of values that each element is split into.
  [[nodiscard]] int planes() const { return planes_; }

  // These return expressions for the bytes of shared memory that a family's kernel uses.
  [[nodiscard]] static std::string wmma_bytes();
  [[nodiscard]] std::string mma_bytes() const;
  [[nodiscard]] static std::string wgmma_bytes();

  // Returns the space of all families. Its starts suit the extents of the product that `writer` is for.
  [[nodiscard]] Draft::Space space(const PackWriter& writer) const;

 private:
  // Returns the expression that holds on the devices which can run a family.
  [[nodiscard]] std::string devices_of(std::string_view family) const;
  // Returns whether a product's result is float8, of which wgmma stores 128 columns at a time.
  [[nodiscard]] bool writes_float8() const;
  [[nodiscard]] std::vector<std::string> families() const;
  void add_parameters(Draft::Space& space) const;
  void fix_unused_parameters(Draft::Space& space) const;
  [[nodiscard]] std::vector<std::string> constraints_of(std::string_view family) const;
  [[nodiscard]] std::vector<Draft::Start> starts_of(std::string_view family, const PackWriter& writer) const;

  const Draft& draft_;
  FactorTypes multiplied_;
  int planes_;
};

}  // namespace tunefarm::kernels
