#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "simulator/isa/statement.h"
#include "simulator/isa/wave.h"
#include "simulator/target.h"

namespace doorbell::sim {

/// Turns one instruction into steps. They hold for one wave size and one floating-point mode.
class Decoder {
 public:
  struct Instruction {
    std::string_view text;
    uint32_t first_word = 0;  ///< Holds the operands that are printed as names.
    uint64_t pc = 0;
  };

  Decoder(const Target& target, unsigned wave_size, FloatMode mode, std::vector<Step>& steps)
      : target_(target), wave_size_(wave_size), mode_(mode), steps_(steps) {}

  /// Throws Unsupported, and then may have added some steps.
  void decode(const Instruction& instruction);

 private:
  using Sources = std::array<Operand, 4>;

  /// Where a value goes in the register that receives it.
  struct Placement {
    unsigned offset = 0;
    unsigned width = 32;
    bool preserves = false;
    bool sign_extends = false;
  };

  static const Semantics& meaning(std::string_view name);

  Step& emit(const Semantics& semantics, const Operand& dst, const Sources& sources, const Operand& flag = {});
  /// Puts the result of a plain operation in a new temporary.
  Operand derive(std::string_view name, const Sources& sources);
  /// Emits an operation, with what the floating-point mode asks for around it.
  void compute(const Semantics& semantics, const Operand& dst, Sources sources, const Operand& flag = {});
  void place(const Operand& dst, Operand value, const Placement& placement);

  Operand vector_temporary();
  Operand scalar_temporary();
  static Operand destination(std::string_view text);
  Operand mask_destination(Operand mask) const;
  Operand lane_mask(unsigned index) const;
  Operand source(const Argument& argument, Type type);

  void decode_statement(Statement& statement);
  void decode_scalar(Statement& statement, const Semantics& semantics);
  bool decode_indexing(const Statement& statement);

  void decode_dual(std::string_view first, std::string_view second);
  void decode_vector(Statement& statement, const Operand* redirected = nullptr);
  void decode_packed(Statement& statement);
  void decode_mixed(Statement& statement);
  Operand apply_dpp(Statement& statement, const Operand& value, std::optional<Operand>& saved_exec);
  Operand apply_sign(const Operand& value, Type type, bool absolute, bool negated);
  Operand apply_output_modifiers(Statement& statement, Operand value, Type type, bool clamp);
  bool keeps_other_half(std::string_view mnemonic) const;

  bool decode_memory(Statement& statement);
  void decode_local(Statement& statement, std::string_view operation);
  void decode_local_pair(Statement& statement, const Semantics& semantics, unsigned scale);
  void emit_access(Step access, std::string_view operation);

  const Target& target_;
  unsigned wave_size_;
  FloatMode mode_;
  std::vector<Step>& steps_;
  Instruction instruction_;
  unsigned vector_temporaries_ = 0;
  unsigned scalar_temporaries_ = 0;
  /// Between s_set_gpr_idx_on and _off, a bit for each operand that M0 is added to: three sources, then the result.
  unsigned indexed_ = 0;
};

/// "f32", as it ends a mnemonic.
std::string_view float_suffix(Type type);

}  // namespace doorbell::sim
