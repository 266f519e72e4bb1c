#include "tests/cuda/tensor_maps.h"

#include <cstring>

#include "tests/cuda/state.h"
#include "tests/cuda/threads.h"

namespace standin {
namespace {

constexpr uint32_t kTensorMapSeal = 0x7e4504a9;
// By CUtensorMapDataType. The packed types that follow these are left out.
constexpr std::array<unsigned, 13> kElementBytes{1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};

template <class... Parts>
void require_of_map(bool rule_holds, const Parts&... misuse) {
  require(rule_holds, CUDA_ERROR_INVALID_VALUE, misuse...);
}

}  // namespace

unsigned swizzle_span(CUtensorMapSwizzle swizzle) {
  if (swizzle == CU_TENSOR_MAP_SWIZZLE_NONE) return 16;
  return swizzle == CU_TENSOR_MAP_SWIZZLE_32B ? 32 : swizzle == CU_TENSOR_MAP_SWIZZLE_64B ? 64 : 128;
}

TiledMap tiled_map_at(const void* address) {
  demand(address_of(address) % 64 == 0, CUDA_ERROR_MISALIGNED_ADDRESS,
         "the tensor map is not aligned to 64 bytes");
  TiledMap map;
  std::memcpy(&map, address, sizeof map);
  demand(map.seal == kTensorMapSeal, CUDA_ERROR_ILLEGAL_INSTRUCTION, "that is no tensor map");
  return map;
}

extern "C" {

CUresult cuTensorMapEncodeTiled(CUtensorMap* tensorMap, CUtensorMapDataType tensorDataType,
                                cuuint32_t tensorRank, void* globalAddress, const cuuint64_t* globalDim,
                                const cuuint64_t* globalStrides, const cuuint32_t* boxDim,
                                const cuuint32_t* elementStrides, CUtensorMapInterleave interleave,
                                CUtensorMapSwizzle swizzle, CUtensorMapL2promotion l2Promotion,
                                CUtensorMapFloatOOBfill oobFill) {
  return call(__func__, [&] {
    require(current_device().card.limits.capability >= 90, CUDA_ERROR_NOT_SUPPORTED,
            "tensor maps need sm_90");
    require_of_map(tensorMap && globalAddress && globalDim && (globalStrides || tensorRank == 1) && boxDim &&
                       elementStrides,
                   "a null pointer");
    require_of_map(address_of(tensorMap) % 64 == 0, "the map is not aligned to 64 bytes");
    require_of_map(tensorDataType < kElementBytes.size(), "an unknown or packed data type");
    require_of_map(interleave <= CU_TENSOR_MAP_INTERLEAVE_32B &&
                       swizzle <= CU_TENSOR_MAP_SWIZZLE_128B_ATOM_64B &&
                       l2Promotion <= CU_TENSOR_MAP_L2_PROMOTION_L2_256B &&
                       oobFill <= CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA,
                   "an unknown interleave, swizzle, promotion or fill");
    const bool is_interleaved = interleave != CU_TENSOR_MAP_INTERLEAVE_NONE;
    const unsigned alignment = interleave == CU_TENSOR_MAP_INTERLEAVE_32B ? 32 : 16;
    const unsigned element_bytes = kElementBytes[tensorDataType];
    require_of_map(tensorRank >= (is_interleaved ? 3 : 1) && tensorRank <= kMaxRank, "a rank of ",
                   tensorRank);
    require_of_map(address_of(globalAddress) % alignment == 0, "the tensor is not aligned to ", alignment,
                   " bytes");
    require_of_map(alignment == 16 || swizzle == CU_TENSOR_MAP_SWIZZLE_32B,
                   "an interleave of 32 needs that swizzle");
    require_of_map(
        oobFill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE || tensorDataType >= CU_TENSOR_MAP_DATA_TYPE_FLOAT16,
        "integers cannot be filled with NaN");
    const unsigned row_bytes = boxDim[0] * element_bytes;
    require_of_map(is_interleaved || row_bytes % 16 == 0, "the box's rows are not a multiple of 16 bytes");
    require_of_map(
        is_interleaved || swizzle == CU_TENSOR_MAP_SWIZZLE_NONE || row_bytes <= swizzle_span(swizzle),
        "the box's rows are wider than the swizzle");

    TiledMap map{kTensorMapSeal,
                 static_cast<uint8_t>(tensorRank),
                 static_cast<uint8_t>(element_bytes),
                 oobFill != CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
                 is_interleaved,
                 tensorDataType,
                 swizzle,
                 static_cast<char*>(globalAddress)};
    for (unsigned axis = 0; axis < tensorRank; ++axis) {
      require_of_map(globalDim[axis] > 0 && globalDim[axis] <= 1ULL << 32, "a size of ", globalDim[axis]);
      require_of_map(boxDim[axis] > 0 && boxDim[axis] <= 256, "a box size of ", boxDim[axis]);
      require_of_map(elementStrides[axis] > 0 && elementStrides[axis] <= 8, "an element stride of ",
                     elementStrides[axis]);
      const uint64_t stride = axis == 0 ? element_bytes : globalStrides[axis - 1];
      if (axis > 0) {
        require_of_map(stride % alignment == 0 && stride < 1ULL << 40, "a stride of ", stride, " bytes");
        require_of_map(stride >= map.stride_bytes[axis - 1] * map.sizes[axis - 1], "a stride of ", stride,
                       " bytes does not span the dimension before it");
      }
      map.sizes[axis] = globalDim[axis];
      map.stride_bytes[axis] = stride;
      map.box[axis] = static_cast<uint16_t>(boxDim[axis]);
      map.steps[axis] = static_cast<uint8_t>(axis == 0 && !is_interleaved ? 1 : elementStrides[axis]);
    }
    std::memset(static_cast<void*>(tensorMap), 0, sizeof *tensorMap);
    std::memcpy(static_cast<void*>(tensorMap), &map, sizeof map);
  });
}
}

}  // namespace standin
