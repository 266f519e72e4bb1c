// The copy engine (TMA), which moves boxes between tensors and shared memory.
#include "tests/cuda/ptx/tma.h"

#include <algorithm>

#include "tests/cuda/ptx/access.h"
#include "tests/cuda/ptx/mbarriers.h"
#include "tests/cuda/ptx/numbers.h"

namespace standin::ptx {
namespace {

constexpr unsigned kBoxAlignment = 128;

// A chunk of a box. Only its first `bytes` are within the tensor.
struct BoxChunk {
  uint32_t shared;
  char* global;
  size_t bytes;

  // A store writes whole chunks, even past the end of a row. The PTX manual does not say so, but
  // Triton's users have seen it on cards.
  size_t stored_bytes() const { return bytes > 0 ? kChunkBytes : 0; }
};

// Walks along the axes from `axis` down to 0. A null `start` is outside the tensor.
void list_chunks(const Box& box, unsigned axis, char* start, std::vector<BoxChunk>& chunks) {
  const TiledMap& map = box.map;
  const unsigned step = axis == 0 ? kChunkBytes / map.element_bytes : map.steps[axis];
  for (unsigned offset = 0; offset < map.box[axis]; offset += step) {
    const auto place = static_cast<uint64_t>(int64_t{box.corner[axis]} + offset);
    char* const at = start && place < map.sizes[axis] ? start + place * map.stride_bytes[axis] : nullptr;
    if (axis > 0) {
      list_chunks(box, axis - 1, at, chunks);
      continue;
    }
    const uint32_t address = box.address + kChunkBytes * static_cast<uint32_t>(chunks.size());
    const size_t inside = at ? std::min<size_t>(step, map.sizes[0] - place) : 0;
    chunks.push_back({swizzled(address, swizzle_span(map.swizzle)), at, inside * map.element_bytes});
  }
}

std::vector<BoxChunk> chunks_of(const Box& box) {
  std::vector<BoxChunk> chunks;
  list_chunks(box, box.map.rank - 1U, box.map.start, chunks);
  return chunks;
}

void check_is_emulated(const TiledMap& map) {
  if (map.is_interleaved) fail_for_lack_of("interleaved tensors");
  if (map.swizzle > CU_TENSOR_MAP_SWIZZLE_128B) fail_for_lack_of("swizzles of more than 16 bytes at a time");
  if (map.type > CU_TENSOR_MAP_DATA_TYPE_BFLOAT16)
    fail_for_lack_of("tensors whose values the copy engine rounds");
  if (map.swizzle != CU_TENSOR_MAP_SWIZZLE_NONE &&
      unsigned{map.box[0]} * map.element_bytes != swizzle_span(map.swizzle))
    fail_for_lack_of("boxes that are narrower than their swizzle");
}

Box box_at(const Frame& frame, const Address& tensor, uint32_t address) {
  Box box{tiled_map_at(std::bit_cast<void*>(frame.read(tensor))), {}, address};
  check_is_emulated(box.map);
  demand(box.map.rank == tensor.coordinates.size(), CUDA_ERROR_ILLEGAL_INSTRUCTION, "the tensor has ",
         unsigned{box.map.rank}, " dimensions");
  for (unsigned axis = 0; axis < box.map.rank; ++axis)
    box.corner[axis] = static_cast<int>(frame.word(tensor.coordinates[axis]));
  check_alignment(address, kBoxAlignment);
  demand(int64_t{box.corner[0]} * box.map.element_bytes % kChunkBytes == 0, CUDA_ERROR_ILLEGAL_INSTRUCTION,
         "the box begins at element ", box.corner[0], " of its rows, which is not aligned to 16 bytes");
  return box;
}

void begin_load(Box box, uint32_t barrier, unsigned rank) {
  box.address = in_block(rank, box.address);
  PendingOfBlock& block = pending().blocks[rank];
  for (const BoxChunk& chunk : chunks_of(box)) {
    std::memset(shared_at(chunk.shared, kChunkBytes), kSharedPoison, kChunkBytes);
    block.writes[offset_of(chunk.shared) / kChunkBytes] = {};
  }
  block.has_used_async_proxy = true;
  check_mbarrier(in_block(rank, barrier));
  pending().loads.push_back({box, in_block(rank, barrier)});
}

// With .multicast, the box and the mbarrier's signal go to the same places in each block of the mask.
Action load_box(Syntax& syntax, Space space) {
  syntax.need({"global", "mbarrier::complete_tx::bytes"});
  const bool is_multicast = syntax.take("multicast::cluster");
  const Address to = syntax.address();
  const Address tensor = syntax.address();
  const Address signal = syntax.address();
  const Term mask = is_multicast ? syntax.scalar() : Term{};
  return [=](Frame& frame) {
    const Box box = box_at(frame, tensor, shared_address(frame, to, space));
    const uint32_t barrier = shared_address(frame, signal, space);
    demand(rank_of(barrier) == rank_of(box.address) && rank_of(barrier) < running.blocks.size(),
           CUDA_ERROR_ILLEGAL_ADDRESS, "the box and its mbarrier are not in one block of the cluster");
    const uint32_t ranks = is_multicast ? frame.word(mask) : 1U << rank_of(box.address);
    demand(ranks > 0 && ranks >> running.blocks.size() == 0, CUDA_ERROR_ILLEGAL_INSTRUCTION, "a mask of ",
           ranks, " in a cluster of ", running.blocks.size());
    for (unsigned rank = 0; rank < running.blocks.size(); ++rank) {
      if (ranks >> rank & 1) begin_load(box, barrier, rank);
    }
  };
}

void begin_store(const Box& box, bool adds) {
  demand(*std::min_element(box.corner.begin(), box.corner.end()) >= 0, CUDA_ERROR_ILLEGAL_INSTRUCTION,
         "a store begins at a negative coordinate");
  const auto type = box.map.type;
  if (adds && type != CU_TENSOR_MAP_DATA_TYPE_FLOAT32 && type != CU_TENSOR_MAP_DATA_TYPE_FLOAT16 &&
      type != CU_TENSOR_MAP_DATA_TYPE_BFLOAT16)
    fail_for_lack_of("sums in tensors of other types than f16, bf16 and f32");
  std::vector<uint32_t> addresses;
  for (const BoxChunk& chunk : chunks_of(box)) {
    addresses.push_back(chunk.shared);
    if (!adds) std::fill_n(chunk.global, chunk.stored_bytes(), kSharedPoison);
  }
  pending_of_thread().stores.add({box, read_async(std::move(addresses)), adds});
}

Action store_box(Syntax& syntax, bool adds) {
  syntax.need({"shared::cta", "bulk_group"});
  const Address tensor = syntax.address();
  return [=, from = syntax.address()](Frame& frame) {
    begin_store(box_at(frame, tensor, shared_address(frame, from, Space::kBlock)), adds);
  };
}

void add_element(CUtensorMapDataType type, const char* from, char* to) {
  if (type == CU_TENSOR_MAP_DATA_TYPE_FLOAT32) {
    float term = 0;
    std::memcpy(&term, from, sizeof term);
    *reinterpret_cast<float*>(to) += term;
    return;
  }
  const Format& format = format_named(type == CU_TENSOR_MAP_DATA_TYPE_FLOAT16 ? "f16" : "bf16");
  double term = 0;
  double sum = 0;
  decode(format, from, {&term, 1});
  decode(format, to, {&sum, 1});
  *reinterpret_cast<uint16_t*>(to) = static_cast<uint16_t>(encode(format, sum + term));
}

Action tensor_copy(Syntax& syntax, bool adds) {
  syntax.need_any({"1d", "2d", "3d", "4d", "5d"});
  syntax.ignore({"tile"});
  const bool has_cache_hint = syntax.take("L2::cache_hint");
  const Space destination = take_space(syntax);
  Action action = destination == Space::kGlobal ? store_box(syntax, adds) : load_box(syntax, destination);
  if (has_cache_hint) syntax.scalar();
  return action;
}

Action cp_async_bulk_tensor(Syntax& syntax) { return tensor_copy(syntax, false); }

Action cp_reduce_async_bulk_tensor(Syntax& syntax) {
  syntax.need({"add"});
  return tensor_copy(syntax, true);
}

Action cp_async_bulk_commit_group(Syntax&) {
  return [](Frame&) { pending_of_thread().stores.commit(); };
}

// With .read it waits only until shared memory may be used again.
Action cp_async_bulk_wait_group(Syntax& syntax) {
  const bool is_for_reads = syntax.take("read");
  return [=, groups_left = syntax.scalar()](Frame& frame) {
    Groups<BoxStore>& stores = pending_of_thread().stores;
    const std::span<BoxStore> awaited = stores.before_last(frame.word(groups_left));
    for (BoxStore& store : awaited) {
      if (!store.has_been_read) check_unchanged(store.source, "a TMA store");
      store.has_been_read = true;
    }
    if (is_for_reads) return;
    finish_stores(awaited);
    stores.drop_before_last(frame.word(groups_left));
  };
}

Action prefetch_tensormap(Syntax& syntax) {
  syntax.need({"tensormap"});
  syntax.ignore({"param", "const"});
  return [map = syntax.address()](Frame& frame) { tiled_map_at(std::bit_cast<void*>(frame.read(map))); };
}

}  // namespace

uint32_t land(const Box& box) {
  const std::vector<BoxChunk> chunks = chunks_of(box);
  for (const BoxChunk& chunk : chunks) {
    check_is_poisoned(chunk.shared, kChunkBytes, "a TMA load");
    char* const to = find_shared(chunk.shared, kChunkBytes);
    std::memset(to, box.map.fills_with_nan ? 0xff : 0, kChunkBytes);
    std::copy_n(chunk.global, chunk.bytes, to);
  }
  return static_cast<uint32_t>(chunks.size()) * kChunkBytes;
}

void finish_stores(std::span<const BoxStore> stores) {
  for (; !stores.empty(); stores = stores.first(stores.size() - 1)) {
    const BoxStore& store = stores.back();
    const TiledMap& map = store.box.map;
    const Chunk* from = store.source.chunks.data();
    for (const BoxChunk& chunk : chunks_of(store.box)) {
      if (store.adds) {
        for (size_t at = 0; at < chunk.stored_bytes(); at += map.element_bytes)
          add_element(map.type, from->data() + at, chunk.global + at);
      } else {
        std::copy_n(from->data(), chunk.stored_bytes(), chunk.global);
      }
      ++from;
    }
  }
}

Definitions tma_instructions() {
  return {{"cp.async.bulk.tensor", cp_async_bulk_tensor},
          {"cp.reduce.async.bulk.tensor", cp_reduce_async_bulk_tensor},
          {"cp.async.bulk.commit_group", cp_async_bulk_commit_group},
          {"cp.async.bulk.wait_group", cp_async_bulk_wait_group},
          {"prefetch", prefetch_tensormap}};
}

}  // namespace standin::ptx
