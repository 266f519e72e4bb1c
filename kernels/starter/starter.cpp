#include "kernels/starter/starter.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/backend_traits.h"
#include "common/json_value.h"

namespace tunefarm::starter {
namespace {

// Returns a TOML array of strings. They are quoted as in JSON, which TOML accepts too.
std::string list_of(const std::vector<std::string>& texts) {
  std::vector<std::string> quoted;
  quoted.reserve(texts.size());
  for (const std::string& text : texts) quoted.push_back(dump(text));
  return fmt::format("[{}]", fmt::join(quoted, ", "));
}

std::string list_of(const std::vector<Polynomial>& amounts) {
  std::vector<std::string> texts;
  texts.reserve(amounts.size());
  for (const Polynomial& amount : amounts) texts.push_back(amount.text());
  return list_of(texts);
}

std::string as_comment(const std::string& remark) { return remark.empty() ? "" : "   # " + remark; }

std::string sizes_text(const Guesses& guesses) {
  if (guesses.sizes.empty()) return "";
  std::string text = "\n[sizes]   # GUESS: give the sizes that your program uses.\n";
  std::string defines;
  for (const Guesses::Size& size : guesses.sizes) {
    text += fmt::format("{} = {}\n", size.name, size.value);
    if (size.is_macro) defines += fmt::format("{0} = \"{0}\"\n", size.name);
  }
  if (defines.empty()) return text;
  return text + "\n[defines]   # GUESS: these macros are sizes, and are not tuned.\n" + defines;
}

std::string parameters_text(const Guesses& guesses) {
  std::string text =
      "\n[parameters]   # macros for the compiler. GUESS: their values; the first of each is the default.\n";
  for (const auto& [name, values, remark] : guesses.parameters)
    text += fmt::format("{} = [{}]{}\n", name, fmt::join(values, ", "), as_comment(remark));
  if (!guesses.only_tested.empty()) {
    text += fmt::format("# A parameter is always defined, so test these with #if to tune them: {}\n",
                        fmt::join(guesses.only_tested, ", "));
  }
  return text;
}

// Returns what the user should mend or know in an argument.
std::string remark_on(const Guesses::Argument& argument) {
  if (!argument.type.can_be_passed(argument.access != Access::kScalar))
    return fmt::format("MEND: {} is no type of a problem file's", argument.type.name);
  std::vector<std::string> remarks;
  if (argument.is_corrected)
    remarks.emplace_back("UNSURE: the count was raised until the kernel stayed inside it");
  if (argument.is_unsure && !argument.is_corrected)
    remarks.emplace_back("UNSURE: the count, as not all of its indices could be followed");
  if (!argument.fill.empty()) remarks.emplace_back("GUESS: the check passed only with positive inputs");
  if (argument.needs_contents())
    remarks.push_back(
        fmt::format("MEND: integers need real contents: file = \"{}.npy\", or a fill", argument.name));
  return fmt::to_string(fmt::join(remarks, ". "));
}

std::string argument_text(const Guesses::Argument& argument) {
  static const std::map<Access, const char*> accesses{{Access::kRead, "read"},
                                                      {Access::kWrite, "write"},
                                                      {Access::kReadWrite, "readwrite"},
                                                      {Access::kLocal, "local"}};
  std::string fields =
      fmt::format("type = \"{}\", ", traits_of(argument.type.element.value_or(ElementType::kFloat32)).name);
  if (argument.access == Access::kScalar) {
    fields += fmt::format("value = {}{}", argument.value, argument.is_required ? ", required = true" : "");
    if (argument.type.lanes > 1 && argument.type.can_be_passed(false))
      fields += fmt::format(", lanes = {}", argument.type.lanes);
  } else {
    fields +=
        fmt::format(R"(count = "{}", access = "{}")", argument.count.text(), accesses.at(argument.access));
  }
  if (!argument.fill.empty()) fields += ", fill = " + argument.fill;
  return fmt::format("{} = {{ {} }}{}\n", argument.name, fields, as_comment(remark_on(argument)));
}

std::string launch_text(const Guesses::Launch& launch, Dialect dialect) {
  std::string text =
      fmt::format("kernel = {}\narguments = {}\n", dump(launch.kernel), list_of(launch.arguments));
  for (const auto& [symbol, argument] : launch.constants)
    text += fmt::format("constants.{} = {}\n", symbol, dump(argument));
  if (!launch.local.empty())
    text += fmt::format("{} = {}   # GUESS\n", dialect == Dialect::kCuda ? "block" : "local",
                        list_of(launch.local));
  text += fmt::format("global = {}   # GUESS: all work-items; they are rounded up to whole groups\n",
                      list_of(launch.global));
  if (launch.shared_memory)
    text += fmt::format("shared_memory = \"{}\"   # GUESS: bytes\n", launch.shared_memory->text());
  return text;
}

std::string verification_text(const Guesses& guesses) {
  std::vector<std::string> odd;
  for (const Guesses::Size& size : guesses.sizes) {
    if (size.is_large) odd.push_back(size.name + " = 37");
  }
  std::string text = "\n[verify]\n";
  if (!odd.empty())
    text += fmt::format("# sizes = [{{ {} }}]   # a variant that is wrong at these cannot win\n",
                        fmt::join(odd, ", "));
  if (!guesses.constant_outputs.empty())
    text += fmt::format("constant = {}\n", list_of(guesses.constant_outputs));
  if (!guesses.reference) {
    text +=
        "\n# The default configuration stands in for a reference. That shows only that variants agree with "
        "it:\n"
        "# name a plain kernel that you trust, or give [verify.expected] files.";
  }
  return text + "\n[verify.reference]\n" +
         launch_text(guesses.reference.value_or(guesses.launch), guesses.dialect);
}

}  // namespace

Guesses guess_from(std::string_view text, const std::optional<std::string>& kernel, const Place& place) {
  const Dialect dialect =
      backend_of_source(place.file).has(Capability::kInlinePtx) ? Dialect::kCuda : Dialect::kOpenCl;
  Effort effort(place);
  return guess_problem(read_source_for(text, dialect, kernel, place, effort), dialect, effort);
}

std::string problem_file_of(const Guesses& guesses, const std::string& source_path) {
  std::string text =
      fmt::format("# A start for tuning {}. Hold each GUESS against the kernel.\n", guesses.kernel);
  text += fmt::format("source = {}\n", dump(source_path));
  text += "# constraints = [\"A * B <= 1024\"]   # what a configuration must meet\n";
  text += sizes_text(guesses) + parameters_text(guesses);
  text += "\n[arguments]   # GUESS: each count and value. Inputs are random.\n";
  for (const Guesses::Argument& argument : guesses.arguments) text += argument_text(argument);
  return text + "\n[[launch]]\n" + launch_text(guesses.launch, guesses.dialect) + verification_text(guesses);
}

}  // namespace tunefarm::starter
