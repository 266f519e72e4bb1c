// The one-pass family. A team of work-items loads a row once, holds it, and sweeps over it for each round of
// reductions and for the stores.
#include <fmt/format.h>

#include "kernels/generator/families.h"
#include "kernels/generator/one_pass_space.h"
#include "kernels/generator/row_fusion.h"
#include "kernels/generator/row_values.h"

namespace tunefarm::kernels {
namespace {

// Returns the pack's temporaries that no step outside it reads.
std::set<std::string> private_temporaries(const Draft& draft, const Pack& pack) {
  std::set<std::string> names;
  for (const Step& writer : pack) {
    const std::string& name = writer.target.operand;
    const auto reads_it = [&](const Step& step) {
      return std::ranges::count(step.read(), name, &Element::operand) > 0;
    };
    if (draft.program.find(name)->is_temporary &&
        std::ranges::count_if(draft.steps, reads_it) == std::ranges::count_if(pack, reads_it))
      names.insert(name);
  }
  return names;
}

const char* name_of(Fold fold) {
  return fold == Fold::kSum ? "BY_SUM" : fold == Fold::kMin ? "BY_MIN" : "BY_MAX";
}

// The part of a row that a loop works on: what is held, or the rest in vectors or element by element.
enum class Part : uint8_t { kHeld, kVectors, kScalars };

// Writes the body of a pack's kernel. Value i is the variable value_i, and a reduction gathers in chains_i.
class SweepWriter {
 public:
  SweepWriter(const Program& program, const RowValues& row, PackWriter& writer)
      : program_(program), row_(row), writer_(writer) {}

  // Returns the declarations of the arrays that hold the row. The last slot may lie beyond the row, and is
  // set so that a compiler which works on it ahead of its guard finds nothing undefined.
  [[nodiscard]] std::string held_arrays() const {
    std::string lines;
    for (size_t index = 0; index < row_.values.size(); ++index) {
      if (row_.values[index].is_held())
        lines += fmt::format(
            "VEC(PASS_LANES) held_{0}[ROOM_{1}];\nheld_{0}[SLOTS_{1} - 1] = SPLAT(PASS_LANES, 0);\n", index,
            writer_.number());
    }
    return lines;
  }

  // Returns the code that computes the row's own values as they become known for a sweep.
  [[nodiscard]] std::string values_for(size_t sweep) const {
    Coder coder(program_);
    for (size_t index = 0; index < row_.values.size(); ++index) {
      const RowValue& value = row_.values[index];
      if (value.is_along_row || value.ready_at != sweep) continue;
      if (value.fold) {
        finish_reduction(coder, index);
      } else if (is_overwritten(value.term)) {
        // The item that will overwrite it is the only one to read it, and passes it on.
        coder.complete(fmt::format("real value_{} = member > 0 ? 0 :", index), value.term, {});
        add_team_fold(coder, index, Fold::kSum);
      } else {
        compute(coder, index, Part::kScalars);
      }
    }
    return coder.lines();
  }

  [[nodiscard]] std::string sweep(size_t number) {
    std::string opening;
    for (const size_t index : reductions_in(number)) {
      opening += fmt::format(
          "real value_{0} = {1};\nVEC(PASS_LANES) chains_{0}[PASS_CHAINS];\n"
          "EACH(chain, PASS_CHAINS) chains_{0}[chain] = SPLAT(PASS_LANES, value_{0});\n",
          index, identity_code(row_.values[index].fold.value()));
    }
    writer_.set("OPENING", opening);
    writer_.set("LOADS", for_each_slot(loads(number)));
    writer_.set("HELD_WORK", for_each_slot(fetches(number) + work(number, Part::kHeld)));
    writer_.set("VECTOR_WORK", work(number, Part::kVectors));
    writer_.set("SCALAR_WORK", work(number, Part::kScalars));
    return writer_.filled("one_pass_sweep");
  }

