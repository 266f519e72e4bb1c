#pragma once

#include <cuda.h>

#include <array>
#include <cstdint>

namespace standin {

constexpr unsigned kMaxRank = 5;

// What the stand-in keeps in a CUtensorMap. The innermost axis comes first.
struct TiledMap {
  uint32_t seal;
  uint8_t rank, element_bytes;
  bool fills_with_nan, is_interleaved;
  CUtensorMapDataType type;
  CUtensorMapSwizzle swizzle;
  char* start;
  std::array<uint64_t, kMaxRank> sizes, stride_bytes;
  std::array<uint16_t, kMaxRank> box;
  std::array<uint8_t, kMaxRank> steps;
};
static_assert(sizeof(TiledMap) <= sizeof(CUtensorMap));

// The bytes within which a swizzle exchanges pieces of 16. Without a swizzle that is 16.
unsigned swizzle_span(CUtensorMapSwizzle swizzle);

// For the running kernel, which fails if there is no map.
TiledMap tiled_map_at(const void* address);

}  // namespace standin
