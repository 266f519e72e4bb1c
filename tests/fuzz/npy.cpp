// Any bytes are refused, or give as many elements as were asked for. The last two choose the type and the
// count.
#include "problem/npy.h"

#include "tests/fuzz/fuzzing.h"

void tunefarm::exercise(const std::string& text) {
  if (text.size() < 2) return;
  const ElementTraits& type =
      element_types()[static_cast<unsigned char>(text.back()) % element_types().size()];
  const size_t count = static_cast<unsigned char>(text[text.size() - 2]) % 8;
  const std::string elements = read_npy(text.substr(0, text.size() - 2), "x.npy", type.type, count, {"p"});
  require(elements.size() == count * type.bytes, "it gives another number of elements");
}
