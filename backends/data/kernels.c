// The kernels that run generator.c and survey.c on a device. All take the same parameters. The size of a work-group
// must be a power of two, up to kMaxGroupSize.
#define TOOL_KERNEL(name)                                                                               \
  KERNEL void name(const struct Job job, GLOBAL char* found, GLOBAL char* expected, GLOBAL char* initial, \
                   GLOBAL struct Tally* tallies)
#define EACH_OWN_INDEX(index) \
  for (U64 index = job.begin + GROUP * GROUP_SIZE + ITEM; index < job.end; index += GROUPS * GROUP_SIZE)

TOOL U64 load_bits(GLOBAL const char* start, U64 index, int bytes) {
  if (bytes == 1) return ((GLOBAL const unsigned char*)start)[index];
  if (bytes == 2) return ((GLOBAL const unsigned short*)start)[index];
  if (bytes == 4) return ((GLOBAL const U32*)start)[index];
  return ((GLOBAL const U64*)start)[index];
}

TOOL void store_bits(GLOBAL char* start, U64 index, int bytes, U64 bits) {
  if (bytes == 1) ((GLOBAL unsigned char*)start)[index] = (unsigned char)bits;
  if (bytes == 2) ((GLOBAL unsigned short*)start)[index] = (unsigned short)bits;
  if (bytes == 4) ((GLOBAL U32*)start)[index] = (U32)bits;
  if (bytes == 8) ((GLOBAL U64*)start)[index] = bits;
}

// Merges the tallies of a work-group's items into the group's entry of `tallies`.
TOOL void merge_over_group(struct Tally own, IN_LOCAL struct Tally* room, GLOBAL struct Tally* tallies) {
  room[ITEM] = own;
  BARRIER;
  for (U64 apart = GROUP_SIZE / 2; apart > 0; apart /= 2) {
    if (ITEM < apart) room[ITEM] = merged(room[ITEM], room[ITEM + apart]);
    BARRIER;
  }
  if (ITEM == 0) tallies[GROUP] = room[0];
}

// Writes the pattern into `found`.
TOOL_KERNEL(tunefarm_fill) {
  const struct Pattern pattern = job.pattern;
  EACH_OWN_INDEX(index) store_bits(found + job.found_at, index, pattern.format.bytes, element_of(&pattern, index));
}

// Inverts the low byte of each element of `found` that equals the expected one.
TOOL_KERNEL(tunefarm_set_apart) {
  const int bytes = job.question.format.bytes;
  EACH_OWN_INDEX(index) {
    const U64 bits = load_bits(found + job.found_at, index, bytes);
    if (bits == load_bits(expected + job.expected_at, index, bytes))
      store_bits(found + job.found_at, index, bytes, bits ^ 0xff);
  }
}

// Leaves a tally for each work-group.
TOOL_KERNEL(tunefarm_survey) {
  LOCAL struct Tally room[kMaxGroupSize];
  const struct Pattern pattern = job.pattern;
  const struct Question question = job.question;
  const int bytes = question.format.bytes;
  struct Tally own = empty_tally();
  EACH_OWN_INDEX(index) {
    const U64 generated = element_of(&pattern, index) & (~(U64)0 >> (64 - 8 * bytes));
    const U64 got = job.found_at < 0 ? generated : load_bits(found + job.found_at, index, bytes);
    const U64 want = job.expected_at < 0 ? generated : load_bits(expected + job.expected_at, index, bytes);
    const U64 before = job.initial_at < 0 ? generated : load_bits(initial + job.initial_at, index, bytes);
    own = merged(own, tally_of(&question, index, got, want, before));
    if (question.stops_at_first && own.count > 0) break;
  }
  merge_over_group(own, room, tallies);
}

// Merges the job's range of `tallies` into the first. It is launched as one work-group.
TOOL_KERNEL(tunefarm_merge) {
  LOCAL struct Tally room[kMaxGroupSize];
  struct Tally own = empty_tally();
  EACH_OWN_INDEX(index) own = merged(own, tallies[index]);
  merge_over_group(own, room, tallies);
}