  // Returns the code that stores the results of which the row has one.
  [[nodiscard]] std::string row_stores() const {
    Coder coder(program_);
    for (const Step& store : row_.stores) {
      if (!is_along_row(store.target)) coder.assign(store, names(Part::kScalars));
    }
    return coder.lines();
  }

 private:
  [[nodiscard]] std::string for_each_slot(const std::string& work) const {
    return work.empty()
               ? ""
               : fill_template("one_pass_slots", {{"N", std::to_string(writer_.number())}, {"WORK", work}});
  }

  [[nodiscard]] Coder coder_for(Part part) const {
    return part == Part::kScalars ? Coder(program_) : Coder(program_, Coder::Lanes{"PASS_LANES"});
  }

  [[nodiscard]] Coder::Results names(Part part) const {
    return [this, part](size_t index) {
      const RowValue& value = row_.values[index];
      if (part == Part::kHeld && value.is_held()) return fmt::format("held_{}[slot]", index);
      if (part == Part::kScalars || value.is_along_row) return fmt::format("value_{}", index);
      return fmt::format("SPLAT(PASS_LANES, value_{})", index);
    };
  }

  [[nodiscard]] bool is_overwritten(const Term& term) const {
    return term.kind == Term::Kind::kElement &&
           std::ranges::count(row_.stores, term.element, &Step::target) > 0;
  }

  [[nodiscard]] std::vector<size_t> reductions_in(size_t sweep) const {
    std::vector<size_t> indices;
    for (size_t index = 0; index < row_.values.size(); ++index) {
      if (row_.values[index].fold && row_.values[index].ready_at == sweep + 1) indices.push_back(index);
    }
    return indices;
  }

  void compute(Coder& coder, size_t index, Part part) const {
    const RowValue& value = row_.values[index];
    const std::string name = names(part)(index);
    const char* type = part == Part::kScalars                   ? "real "
                       : part == Part::kHeld && value.is_held() ? ""
                                                                : "VEC(PASS_LANES) ";
    coder.complete(fmt::format("{}{} =", type, name), value.term, names(part));
    if (!value.rounded_as) return;
    coder.add_line(fmt::format("{}({}, {})", part == Part::kScalars ? "ROUND_ONE" : "ROUND_VECTOR",
                               type_in_code(*program_.find(*value.rounded_as)), name));
  }

  void add_team_fold(Coder& coder, size_t index, Fold fold) const {
    coder.add_line(fmt::format("value_{0} = over_team({1}, value_{0}, TEAM_{2}, room);", index, name_of(fold),
                               writer_.number()));
  }

  void finish_reduction(Coder& coder, size_t index) const {
    const Fold fold = row_.values[index].fold.value();
    const std::string first = fmt::format("chains_{}[0]", index);
    coder.add_line(fmt::format("EACH(chain, PASS_CHAINS - 1) {} = {};", first,
                               folded_code(fold, first, fmt::format("chains_{}[chain + 1]", index))));
    coder.add_line(fmt::format("value_{0} = over_lanes({1}, value_{0}, {2});", index, name_of(fold), first));
    add_team_fold(coder, index, fold);
  }

  [[nodiscard]] std::string loads(size_t sweep) const {
    Coder coder = coder_for(Part::kHeld);
    for (const size_t index : row_.used_in(sweep, false)) {
      const RowValue& value = row_.values[index];
      if (value.is_matrix_load() && *value.sweeps.begin() == sweep) compute(coder, index, Part::kHeld);
    }
    return coder.lines();
  }

  // Returns the code by which a processor fetches the next row while it works on this one.
  [[nodiscard]] std::string fetches(size_t sweep) const {
    const bool is_last = sweep == row_.last_sweep;
    if (sweep != 1 && !is_last) return "";
    std::string lines = fmt::format(
        "#if PASS_AHEAD {}\n{{\n  const long batch = next_batch, row = next_row;\n", !is_last     ? "== 1"
                                                                                     : sweep == 1 ? "> 0"
                                                                                                  : "== 2");
    for (const RowValue& value : row_.values) {
      if (value.is_matrix_load())
        lines += fmt::format("  PREFETCH({});\n", Coder(program_).address_of(value.term.element));
    }
    return lines + "}\n#endif\n";
  }

