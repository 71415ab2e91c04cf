#pragma once

#include <array>
#include <string>

#include "plugin/core/events.h"

namespace doorbell::trace {

/// How busy each kind of work was over the whole run, in fixed memory: when time outgrows the columns, they merge in
/// pairs.
class ActivityChart {
 public:
  enum class Row { constructs, kernels, to_device, to_host };

  void add(Row row, Timestamp start, Timestamp end);
  Timestamp duration() const { return end_ - start_; }
  std::string text() const;

 private:
  static constexpr std::size_t columns = 96;

  std::array<std::array<Timestamp, columns>, 4> busy_{};
  Timestamp start_ = 0;
  Timestamp end_ = 0;
  Timestamp column_width_ = 1000;
};

}  // namespace doorbell::trace
