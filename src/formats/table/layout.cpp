#include "formats/table/layout.hpp"

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <utility>

#include "base/fail.hpp"
#include "formats/field_copier.hpp"
#include "formats/table/numbers.hpp"
#include "formats/table/roles.hpp"
#include "formats/text.hpp"

namespace lodestream::formats {
namespace {

using Kind = Column::Kind;

/// The columns, of any table, that go into one field.
struct Pool {
  void add(const Roles& roles, std::size_t place) {
    const Column& column = roles.columns[place];
    survey.add(roles.surveys[place]);
    if (unit.empty()) unit = column.unit;
    guessed |= column.kind == Kind::unknown;
    text |= column.kind == Kind::text;
    named |= !roles.unnamed[place];
    ++columns;
    if (column.kind == Kind::number) {
      declared = common_type(declared.value_or(column.type), column.type);
    }
  }

  [[nodiscard]] ScalarType number_type() const {
    if (!guessed) return declared.value_or(ScalarType::f64);
    return common_type(declared.value_or(survey.number_type()), survey.number_type());
  }

  std::string name;
  std::string unit{};
  Survey survey{};
  std::optional<ScalarType> declared{};  ///< holds all the columns that their files call numbers
  std::size_t columns = 0;
  bool guessed = false;
  bool text = false;
  bool named = false;
  bool dimension = false;
  bool counts_time = false;
  bool too_varied = false;
  std::optional<std::size_t> field{};
};

constexpr std::size_t kPositionPool = 0;
constexpr std::size_t kColorPool = 1;

Field position_field(const Pool& pool) {
  using enum ScalarType;
  ScalarType type = pool.guessed || pool.text ? f64 : pool.number_type();
  if (!is_float(type)) type = common_type(type, i32);
  return {.name = pool.name, .type = type, .components = 3, .unit = pool.unit};
}

Field color_field(const Pool& pool) {
  using enum ScalarType;
  const Survey& seen = pool.survey;
  // Zeros and ones alone may turn out to be fractions.
  const bool whole = !seen.fractions && !seen.missing && seen.min >= 0 && seen.max <= 0xFFFF &&
                     (seen.max > 1 || !pool.guessed);
  ScalarType type = pool.declared.value_or(u16);
  if (pool.guessed || (type != u8 && type != u16 && type != f32)) {
    type = whole && !is_float(type) ? u16 : f64;
  }
  return {.name = pool.name, .type = type, .components = 3};
}

/// A stray word among times or radii is a mistake to point out, not a reason to make them labels.
bool is_measure(const Pool& pool) {
  return pool.counts_time || lower_case(pool.name) == field_names::kRadius;
}

Field attribute_field(const Pool& pool) {
  Field field{.name = pool.name, .type = pool.number_type(), .unit = pool.unit};
  const Survey& seen = pool.survey;

  const bool numeric = (is_measure(pool) && seen.numbers > seen.texts && !seen.long_integers) ||
                       (seen.fits_a_number() && (pool.dimension || !seen.leading_zeros));
  if (!pool.text && (!pool.guessed || numeric)) return field;
  if (pool.too_varied) {
    field.type = ScalarType::u8;
    // The spare room compresses to nothing, and saves starting again for a longer text.
    const std::size_t roomy = (seen.longest * 3 / 2) + 8;
    field.components = std::min(roomy, std::max(seen.longest, kMaxRecordSize / 2));
    field.unit = kTextUnit;
  } else {
    field.type = ScalarType::u32;
    field.categorical = true;
  }
  return field;
}

/// Whether all that `pool` has shown is small integers, in each of `tables` of text.
bool seems_integer(const Pool& pool, std::size_t tables) {
  const Survey& seen = pool.survey;
  return !pool.declared && pool.columns == tables && seen.numbers > 0 && !seen.fractions &&
         !seen.missing && std::max(-seen.min, seen.max) < 0x1p28;
}

class Planner {
 public:
  Planner(std::span<const std::unique_ptr<Table>> tables, const Context& context)
      : tables_(tables), context_(context) {
    // The sample is of about the same size however many files it is spread over.
    constexpr std::size_t kSurveyedCells = 1 << 19;
    for (const auto& table : tables) {
      context.monitor.throw_if_cancelled();
      const std::size_t rows = kSurveyedCells / table->about().columns.size() / tables.size();
      const std::uint64_t enough = 2048 + (table->about().rows / 1024);
      add(*table, Roles(*table, context.options, std::clamp<std::uint64_t>(rows, 16, enough)));
    }
    if (time_ && tables_with_time_ == tables.size()) {
      pools_[*time_].dimension = pools_[*time_].counts_time = true;
    }
    for (const Surprise& surprise : context.options.surprises) note(surprise);
    // Integers build faster than doubles and take half the room, which in a long text is worth
    // the risk of starting again, once.
    constexpr std::uint64_t kLongText = 1 << 20;
    tight_ =
        rows_ >= kLongText && std::ranges::all_of(context.options.surprises, &Surprise::too_varied);
  }

