#include <fmt/format.h>

#include "kernels/generator/product_space.h"

namespace tunefarm::kernels {

std::string staged_bytes(const Draft& draft) {
  return fmt::format("{} * BUFFERS * KL * (STAGE_A * (MB * MS + 4) + STAGE_B * (NB * NV * VW + 4))",
                     draft.real_bytes());
}
std::vector<std::string> tiled_constraints(const Draft& draft, const std::optional<std::string>& unless) {
  std::vector<std::string> all{
      "16 <= MB * NB <= 1024 and KL <= 128 and VW <= 8 and KS * UNROLL <= KL", "MS * NV * VW <= 128",
      // Limit unrolling, so that the program still compiles in seconds.
      "KS * UNROLL * MS * NV * VW <= 2048",
      // Blocks are fetched in whole vectors, and pass through registers.
      "not STAGE_A or MB * MS % VW == 0", "KL * (STAGE_A * MB * MS + STAGE_B * NB * NV * VW) <= 64 * MB * NB",
      "BUFFERS == 1 or STAGE_A or STAGE_B", staged_bytes(draft) + " <= device.local_memory - 64"};
  if (draft.is_cuda) {
    all.insert(
        all.end(),
        {"WARP_N == 0 or (NB % WARP_N == 0 and MB % (32 // WARP_N) == 0)", "not STAGE_A or MB * MS % 4 == 0",
         fmt::format(
             "{} * (MS * NV * VW + KS * (MS + NV * VW)) + 24 <= min(255, 65536 // (MIN_BLOCKS * MB * NB))",
             draft.real_bytes() / 4)});
  }

  for (std::string& constraint : all) {
    if (unless) constraint = fmt::format("{} or ({})", *unless, constraint);
  }
  return all;
}

std::optional<FactorTypes> tensor_core_types(const Draft& draft) {
  std::optional<FactorTypes> all;
  for (const Step& step : draft.steps) {
    if (step.kind != Step::Kind::kProduct) continue;
    const std::vector<const Element*> factors = step.read_in_reductions();
    const FactorTypes own{draft.type_of(factors[0]->operand).type, draft.type_of(factors[1]->operand).type};
    if (all.value_or(own) != own) return std::nullopt;
    all = own;
  }
  if (!all || !draft.is_cuda) return std::nullopt;

  const bool are_float8 = traits_of(all->a).bytes == 1 && traits_of(all->b).bytes == 1;
  if (all->a != all->b && !are_float8) return std::nullopt;
  if (draft.is_float64) return all->a == ElementType::kFloat64 ? all : std::nullopt;
  if (all->a == ElementType::kFloat32 && draft.float32_products == Float32Products::kPlain)
    return std::nullopt;
  return all;
}

}  // namespace tunefarm::kernels
