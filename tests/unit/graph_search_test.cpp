// The search for a module's layouts, beside enumeration.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "search/graph/elimination.h"
#include "tests/support/modules.h"

namespace tunefarm::test {
namespace {

// A made-up program that grows by one operation at a time. Each takes any earlier value, so paths part and
// meet.
class MadeUpProgram {
 public:
  explicit MadeUpProgram(uint64_t seed) : random_(seed) {
    add(sizes(2 + random_.below(4) / 3), "parameter(0)");
  }

  [[nodiscard]] std::string text() const {
    return "HloModule m\nsum {\n a = f32[] parameter(0)\n b = f32[] parameter(1)\n c = f32[] add(a, b)\n}\n"
           "ENTRY main {\n zero = f32[] constant(0)\n" +
           lines_ + "}\n";
  }

  void grow() {
    const size_t from = shapes_.size() - 1 - random_.below(std::min<size_t>(shapes_.size(), 3));
    const Dimensions shape = shapes_[from];
    Dimensions result = shape;
    const uint64_t kind = random_.below(6);
    if (kind == 0) {
      std::ranges::reverse(result);
      add(result, fmt::format("transpose(v{}), dimensions={{{}}}", from,
                              fmt::join(hlo::row_major(shape.size()), ",")));
    } else if (kind == 1 && shape.size() == 2) {
      add({shape[1], shape[1]},
          fmt::format("dot(v{0}, v{0}), lhs_contracting_dims={{0}}, rhs_contracting_dims={{0}}", from));
    } else if (kind <= 2 && shape.size() > 1) {
      const uint64_t gone = random_.below(shape.size());
      result.erase(result.begin() + static_cast<ptrdiff_t>(gone));
      add(result, fmt::format("reduce(v{}, zero), dimensions={{{}}}, to_apply=sum", from, gone));
    } else if (kind == 3 && shape.size() < 3) {
      result.push_back(sizes(1)[0]);
      add(result, fmt::format("broadcast(v{}), dimensions={{{}}}", from, shape.size() == 1 ? "0" : "0,1"));
    } else if (kind == 4) {
      result[0] = std::min<int64_t>(shape[0], 3);
      add(result, fmt::format("slice(v{})", from));
    } else {
      add(shape, fmt::format("add(v{}, v{})", from, std::ranges::find(shapes_, shape) - shapes_.begin()));
    }
  }

 private:
  using Dimensions = std::vector<int64_t>;

  Dimensions sizes(size_t rank) {
    constexpr std::array kSizes{2, 5, 24, 129, 256, 1000};
    Dimensions all(rank);
    for (int64_t& size : all) size = kSizes.at(random_.below(kSizes.size()));
    return all;
  }
  void add(const Dimensions& shape, const std::string& call) {
    lines_ += fmt::format(" v{} = f32[{}] {}\n", shapes_.size(), fmt::join(shape, ","), call);
    shapes_.push_back(shape);
  }

