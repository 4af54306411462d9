// layout a column_major: says how the caller stores an argument, as its `arg` line can. See ir/layout.h.
#include "frontend/set_parser.h"
#include "steps/step.h"

namespace tw {
namespace {

ArrayLayout read_layout(StepArguments& arguments) {
  const std::string text = arguments.word("the layout");
  try {
    frontend::Tokens tokens(text);
    const frontend::WrittenLayout written = frontend::parse_layout(tokens);
    tokens.expect_end_of_line();
    return {written.kind, written.values.exprs};
  } catch (const frontend::Mistake& mistake) {
    arguments.refuse_usage(mistake.what());
  }
}

}  // namespace

void steps::layout(Program& program, StepArguments& arguments) {
  std::vector<std::string> arrays;
  do {
    arrays.push_back(arguments.array());
  } while (!arguments.at_last());
  const ArrayLayout layout = read_layout(arguments);
  for (const std::string& array : arrays) {
    if (program.argument(array) == nullptr) {
      refuse(array + " is a temporary, not an argument",
             fmt::format("Try `transpose {0}`, or `stage {0} at LOOP as NAME[LOOP,...]`", array));
    }
    try {
      set_layout(program, array, layout);
    } catch (const Error& error) {
      refuse(error.what(), "Give each array one layout, such as `column_major` or `strides[1,lda]`");
    }
  }
}

}  // namespace tw