  Layout finish() && {
    place_fields();
    for (std::vector<Route>& routes : layout_.routes) {
      std::erase_if(routes, [&](Route& route) { return !settle(route); });
      std::ranges::stable_sort(routes, {}, &Route::role);
    }
    return std::move(layout_);
  }

 private:
  /// Until `settle`, the `field` of a route is its pool.
  void add(const Table& table, const Roles& roles) {
    std::vector<Route>& routes = layout_.routes.emplace_back();
    std::vector<bool> done(roles.columns.size());
    const auto route = [&](std::size_t place, std::size_t pool, std::uint32_t component) {
      pools_[pool].add(roles, place);
      routes.push_back({.column = place, .field = pool, .component = component});
      done[place] = true;
    };
    for (std::uint32_t axis = 0; const std::size_t place : roles.position) {
      route(place, kPositionPool, axis++);
    }
    for (std::uint32_t channel = 0; const std::size_t place : roles.color) {
      route(place, kColorPool, channel++);
    }
    for (std::size_t place = 0; place < done.size(); ++place) {
      if (done[place]) continue;
      const Column& column = roles.columns[place];
      const auto [entry, fresh] = by_name_.try_emplace(lower_case(column.name), pools_.size());
      if (fresh) pools_.push_back({.name = column.name});
      const std::size_t pool = entry->second;
      require_same_unit(pools_[pool].unit, column, table);
      route(place, pool, 0);
      if (roles.time == place && time_.value_or(pool) == pool) {
        time_ = pool;
        ++tables_with_time_;
      }
    }
    add_dimensions(table, roles);
    add_axes(table, roles);
    rows_ += table.about().rows;
  }

  void add_dimensions(const Table& table, const Roles& roles) {
    std::vector<std::size_t> pools;
    for (const std::size_t place : roles.dimensions) {
      pools.push_back(by_name_.at(lower_case(roles.columns[place].name)));
      pools_[pools.back()].dimension = true;
    }
    if (&table == tables_.front().get()) dimensions_ = pools;
    if (pools != dimensions_) {
      fail("{} and {} have different columns at the number given to --dim; give it a name",
           tables_.front()->about().path.string(), table.about().path.string());
    }
  }

  void add_axes(const Table& table, const Roles& roles) {
    const Table::Description& about = table.about();
    if (&table == tables_.front().get() ||
        roles.axis_names.size() > layout_.schema.axis_names.size()) {
      layout_.schema.axis_names = roles.axis_names;
    }
    for (std::size_t axis = 0; const std::size_t place : roles.position) {
      const Column& column = roles.columns[place];
      axes_.at(axis).add(roles, place);
      std::string& unit = axis_units_.at(axis++);
      require_same_unit(unit, column, table);
      if (unit.empty()) unit = column.unit;
    }
    const bool geometry =
        !about.geometry.empty() && roles.columns[roles.position.front()].list == about.geometry;
    if (roles.degrees || (geometry && about.degrees)) layout_.crs.axes = Crs::Axes::degrees;
    if (!geometry || about.crs.empty()) return;
    if (!layout_.crs.text.empty() && layout_.crs.text != about.crs) {
      fail(
          "{} and the files before it are in different coordinate systems; reproject it, or "
          "build them apart",
          about.path.string());
    }
    layout_.crs.text = about.crs;
  }

