// Special registers, moves, and the integer arithmetic that statements use around their main instruction.
#include "tests/cuda/ptx/access.h"

namespace standin::ptx {
namespace {

struct Special {
  std::string_view name;
  uint64_t (*read)();
};

constexpr Special kSpecials[] = {
    {"%globaltimer", []() -> uint64_t { return standin_nanoseconds(); }},
    {"%laneid", []() -> uint64_t { return standin_place.lane; }},
    {"%tid.x", []() -> uint64_t { return standin_place.thread.x; }},
    {"%ctaid.x", []() -> uint64_t { return standin_place.block.x; }},
    {"%cluster_ctarank", []() -> uint64_t { return running.thread->block->rank; }},
    {"%cluster_nctarank", []() -> uint64_t { return running.blocks.size(); }},
    {"%clusterid.x", []() -> uint64_t { return standin_place.block.x / running.grid->cluster[0]; }},
    {"%nclusterid.x", []() -> uint64_t { return running.grid->blocks[0] / running.grid->cluster[0]; }},
    {"%dynamic_smem_size", []() -> uint64_t { return running.grid->dynamic_shared_bytes; }},
};

Type need_integer(Syntax& syntax) {
  const Type type = syntax.need_type();
  syntax.expect(type.kind != 'f');
  return type;
}

// A vector on either side is the whole in equal parts, the lowest first.
Action mov(Syntax& syntax) {
  const unsigned bytes = syntax.need_type().bytes;
  const Terms to = syntax.vector();
  return [=, from = syntax.vector()](Frame& frame) {
    const unsigned from_bytes = bytes / static_cast<unsigned>(from.size());
    const unsigned to_bytes = bytes / static_cast<unsigned>(to.size());
    uint64_t whole = 0;
    for (size_t part = 0; part < from.size(); ++part)
      whole |= low_bytes(frame.read(from[part]), from_bytes) << 8 * from_bytes * part;
    for (size_t part = 0; part < to.size(); ++part)
      frame.write(to[part], low_bytes(whole >> 8 * to_bytes * part, to_bytes));
  };
}

template <class Operation>
Action integer_operation(Syntax& syntax) {
  need_integer(syntax);
  const Terms terms{syntax.scalar(), syntax.scalar(), syntax.scalar()};
  return
      [=](Frame& frame) { frame.write(terms[0], Operation{}(frame.read(terms[1]), frame.read(terms[2]))); };
}

Action setp(Syntax& syntax) {
  const std::string_view relation = syntax.need_any({"eq", "ne", "lt", "le", "gt", "ge"});
  const bool if_less = relation[0] == 'l' || relation == "ne";
  const bool if_equal = relation == "eq" || relation == "le" || relation == "ge";
  const bool if_greater = relation[0] == 'g' || relation == "ne";
  const Type type = need_integer(syntax);
  const Terms terms{syntax.scalar(), syntax.scalar(), syntax.scalar()};
  return [=](Frame& frame) {
    const uint64_t a = low_bytes(frame.read(terms[1]), type.bytes);
    const uint64_t b = low_bytes(frame.read(terms[2]), type.bytes);
    const bool is_less = type.kind == 's' ? with_sign(a, type.bytes) < with_sign(b, type.bytes) : a < b;
    frame.write(terms[0], a == b ? if_equal : is_less ? if_less : if_greater);
  };
}

Action selp(Syntax& syntax) {
  syntax.need_type();
  const Terms terms{syntax.scalar(), syntax.scalar(), syntax.scalar(), syntax.scalar()};
  return [=](Frame& frame) { frame.write(terms[0], frame.read(terms[frame.read(terms[3]) ? 1 : 2])); };
}

// Each four bits of the selector pick one of eight bytes. The highest of the four asks for that byte's sign.
Action prmt(Syntax& syntax) {
  syntax.need({"b32"});
  const Terms terms{syntax.scalar(), syntax.scalar(), syntax.scalar(), syntax.scalar()};
  return [=](Frame& frame) {
    const uint64_t bytes = frame.read(terms[2]) << 32 | frame.word(terms[1]);
    uint64_t result = 0;
    for (unsigned place = 0; place < 4; ++place) {
      const uint32_t selector = frame.word(terms[3]) >> 4 * place;
      const uint64_t byte = bytes >> 8 * (selector & 7) & 0xff;
      result |= (selector & 8 ? (byte >> 7) * 0xff : byte) << 8 * place;
    }
    frame.write(terms[0], result);
  };
}

Action mapa(Syntax& syntax) {
  syntax.need({"shared::cluster"});
  need_integer(syntax);
  const Terms terms{syntax.scalar(), syntax.scalar(), syntax.scalar()};
  return [=](Frame& frame) {
    const uint32_t rank = frame.word(terms[2]);
    demand(rank < running.blocks.size(), CUDA_ERROR_ILLEGAL_ADDRESS, "the cluster has no block ", rank);
    frame.write(terms[0], in_block(rank, frame.word(terms[1])));
  };
}

}  // namespace

std::optional<uint64_t> find_special(std::string_view name) {
  for (size_t place = 0; place < std::size(kSpecials); ++place) {
    if (kSpecials[place].name == name) return place;
  }
  return std::nullopt;
}

uint64_t read_special(uint64_t place) { return kSpecials[place].read(); }

Definitions scalar_instructions() {
  return {{"mov", mov},
          {"add", integer_operation<std::plus<>>},
          {"sub", integer_operation<std::minus<>>},
          {"and", integer_operation<std::bit_and<>>},
          {"or", integer_operation<std::bit_or<>>},
          {"xor", integer_operation<std::bit_xor<>>},
          {"setp", setp},
          {"selp", selp},
          {"prmt", prmt},
          {"mapa", mapa}};
}

}  // namespace standin::ptx
