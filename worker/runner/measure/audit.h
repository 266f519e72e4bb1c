#pragma once

#include <functional>
#include <vector>

#include "worker/runner/measure/comparison.h"

// Checks the check: a variant that does no work must not be able to pass it.
namespace tunefarm {

// Returns what the outputs must hold at these sizes and inputs, or nothing if the reference cannot run there.
// The last two results must stay valid together.
using ExpectationSource = std::function<std::optional<std::vector<Expectation>>(const Sizes&, Inputs)>;

// Throws InputError where an output is expected to hold nothing at all.
void require_something_expected(const std::vector<Expectation>& outputs);

// Throws InputError where the expected outputs equal what their buffers held before, where one does not
// depend on the inputs, or where its tolerance would pass zeros. `sizes` are those at which finalists must
// pass, the tuned one first. It spares the outputs that the problem declares constant.
void require_check_can_fail(const Problem& problem, const std::vector<Sizes>& sizes,
                            const ExpectationSource& expectations);

// Returns whether the reference has left values that are not finite, or an untouched last element, in an
// output that has no such thing in `usual`. It has then read past a buffer, overflowed or skipped a tail, and
// so cannot judge a variant.
bool has_new_gaps(const std::vector<Expectation>& outputs, const std::vector<Expectation>& usual);

}  // namespace tunefarm