  static void require_same_unit(const std::string& unit, const Column& column, const Table& table) {
    if (unit.empty() || column.unit.empty() || unit == column.unit) return;
    if (metres_in(unit) && metres_in(unit) == metres_in(column.unit)) return;
    fail("{}: has {} in {}, but the files before it in {}; convert it, or build them apart",
         table.about().path.string(), column.name, column.unit, unit);
  }

  void note(const Surprise& surprise) {
    for (std::size_t index = kColorPool; index < pools_.size(); ++index) {
      if (surprise_name(index) != surprise.column) continue;
      pools_[index].survey.add(surprise.cell, 0);
      // Whatever a cell looks like, if it surprises twice it is text.
      const auto same = [&](const Surprise& other) { return other == surprise; };
      pools_[index].text |= std::ranges::count_if(context_.options.surprises, same) > 1;
      pools_[index].too_varied |= surprise.too_varied;
    }
  }

  [[nodiscard]] std::string surprise_name(std::size_t pool) const {
    // Unlike any column's name.
    return pool <= kColorPool ? '\0' + pools_[pool].name : pools_[pool].name;
  }

  [[nodiscard]] static bool is_void(const Pool& pool) {
    return !pool.named && !pool.declared && !pool.dimension && pool.survey.longest == 0;
  }

  void place(Field field) {
    Schema& schema = layout_.schema;
    field.offset = schema.record_size;
    schema.record_size += byte_size(field);
    schema.fields.push_back(std::move(field));
  }

  void place_fields() {
    Schema& schema = layout_.schema;
    const std::string& sequence = context_.options.sequence;
    UniqueNames names;
    for (const auto name :
         {field_names::kPosition, field_names::kColor, field_names::kSourceFile}) {
      names.claim(name);
    }
    pools_[kPositionPool].field = 0;
    Field position = position_field(pools_[kPositionPool]);
    if (tight_ && find_grid()) position.type = ScalarType::i32;
    place(std::move(position));
    set_stretch();
    if (pools_[kColorPool].named) {
      pools_[kColorPool].field = 1;
      place(color_field(pools_[kColorPool]));
    }
    if (context_.file_count > 1) {
      place({.name = std::string(field_names::kSourceFile), .type = ScalarType::u32});
    }
    if (!sequence.empty()) {
      place({.name = names.claim(sequence), .type = ScalarType::u32});
      schema.dimensions.push_back(schema.fields.back().name);
    }

    // Dimensions come first, so that they are never the ones that do not fit.
    std::vector<std::size_t> order = dimensions_;
    if (time_ && pools_[*time_].dimension) order.insert(order.begin(), *time_);
    for (std::size_t index = kColorPool + 1; index < pools_.size(); ++index) {
      if (!pools_[index].dimension && !is_void(pools_[index])) order.push_back(index);
    }
    std::vector<std::string> left_out;
    for (const std::size_t index : order) {
      Pool& pool = pools_[index];
      Field field = attribute_field(pool);
      if (tight_ && field.type == ScalarType::f64 && seems_integer(pool, tables_.size())) {
        field.type = ScalarType::i32;
      }
      if (schema.record_size + byte_size(field) > kMaxRecordSize) {
        left_out.push_back(pool.name);
        continue;
      }
      warn_of_lost_numbers(pool);
      if (lower_case(field.name) == field_names::kRadius) {
        field.name = field_names::kRadius;
        if (field.categorical || field.components > 1) names.claim(field.name);
      }
      field.name = names.claim(field.name);
      if (pool.dimension) schema.dimensions.push_back(field.name);
      pool.field = schema.fields.size();
      place(std::move(field));
    }
    if (!left_out.empty()) {
      context_.monitor.warn(fmt::format(
          "{}: a point holds {} bytes, so {} of the columns are left out, starting with \"{}\"; "
          "move those that you need to the front",
          tables_.front()->about().path.string(), kMaxRecordSize, left_out.size(),
          excerpt(left_out.front())));
    }
  }