  // Returns the body of a sweep's loop. All its loads precede its stores, so a target may also be an input.
  [[nodiscard]] std::string work(size_t sweep, Part part) const {
    Coder coder = coder_for(part);
    for (const size_t index : row_.used_in(sweep, part != Part::kHeld)) {
      const RowValue& value = row_.values[index];
      const bool is_there = part == Part::kHeld && (value.is_matrix_load() || *value.sweeps.begin() < sweep);
      if (!is_there) compute(coder, index, part);
    }
    for (const size_t index : reductions_in(sweep)) {
      const RowValue& value = row_.values[index];
      const std::string total = part == Part::kScalars ? fmt::format("value_{}", index)
                                                       : fmt::format("chains_{}[chain % PASS_CHAINS]", index);
      const std::string term = fmt::format("term_of_{}", index);
      coder.complete(fmt::format("const {} {} =", part == Part::kScalars ? "real" : "VEC(PASS_LANES)", term),
                     value.term, names(part));
      coder.add_line(fmt::format("{} = {};", total, folded_code(value.fold.value(), total, term)));
    }
    for (const Step& store : row_.stores) {
      if (sweep == row_.last_sweep && is_along_row(store.target))
        coder.assign(store, names(part), "PASS_STORE");
    }
    return coder.lines();
  }

  const Program& program_;
  const RowValues& row_;
  PackWriter& writer_;
};

}  // namespace

void add_one_pass(Draft& draft, const Pack& pack, size_t number) {
  if (draft.spaces.try_emplace("one_pass", one_pass_space(draft)).second) {
    const std::string own = fill_template(draft.is_cuda ? "one_pass_cuda" : "one_pass_opencl", {});
    draft.source += fill_template("one_pass_words", {{"OF_THE_LANGUAGE", own}}) + "\n";
  }
  const RowValues row = row_values_of(draft.program, pack, private_temporaries(draft, pack));
  PackWriter writer(draft, pack, number);
  const RowSharing sharing = row_sharing(draft, writer.extent(Axis::kColumn), row.most_held());
  for (const auto& [name, value] : {std::pair{"TEAM", sharing.team},
                                    {"GROUP_ITEMS", sharing.items},
                                    {"SLOTS", sharing.slots},
                                    {"FULL_SLOTS", sharing.full_slots},
                                    {"HAS_REST", sharing.has_rest}})
    draft.define(fmt::format("{}_{}", name, number), value);

  SweepWriter sweeps(draft.program, row, writer);
  std::string reducing = sweeps.values_for(0);
  for (size_t sweep = 0; sweep < row.last_sweep; ++sweep) {
    reducing += "\n" + sweeps.sweep(sweep);
    reducing += sweeps.values_for(sweep + 1);
  }
  const bool stores_rows = std::ranges::any_of(row.stores, is_along_row, &Step::target);
  writer.set("REDUCING", reducing);
  writer.set("STORING", stores_rows ? sweeps.sweep(row.last_sweep) : "");
  writer.set("ROW_STORES", sweeps.row_stores());
  writer.set("HELD_ARRAYS", sweeps.held_arrays());
  writer.set("ARRAYS",
             std::to_string(std::max<ptrdiff_t>(std::ranges::count_if(row.values, &RowValue::is_held), 1)));
  writer.set("IS_BATCH", pack[0].extent(Axis::kBatch) != Extent() ? "1" : "0");
  writer.add_template("one_pass");

  const Extent lines = pack[0].extent(Axis::kBatch) * pack[0].extent(Axis::kRow);
  draft.launches.push_back(
      writer.launch("one_pass", sharing.items,
                    fmt::format("ceil_div({}, max(1, PASS_BLOCK // {}))", lines.text(), sharing.team)));
  draft.multiples.emplace_back(pack[0].extent(Axis::kColumn), "PASS_LANES");
}

}  // namespace tunefarm::kernels
