// Vector comparisons. The decoder makes the v_cmpx forms from these.

#include "simulator/isa/floats.h"

namespace doorbell::sim {
namespace {

/// Hands `add` the name and the test of each predicate that T has.
template <class T, class Add>
void for_each_predicate(Add add) {
  add("eq", [](T a, T b) { return a == b; });
  add("lt", [](T a, T b) { return a < b; });
  add("le", [](T a, T b) { return a <= b; });
  add("gt", [](T a, T b) { return a > b; });
  add("ge", [](T a, T b) { return a >= b; });
  add(std::is_integral_v<T> ? "ne" : "neq", [](T a, T b) { return a != b; });
  if constexpr (!std::is_integral_v<T>) {
    add("lg", [](T a, T b) -> bool { return (a < b) | (a > b); });
    add("nlg", [](T a, T b) { return !((a < b) | (a > b)); });
    add("nlt", [](T a, T b) { return !(a < b); });
    add("nle", [](T a, T b) { return !(a <= b); });
    add("ngt", [](T a, T b) { return !(a > b); });
    add("nge", [](T a, T b) { return !(a >= b); });
    add("u", [](T a, T b) -> bool { return is_nan(a) | is_nan(b); });
    add("o", [](T a, T b) { return !(is_nan(a) | is_nan(b)); });
  }
}

/// The bit that stands for the class of `x`: two for NaNs, then eight from negative to positive infinity.
template <class F>
u32 class_of(F x) {
  const u32 size = (magnitude(x) != 0) + (magnitude(x) >= Format<F>::smallest_normal) + is_infinite(x);
  const u32 number = bits(x) & Format<F>::sign_bit ? 5 - size : 6 + size;
  return is_nan(x) ? !is_signalling(x) : number;
}

template <class T>
void add_type(Table& table, std::string_view suffix) {
  for_each_predicate<T>([&](const std::string& name, auto test) {
    table.add("v_cmp_" + name + "_#", vector_of<T>(test), suffix);
    if constexpr (!std::is_integral_v<T> && sizeof(T) < 8) table.add("s_cmp_" + name + "_#", scalar(test), suffix);
  });
  // Takes the bits, because denormals are classified in every mode.
  if constexpr (!std::is_integral_v<T>)
    table.add("v_cmp_class_#",
              vector_of<T>([](Bits<T> x, u32 classes) -> bool { return classes >> class_of(from_bits<T>(x)) & 1; }),
              suffix);
}

}  // namespace

void add_comparisons(Table& table) {
  add_type<u16>(table, "u16");
  add_type<i16>(table, "i16");
  add_type<u32>(table, "u32");
  add_type<i32>(table, "i32");
  add_type<u64>(table, "u64");
  add_type<i64>(table, "i64");
  add_type<Half>(table, "f16");
  add_type<float>(table, "f32");
  add_type<double>(table, "f64");
}

}  // namespace doorbell::sim
