// The search space of matrix products on OpenCL.
#include <fmt/format.h>

#include "kernels/generator/device_kinds.h"
#include "kernels/generator/product_space.h"

namespace tunefarm::kernels {

Draft::Space opencl_space(const Draft& draft, bool needs_panels) {
  Draft::Space space{
      {{"PACKED", "[0, 1]", "0", "0: groups over tiles; 1: single items over packed panels, for processors"},
       {"VW", "[1, 2, 4, 8, 16]", "4", "alignment: reals in a vector"},
       {"MS", "[1, 2, 3, 4, 5, 6, 8, 12, 14]", "4", "ms: rows of a register tile"},
       {"NV", "[1, 2, 3, 4]", "1", "its vectors in a row; ns is NV * VW"},
       {"KS", "[1, 2, 4]", "4", "ks: steps of k that it takes at once"},
       {"MB", "[1, 2, 4, 8, 16, 32, 64, 128, 512]", "8", "register tiles down a block; ml is MB * MS"},
       {"NB", "[1, 2, 3, 4, 6, 8, 16, 32, 64]", "8", "and across it; nl is NB * ns"},
       {"KL", "[8, 16, 32, 64, 128, 256, 384, 512, 1024]", "32", "kl: steps of k in a block"},
       {"STAGE_A", "[0, 1]", "1", "use_lhs_shared: copy A first, to local memory or to panels"},
       {"STAGE_B", "[0, 1]", "0", "use_rhs_shared"},
       {"UNROLL", "[1, 2, 4, 8, 32]", "1"},
       {"BUFFERS", "[1, 2]", "1", "stages of local memory; two save a barrier"},
       {"SPLIT", "[1, 4, 16]", "1", "parts of k, each with groups of its own"},
       {"BAND", "[1, 8]", "1", "rows of blocks that are worked on together"}},
      tiled_constraints(draft, "PACKED")};
  space.constraints.insert(
      space.constraints.end(),
      {"not PACKED or (STAGE_B and KS == 1 and BUFFERS == 1 and SPLIT == 1 and BAND == 1)",
       fmt::format("not PACKED or (MS * NV <= 30 and {} <= VW <= {} and KL >= 64 and UNROLL <= 8)",
                   16 / draft.real_bytes(), 64 / draft.real_bytes()),
       fmt::format("not PACKED or {} * NB * (KL + 1) * NV * VW <= device.local_memory - 256",
                   draft.real_bytes())});

  // A register tile of six rows by two vectors suits 16 vector registers, and one of six by four suits 32.
  // Tiles of four or eight rows waste none where a matrix has few.
  space.for_processors = [needs_panels](int lanes, bool has_32_registers) {
    const std::string wide = has_32_registers ? "MS=6 NV=4" : "MS=6 NV=2";
    const std::string other = has_32_registers ? "MS=8 NV=3" : "MS=4 NV=3";
    const std::string tall = has_32_registers ? "MS=8 NV=2" : "MS=8 NV=1";
    return each_after(
        fmt::format("PACKED=1 VW={} KS=1 STAGE_A={:d} STAGE_B=1 UNROLL=4", lanes, needs_panels),
        {wide + " MB=512 NB=4 KL=512", wide + " MB=512 NB=2 KL=1024", wide + " MB=64 NB=3 KL=256",
         other + " MB=512 NB=4 KL=384", tall + " MB=128 NB=8 KL=256", wide + " MB=512 NB=16 KL=128"});
  };
  // The later starts for GPUs have larger blocks, smaller ones, and smaller ones with k split.
  space.for_gpus = each_after("PACKED=0 VW=4 KS=1 STAGE_A=1 STAGE_B=1 UNROLL=8",
                              {"MS=8 NV=1 MB=16 NB=16 KL=16", "MS=8 NV=2 MB=16 NB=16 KL=8 BUFFERS=2 BAND=8",
                               "MS=4 NV=1 MB=8 NB=16 KL=16 BUFFERS=2", "MS=4 NV=1 MB=8 NB=8 KL=16 SPLIT=4"});
  // These are the best configurations that ViennaCL's developers found in 2013.
  space.known = {{"device.vendor == 'amd' and device.type == 'gpu'",
                  "PACKED=0 VW=4 MS=4 NV=1 KS=2 MB=4 NB=64 KL=64 STAGE_A=1 STAGE_B=0 UNROLL=1"},
                 {"device.vendor == 'nvidia'",
                  "PACKED=0 VW=1 MS=8 NV=2 KS=4 MB=2 NB=64 KL=128 STAGE_A=1 STAGE_B=0 UNROLL=32"}};
  return without_gpu_shapes_on_cpus(draft, std::move(space), "PACKED");
}

}  // namespace tunefarm::kernels
