#include "plugin/images/ptx/division.h"

#include "plugin/images/ptx/flow.h"
#include "plugin/images/ptx/parser.h"

namespace doorbell::ptx {

void shorten_divisions(Body& body) {
  Edits edits;
  for (std::size_t index = 0; index < body.size(); ++index) {
    const Statement& division = body[index];
    const std::vector<std::string>& operands = division.operands;
    const std::string_view op = division.operation();
    // By a constant, the driver multiplies.
    if ((op != "div" && op != "rem") || (division.type() != "u64" && division.type() != "s64") ||
        !division.guard.empty() || operands.size() != 3 || !is_register(operands[2]))
      continue;
    Body shortened = statements(
        "{{ .reg .b64 %both; .reg .u32 %left, %right; .reg .pred %wide;"
        "or.b64 %both,{1},{2}; setp.gt.u64 %wide,%both,4294967295; @%wide bra $wide{4};"
        "mov.b64 %both,{1}; cvt.u32.u64 %left,%both; cvt.u32.u64 %right,{2}; {3}.u32 %left,%left,%right;"
        "cvt.u64.u32 {0},%left; bra $divided{4}; $wide{4}:",
        operands[0], operands[1], operands[2], op, index);
    shortened.push_back(division);
    append(shortened, statements("$divided{}: }}", index));
    edits.replace(index, std::move(shortened));
  }
  edits.apply(body);
}

}  // namespace doorbell::ptx
