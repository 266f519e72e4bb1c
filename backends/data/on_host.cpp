#include "backends/data/on_host.h"

#include <sched.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <future>

#include "backends/data/host_loops.h"

namespace tunefarm::data {
namespace {

constexpr size_t kPieceBytes = size_t{16} << 20;

size_t usable_cores() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? static_cast<size_t>(CPU_COUNT(&allowed)) : 1;
}

// Splits the indices among threads, where they are enough to pay for that, and returns what `work` returns
// for each part.
template <class Work>
auto in_parallel(Indices indices, const Work& work) {
  constexpr size_t kOfAThread = size_t{2} << 20;
  constexpr size_t kMaxThreads = 16;  // more would only wait for memory
  const size_t count = indices.end - indices.begin;
  const size_t parts =
      count < 2 * kOfAThread ? 1 : std::min({count / kOfAThread, kMaxThreads, usable_cores()});
  std::vector<std::future<decltype(work(indices))>> results;
  for (size_t part = 0; part < parts; ++part) {
    const Indices own{indices.begin + count * part / parts, indices.begin + count * (part + 1) / parts};
    // The first part runs on the caller's thread, as does any for which no thread can be started.
    const std::launch policy = part == 0 ? std::launch::deferred : std::launch::async | std::launch::deferred;
    results.push_back(std::async(policy, work, own));
  }
  return results;
}

// Returns where the host can address the elements, or null if it cannot.
const char* address_on_host(const Elements& elements) {
  if (elements.bytes() != nullptr) return elements.bytes()->data();
  const Elements::Stored* stored = elements.stored();
  const char* start = stored != nullptr ? stored->memory->on_host() : nullptr;
  return start != nullptr ? start + stored->offset : nullptr;
}

bool must_cross(const std::optional<Elements>& elements) {
  return elements && elements->stored() != nullptr && address_on_host(*elements) == nullptr;
}

// Returns a piece of an operand as the loops take it. One that must cross is read into `room`.
LoopOperand piece_of(const std::optional<Elements>& elements, Indices piece, size_t element_bytes,
                     std::string& room) {
  if (!elements) return {};
  if (elements->pattern() != nullptr) return {.pattern = elements->pattern()};
  if (!must_cross(elements)) return {.bytes = address_on_host(*elements)};
  room.resize((piece.end - piece.begin) * element_bytes);
  read_on_host(*elements, piece.begin * element_bytes, room);
  return {.bytes = room.data(), .first_index = piece.begin};
}

}  // namespace

void read_on_host(const Elements& elements, size_t offset, std::span<char> to) {
  if (to.empty()) return;
  if (const Pattern* pattern = elements.pattern()) {
    const auto bytes = static_cast<size_t>(pattern->format.bytes);
    const auto generate_part = [&](Indices part) {
      generate(*pattern, part.begin, part.end, to.data() + (part.begin * bytes - offset));
    };
    for (auto& part : in_parallel({offset / bytes, (offset + to.size()) / bytes}, generate_part)) part.get();
  } else if (const char* start = address_on_host(elements)) {
    std::memcpy(to.data(), start + offset, to.size());
  } else {
    elements.stored()->memory->read(elements.stored()->offset + offset, to);
  }
}

void write_on_host(DeviceMemory& memory, size_t offset, const Elements& elements, size_t bytes) {
  if (char* start = memory.on_host()) return read_on_host(elements, 0, {start + offset, bytes});
  if (const char* start = address_on_host(elements)) return memory.write(offset, {start, bytes});
  std::string piece;
  for (size_t done = 0; done < bytes; done += piece.size()) {
    piece.resize(std::min(bytes - done, kPieceBytes));
    read_on_host(elements, done, piece);
    memory.write(offset + done, piece);
  }
}

void set_apart_on_host(const Elements::Stored& changed, const Elements& others, size_t element_bytes,
                       size_t count) {
  std::string own;
  std::string other;
  for (size_t done = 0; done < count * element_bytes; done += own.size()) {
    own.resize(std::min(count * element_bytes - done, kPieceBytes));
    other.resize(own.size());
    read_on_host(changed, done, own);
    read_on_host(others, done, other);
    for (size_t at = 0; at < own.size(); at += element_bytes) {
      if (std::memcmp(&own[at], &other[at], element_bytes) == 0) own[at] = static_cast<char>(~own[at]);
    }
    write_on_host(*changed.memory, changed.offset + done, own, own.size());
  }
}

Tally survey_on_host(const Question& question, const Operands& operands, Indices indices) {
  const auto bytes = static_cast<size_t>(question.format.bytes);
  const bool is_in_pieces =
      must_cross(operands.found) || must_cross(operands.expected) || must_cross(operands.initial);
  const size_t at_a_time = is_in_pieces ? kPieceBytes / bytes : indices.end;
  std::array<std::string, 3> rooms;
  Tally tally = empty_tally();
  for (size_t begin = indices.begin; begin < indices.end; begin += at_a_time) {
    const Indices piece{begin, std::min(begin + at_a_time, indices.end)};
    const LoopOperands ready{piece_of(operands.found, piece, bytes, rooms[0]),
                             piece_of(operands.expected, piece, bytes, rooms[1]),
                             piece_of(operands.initial, piece, bytes, rooms[2])};
    const auto tally_part = [&](Indices part) { return tally_up(question, ready, part.begin, part.end); };
    for (auto& part : in_parallel(piece, tally_part)) tally = merged(tally, part.get());
    if (question.stops_at_first != 0 && tally.count > 0) break;
  }
  return tally;
}

}  // namespace tunefarm::data
