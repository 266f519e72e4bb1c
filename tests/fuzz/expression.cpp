// Any text is refused, or is an expression whose value is the same each time and can be printed.
#include "common/expression/expression.h"

#include <array>

#include "tests/fuzz/fuzzing.h"

void tunefarm::exercise(const std::string& text) {
  static const std::array kValues{Value(3),
                                  Value(0),
                                  Value(INT64_MIN),
                                  Value(-0.5),
                                  Value("text"),
                                  Value(INT64_MAX),
                                  Value(Value::List{Value(1), Value(true)}),
                                  Value(-1)};
  Scope scope;
  const auto bind_names = [&](const Expression& expression) {
    for (const std::string& name : expression.names())
      scope[name] = kValues[static_cast<unsigned char>(name[0]) % kValues.size()];
  };
  if (text.starts_with('$')) {
    const TextTemplate pattern(text, {"e"});
    for (const Expression& part : pattern.parts()) bind_names(part);
    return static_cast<void>(pattern.expand(scope));
  }

  const Expression expression(text, {"e"});
  bind_names(expression);
  const Value value = expression.evaluate(scope);
  require(value.repr() == expression.evaluate(scope).repr(), "it gives another value the second time");
  bool all_hold = true;
  for (const Expression& conjunct : expression.conjuncts())
    all_hold = all_hold && conjunct.evaluate(scope).truth();
  require(all_hold == value.truth(), "its conjuncts disagree with it");
  static_cast<void>(expression.whole_number(scope, 0));
}