  Random random_;
  std::string lines_;
  std::vector<Dimensions> shapes_;
};

bool is_of_an_operation(const Axis& axis) {
  return axis.name.ends_with(":tile") || axis.name.ends_with(":vertex");
}

// How many combinations of layouts there are, and the most tiles that an operation has.
std::pair<size_t, size_t> extent_of(const layout::Model& model) {
  std::pair<size_t, size_t> extent{1, 1};
  for (const Axis& axis : model.axes()) {
    if (is_of_an_operation(axis)) extent.second = std::max(extent.second, axis.values.size());
    if (!is_of_an_operation(axis)) extent.first *= axis.values.size();
  }
  return extent;
}

struct Enumerated {
  double seconds = INFINITY;
  std::vector<double> own_best;  // of each operation in any layouts, without copies
};

// Every combination of layouts with every tile of each operation, by the device's own estimate.
Enumerated enumerate(const layout::Model& model) {
  const auto [combinations, tiles] = extent_of(model);
  const size_t operations = model.graph().operations.size();
  Enumerated found{.own_best = std::vector<double>(operations, INFINITY)};
  for (size_t combination = 0; combination < combinations; ++combination) {
    std::vector<double> minimum(operations, INFINITY);
    double total = 0;
    for (size_t tile = 0; tile < tiles; ++tile) {
      Point point;
      size_t rest = combination;
      for (const Axis& axis : model.axes()) {
        const size_t count = axis.values.size();
        point.push_back(static_cast<uint16_t>(
            (is_of_an_operation(axis) ? tile : std::exchange(rest, rest / count)) % count));
      }
      const layout::Estimate estimate = model.estimate(point);
      total = estimate.seconds;
      for (size_t index = 0; index < operations; ++index) {
        const layout::Estimate::Row& row = estimate.rows[index];
        if (row.cost.misfit == nullptr) {
          minimum[index] = std::min(minimum[index], row.cost.seconds);
          found.own_best[index] = std::min(found.own_best[index], row.cost.seconds - row.copy_seconds);
        }
        total += minimum[index] - row.cost.seconds;
      }
    }
    found.seconds = std::min(found.seconds, total);
  }
  return found;
}

// Returns how many have an operation whose own best layout is not the graph's.
int expect_optima(const std::string& device, uint64_t graphs) {
  constexpr size_t kMaxEstimates = 20'000;
  int compromises = 0;
  for (uint64_t seed = 0; seed < graphs; ++seed) {
    MadeUpProgram program(seed);
    const Method method{.keeps_entry_layouts = seed % 2 == 0};
    std::string text = program.text();
    for (int operations = 0; operations < 12; ++operations) {
      program.grow();
      const auto [combinations, tiles] =
          extent_of({load_module(program.text(), method), sim::find_simulated(device)});
      if (combinations * tiles > kMaxEstimates) break;
      text = program.text();
    }
    const TunedModule tuned(text, device, method);
    const Enumerated all = enumerate(tuned.model());
    EXPECT_NEAR(tuned.after.seconds / all.seconds, 1, 1e-9) << text;
    bool gives_way = false;
    for (size_t index = 0; index < all.own_best.size(); ++index) {
      const layout::Estimate::Row& row = tuned.after.rows[index];
      gives_way = gives_way || row.cost.seconds - row.copy_seconds > 1.01 * all.own_best[index] + 1e-12;
    }
    compromises += gives_way ? 1 : 0;
  }
  return compromises;
}

TEST(GraphSearch, FindsTheOptimumOfFiftySeededGraphs) {
  const int compromises = expect_optima("tpu-v4", 50);
  EXPECT_GE(compromises, 10);
  fmt::print("in {} of 50, an operation's own best layout is not the graph's\n", compromises);
}

TEST(GraphSearch, FindsItOnTheOtherKindsOfDevice) {
  expect_optima("ipu-mk2", 10);
  expect_optima("a100", 10);
}

TEST(GraphSearch, TablesThatAreTooLargeHoldTensorsAndNeverLose) {
  MadeUpProgram program(3);
  for (int operations = 0; operations < 60; ++operations) program.grow();
  const TunedModule tuned(program.text(), "tpu-v4");
  std::vector<size_t> counts;
  Candidates candidates;
  for (size_t tensor = 0; tensor < tuned.model().graph().tensors.size(); ++tensor) {
    layout::Choices& all = candidates.emplace_back(counts.emplace_back(tuned.model().choices_of(tensor)));
    std::iota(all.begin(), all.end(), 0);
  }
  layout::Tables tables;
  std::vector<layout::Term> terms;
  for (size_t operation = 0; operation < tuned.after.rows.size(); ++operation)
    tuned.model().add_terms(operation, tables, terms);
  Elimination found(terms, counts, candidates, 8, 0);
  while (found.advance()) continue;
  EXPECT_FALSE(found.is_exact());
  EXPECT_THAT(tuned.model().estimate(tuned.model().point_for(found.choices())).seconds,
              AllOf(testing::Le(tuned.before.seconds), testing::Ge(tuned.after.seconds)));
  EXPECT_GT(tuned.space.cartesian(), 0x1p64L);
  EXPECT_EQ(TunedModule(program.text(), "tpu-v4").point, tuned.point);
}

TEST(GraphSearch, ATangledGroupMovesAsAWhole) {
  const auto tangle = [](const char* order) {
    Random random(1);
    std::string lines = fmt::format("v0 = f32[20,33,130]{} parameter(0)\n", order);
    for (uint64_t value = 1; value < 300; ++value)
      lines +=
          fmt::format("v{} = f32[20,33,130]{} add(v{}, v{})\n", value, order, random.below(value), value - 1);
    return entry_of(lines);
  };
  const layout::Model best(load_module(tangle("{2,0,1}")), sim::find_simulated("tpu-v4"));
  EXPECT_DOUBLE_EQ(TunedModule(tangle("{2,1,0}"), "tpu-v4").after.seconds,
                   best.estimate(best.as_it_came()).seconds);
}

TEST(GraphSearch, ThinksInSlicesAndProposesTheSame) {
  const TunedModule tuned(constructs(), "tpu-v4");
  Sweep search({{tuned.space, opening_of(tuned.problem, tuned.space), {}, 0}}, {});
  size_t slices = 0;
  do {
    while (search.think(0)) ++slices;
  } while (search.propose(0));
  EXPECT_GT(slices, 10);
  EXPECT_EQ(search.points(0).back(), tuned.point);
}

}  // namespace
}  // namespace tunefarm::test