  void warn_of_lost_numbers(const Pool& pool) const {
    const Survey& seen = pool.survey;
    if (!pool.guessed || seen.texts == 0 || is_measure(pool)) return;
    if (seen.numbers <= seen.texts && !has_number_marks(seen.first_text)) return;
    context_.monitor.warn(fmt::format(
        "{}: column {} is read as text, for it has cells such as \"{}\"",
        tables_.front()->about().path.string(), excerpt(pool.name), excerpt(seen.first_text)));
  }

  /// Sets a decimal grid that holds the sampled coordinates with room to spare, if there is one.
  bool find_grid() {
    glm::dvec3 scale{1};
    glm::dvec3 origin{0};
    for (int axis = 0; axis < std::ssize(layout_.schema.axis_names); ++axis) {
      const Pool& pool = axes_.at(axis);
      const Survey& seen = pool.survey;
      if (pool.declared || pool.text || pool.columns != tables_.size() || seen.numbers == 0 ||
          seen.steps > Survey::kMostSteps || !((seen.max - seen.min + 1) * seen.steps < 0x1p31) ||
          !(std::abs(seen.max) * seen.steps < 0x1p48)) {
        return false;
      }
      scale[axis] = 1 / seen.steps;
      origin[axis] = std::round((seen.min + seen.max) / 2);
    }
    layout_.schema.scale = scale;
    layout_.schema.origin = origin;
    // Fine steps are no sign of degrees here, as they are in LAS.
    if (layout_.crs.axes == Crs::Axes::unknown) layout_.crs.axes = Crs::Axes::lengths;
    return true;
  }

  /// Axes in different units of length are drawn in the unit of x.
  void set_stretch() {
    const auto x = metres_in(axis_units_[0]);
    for (int axis = 1; axis < 3; ++axis) {
      const auto metres = metres_in(axis_units_.at(axis));
      if (x && metres) layout_.schema.stretch[axis] = *metres / *x;
    }
    layout_.crs.metres_per_z = metres_in(axis_units_[2]).value_or(1);
    layout_.schema.fields.front().unit = axis_units_[0];
  }

  /// False if the column is left out.
  bool settle(Route& route) const {
    const std::size_t index = route.field;
    const Pool& pool = pools_[index];
    const bool key = index == kPositionPool || pool.dimension;
    if (key) route.role = Route::Role::key;
    if (!pool.field) route.role = Route::Role::nothing;
    route.surprise_name = surprise_name(index);
    route.may_be_text = index > kColorPool && !is_measure(pool);
    route.field = pool.field.value_or(0);
    return pool.field || is_void(pool);
  }

  std::span<const std::unique_ptr<Table>> tables_;
  const Context& context_;
  Layout layout_;
  std::vector<Pool> pools_{{.name = std::string(field_names::kPosition)},
                           {.name = std::string(field_names::kColor)}};
  std::unordered_map<std::string, std::size_t> by_name_;
  std::vector<std::size_t> dimensions_;
  std::array<Pool, 3> axes_;
  std::array<std::string, 3> axis_units_;
  std::uint64_t rows_ = 0;
  bool tight_ = false;
  std::optional<std::size_t> time_;
  std::size_t tables_with_time_ = 0;
};

}  // namespace

Layout lay_out(std::span<const std::unique_ptr<Table>> tables, const Context& context) {
  return Planner(tables, context).finish();
}

}  // namespace lodestream::formats
