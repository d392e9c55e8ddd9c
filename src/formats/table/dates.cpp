#include "formats/table/dates.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "base/fail.hpp"
#include "formats/table/names.hpp"
#include "formats/table/numbers.hpp"
#include "formats/text.hpp"

namespace lodestream::formats {
namespace {

// Reads the parts of a date in turn, and remembers whether any was amiss.
class DateParts {
 public:
  explicit DateParts(std::string_view text) : rest_(trimmed(text)) {}

  // Such as 2024-03-01, 2024/03/01 12:30 or 2024-03-01T12:30:05.25+01:00.
  std::optional<double> seconds() && {
    using namespace std::chrono;
    const year y(take(4, 9999));
    const month m(take_after("-/", 12));
    const year_month_day date(y, m, day(take_after("-/", 31)));
    double time = 0;
    if (skip("T ")) {
      time = 3600.0 * take(2, 24);
      time += 60.0 * take_after(":", 59);
      if (skip(":")) time += take(2, 60);
      if (skip(".,")) time += take_fraction();
      skip(" ");
      time -= take_zone();
    }
    if (!valid_ || !rest_.empty() || !date.ok()) return std::nullopt;
    return 86400 * static_cast<double>(sys_days(date).time_since_epoch().count()) + time;
  }

 private:
  bool skip(std::string_view marks) {
    if (rest_.find_first_of(marks) != 0) return false;
    rest_.remove_prefix(1);
    return true;
  }

  int take(std::size_t digits, unsigned most) {
    const std::uint64_t number = parse_count(rest_.substr(0, digits)).value_or(most + 1);
    valid_ = valid_ && rest_.size() >= digits && number <= most;
    rest_.remove_prefix(std::min(digits, rest_.size()));
    return valid_ ? static_cast<int>(number) : 0;
  }

  int take_after(std::string_view mark, unsigned most) {
    valid_ = valid_ && skip(mark);
    return take(2, most);
  }

  double take_fraction() {
    double fraction = 0;
    for (int place = 1; rest_.find_first_of("0123456789") == 0; ++place) {
      fraction += take(1, 9) * std::pow(10.0, -place);
    }
    return fraction;
  }

  // The seconds by which it is ahead of UTC.
  int take_zone() {
    if (rest_ == "Z" || rest_ == "UTC") rest_ = {};
    const int sign = rest_.starts_with('-') ? -1 : 1;
    if (!skip("+-")) return 0;
    const int hours = take(2, 23);
    skip(":");
    return sign * (3600 * hours + (rest_.empty() ? 0 : 60 * take(2, 59)));
  }

  std::string_view rest_;
  bool valid_ = true;
};

class DatedTable final : public Table {
 public:
  DatedTable(Description about, std::unique_ptr<Table> table, Places places)
      : Table(std::move(about)), table_(std::move(table)), places_(std::move(places)) {}

  void read(std::size_t part, const Consumer& consume) const override {
    table_->read(part, [&](const Batch& batch) { pass_on(batch, true, consume); });
  }
  void sample(std::size_t wanted, const Consumer& consume) const override {
    table_->sample(wanted, [&](const Batch& batch) { pass_on(batch, false, consume); });
  }

 private:
  void pass_on(Batch batch, bool strictly, const Consumer& consume) const {
    std::vector<Cells> columns(batch.columns.begin(), batch.columns.end());
    std::vector<double> numbers(places_.size() * batch.rows);
    for (double* next = numbers.data(); const std::size_t place : places_) {
      const std::span texts(columns[place].texts, batch.rows);
      columns[place] = {reinterpret_cast<const std::byte*>(next), sizeof(double)};
      for (std::size_t row = 0; row < batch.rows; ++row) {
        const auto seconds = DateParts(texts[row]).seconds();
        if (strictly && !seconds && !is_missing(trimmed(texts[row]))) {
          fail("{}: {}: \"{}\" is not a date such as 2024-03-01 12:30:05; correct it",
               about().path.string(), batch.locate(row), excerpt(texts[row]));
        }
        *next++ = seconds.value_or(std::nan(""));
      }
    }
    batch.columns = columns;
    consume(batch);
  }

  std::unique_ptr<Table> table_;
  Places places_;
};

bool holds_dates(const Table& table, std::size_t place) {
  constexpr std::size_t kSampleSize = 256;
  std::ptrdiff_t lead = 0;  // of dates over other texts
  table.sample(kSampleSize, [&](const Batch& batch) {
    for (const std::string_view text : std::span(batch.columns[place].texts, batch.rows)) {
      if (!is_missing(trimmed(text))) lead += DateParts(text).seconds() ? 1 : -1;
    }
  });
  return lead > 0;
}

}  // namespace

std::unique_ptr<Table> with_dates_as_seconds(std::unique_ptr<Table> table,
                                             std::span<const std::string> dimensions) {
  Table::Description about = table->about();
  const Names names(table->about().columns);
  Places places;
  for (std::size_t place = 0; place < about.columns.size(); ++place) {
    const auto is_this = [&](const std::string& wanted) { return names.find(wanted) == place; };
    Column& column = about.columns[place];
    if (column.kind != Column::Kind::number &&
        (names.is_time(place) || std::ranges::any_of(dimensions, is_this)) &&
        holds_dates(*table, place)) {
      column = {.name = column.name, .unit = "s"};
      places.push_back(place);
    }
  }
  if (places.empty()) return table;
  return std::make_unique<DatedTable>(std::move(about), std::move(table), std::move(places));
}

}  // namespace lodestream::formats
