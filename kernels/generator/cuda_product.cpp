// The search space of the tiled matrix product on CUDA.
#include <fmt/format.h>

#include "kernels/generator/product_space.h"

namespace tunefarm::kernels {

Draft::Space cuda_space(const Draft& draft, const std::optional<std::string>& unless) {
  Draft::Space space{{{"VW", "[1, 2, 4]", "4", "alignment: reals in a vector"},
                      {"MS", "[1, 2, 4, 8, 16]", "4", "ms: rows of a register tile"},
                      {"NV", "[1, 2, 4]", "1", "its vectors in a row; ns is NV * VW"},
                      {"KS", "[1, 2, 4]", "1", "ks: steps of k that it takes at once"},
                      {"MB", "[1, 2, 4, 8, 16, 32]", "16", "register tiles down a block; ml is MB * MS"},
                      {"NB", "[1, 2, 4, 8, 16, 32, 64]", "16", "and across it; nl is NB * ns"},
                      {"KL", "[8, 16, 32, 64, 128]", "16", "kl: steps of k in a block"},
                      {"STAGE_A", "[1, 0]", "1", "use_lhs_shared"},
                      {"STAGE_B", "[1, 0]", "1", "use_rhs_shared"},
                      {"UNROLL", "[1, 4, 8, 16, 32]", "4"},
                      {"BUFFERS", "[1, 2]", "1", "stages of shared memory; two save a barrier"},
                      {"SPLIT", "[1, 2, 4, 16]", "1", "parts of k, each with blocks of its own"},
                      {"BAND", "[1, 8]", "1", "rows of blocks that are worked on together"},
                      {"WARP_N", "[0, 4, 8]", "0", "a warp's threads across; 0 for as many as the block has"},
                      {"MIN_BLOCKS", "[1, 2]", "1", "on a multiprocessor, which caps the registers"}},
                     tiled_constraints(draft, unless)};

  const std::string staged = "STAGE_A=1 STAGE_B=1 KS=1 BUFFERS=2 BAND=8 WARP_N=8 ";
  // The first start is for large matrices, and the second for those that would leave multiprocessors idle.
  space.for_gpus = {staged + fmt::format("VW=4 MS=8 NV=2 MB=16 NB=16 KL=8 UNROLL=8 MIN_BLOCKS={}",
                                         draft.is_float64 ? 1 : 2),
                    staged + "VW=4 MS=8 NV=2 MB=8 NB=16 KL=16 UNROLL=16 MIN_BLOCKS=2"};
  space.known = {{"True", "VW=1 MS=8 NV=2 KS=4 MB=2 NB=64 KL=128 STAGE_A=1 STAGE_B=0 UNROLL=32"}};
  return space;
}

}  // namespace tunefarm::kernels
