#include "plugin/trace/activity_chart.h"

#include <algorithm>

#include "plugin/trace/wording.h"

namespace doorbell::trace {

void ActivityChart::add(Row row, Timestamp start, Timestamp end) {
  if (end_ == 0) start_ = start;
  end_ = std::max(end_, end);
  for (; duration() > column_width_ * Timestamp{columns}; column_width_ *= 2)
    for (auto& busy : busy_)
      for (std::size_t column = 0; column < columns; ++column)
        busy[column] = column < columns / 2 ? busy[2 * column] + busy[2 * column + 1] : 0;

  for (Timestamp time = std::max(start, start_); time < end;) {
    const Timestamp column = (time - start_) / column_width_;
    const Timestamp stop = std::min(end, start_ + (column + 1) * column_width_);
    busy_[static_cast<int>(row)][column] += stop - time;
    time = stop;
  }
}

std::string ActivityChart::text() const {
  constexpr std::string_view labels[] = {"constructs", "kernels", "to device", "to host"};
  constexpr std::string_view shades = " .:+#";
  const Timestamp used = (duration() + column_width_ - 1) / column_width_;
  std::string text = fmt::format("Timeline ({} a column; . : + # for up to 1/4, 1/2, 3/4 and all of it)\n",
                                 duration_text(column_width_));
  for (std::size_t row = 0; row < busy_.size(); ++row) {
    text += fmt::format("  {:<10} |", labels[row]);
    for (Timestamp column = 0; column < used; ++column)
      text += shades[std::min<Timestamp>((4 * busy_[row][column] + column_width_ - 1) / column_width_, 4)];
    text += "|\n";
  }
  return text;
}

}  // namespace doorbell::trace
