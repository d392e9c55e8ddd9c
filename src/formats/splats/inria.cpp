#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "base/fail.hpp"
#include "formats/bytes.hpp"
#include "formats/splats/readers.hpp"
#include "formats/table/numbers.hpp"
#include "formats/tables.hpp"
#include "formats/text.hpp"

namespace lodestream::formats::splats {
namespace {

/// The column of each parameter.
struct Places {
  std::array<std::size_t, 3> position{};
  std::vector<std::size_t> log_scale{};  ///< two, for flat splats
  std::array<std::size_t, 4> rotation{};
  std::size_t opacity = 0;
  std::array<std::size_t, 3> color{};
  std::vector<std::size_t> harmonics{};
  std::optional<std::size_t> step{};
};

class InriaFile final : public SplatFile {
 public:
  InriaFile(Description about, std::unique_ptr<Table> table, Places places)
      : SplatFile(std::move(about)), table_(std::move(table)), places_(std::move(places)) {}

  void read(std::size_t part, const Consumer& consume) const override {
    const auto splats = std::make_unique<Splats>();
    table_->read(part, [&](const Batch& batch) { decode(batch, *splats, consume); });
  }

  void sample(std::size_t wanted, const Consumer& consume) const override {
    const auto splats = std::make_unique<Splats>();
    table_->sample(wanted, [&](const Batch& batch) { decode(batch, *splats, consume); });
  }

 private:
  template <class T>
  void take(const Batch& batch, std::size_t column, std::size_t first, std::size_t count,
            Splats::Row<T>& into) const {
    const Column& described = table_->about().columns[column];
    Cells cells = batch.columns[column];
    if (cells.texts == nullptr) {
      visit(described.type, [&]<class Stored>(Stored) {
        const std::byte* from = cells.numbers + (first * cells.stride);
#pragma GCC unroll 4
        for (std::size_t row = 0; row < count; ++row) {
          into[row] = static_cast<T>(load<Stored>(from + (row * cells.stride)));
        }
      });
      return;
    }
    for (std::size_t row = 0; row < count; ++row) {
      const std::string_view text = cells.texts[first + row];
      const std::optional<double> value = parse_number(text);
      if (!value && !is_missing(text)) {
        fail("{}: {} has \"{}\" for {}, which is no number; correct it", about().path.string(),
             batch.locate(first + row), excerpt(text), described.name);
      }
      into[row] = static_cast<T>(value.value_or(std::numeric_limits<double>::quiet_NaN()));
    }
  }

  void take_steps(const Batch& batch, std::size_t column, std::size_t first, Splats& splats) const {
    take(batch, column, first, splats.count, splats.step);
    for (std::size_t row = 0; row < splats.count; ++row) {
      const double step = splats.step[row];
      if (step >= 0 && step < 0x1p32 && step == std::floor(step)) continue;
      fail("{}: {} has {} for its step, which is no whole number from 0 up; correct it",
           about().path.string(), batch.locate(first + row), step);
    }
  }

  void decode(const Batch& batch, Splats& splats, const Consumer& consume) const {
    if (places_.log_scale.size() == 2) {
      splats.log_scale[2].fill(-std::numeric_limits<float>::infinity());
    }
    for (std::size_t first = 0; first < batch.rows; first += Splats::kCapacity) {
      splats.count = std::min(Splats::kCapacity, batch.rows - first);
      const auto take_all = [&](std::span<const std::size_t> columns, auto& rows) {
        for (std::size_t index = 0; index < columns.size(); ++index) {
          take(batch, columns[index], first, splats.count, rows[index]);
        }
      };
      take_all(places_.position, splats.position);
      take_all(places_.log_scale, splats.log_scale);
      take_all(places_.rotation, splats.rotation);
      take_all(places_.color, splats.color);
      take_all(places_.harmonics, splats.harmonics);
      take(batch, places_.opacity, first, splats.count, splats.opacity);
      if (places_.step) take_steps(batch, *places_.step, first, splats);
      for (auto& row : splats.color) std::ranges::transform(row, row.begin(), color_of_coefficient);
      consume(splats);
    }
  }

  std::unique_ptr<Table> table_;
  Places places_;
};

}  // namespace

std::unique_ptr<SplatFile> open_inria(const std::filesystem::path& path, const ply::Header& header,
                                      Context& context) {
  std::unique_ptr<Table> table = open_ply(path, context);
  const std::vector<Column>& columns = table->about().columns;
  const auto find = [&](std::string_view name) -> std::size_t {
    return std::ranges::find(columns, name, &Column::name) - columns.begin();
  };
  const auto need = [&](std::string_view name) {
    if (find(name) == columns.size()) {
      fail("{}: its vertices have no \"{}\", as splats do; read it with --kind points",
           path.string(), name);
    }
    return find(name);
  };
  const bool logits = find("opacity_linear") == columns.size();
  if (!logits) warn_of_opacities(path, context);
  Places places{.position = {need("x"), need("y"), need("z")},
                .log_scale = {need("scale_0"), need("scale_1")},
                .rotation = {need("rot_0"), need("rot_1"), need("rot_2"), need("rot_3")},
                .opacity = need(logits ? "opacity" : "opacity_linear"),
                .color = {need("f_dc_0"), need("f_dc_1"), need("f_dc_2")}};
  if (find("scale_2") < columns.size()) places.log_scale.push_back(find("scale_2"));

  SplatFile::Description about{
      .path = path, .count = table->about().rows, .parts = table->about().parts, .logits = logits};
  about.far_reaching = columns[places.position[0]].type == ScalarType::f64;
  const std::size_t rest = std::ranges::count_if(
      columns, [](const Column& column) { return column.name.starts_with("f_rest_"); });
  about.degree = usable_degree(path, rest, context);
  for (std::size_t index = 0; index < harmonics_of_degree(about.degree); ++index) {
    places.harmonics.push_back(need(harmonic_name(index, rest)));
  }
  apply_comments(header, about);
  // Other programs may pass the comment on without the property.
  if (find(about.dimension) < columns.size()) {
    places.step = find(about.dimension);
  } else {
    about.dimension.clear();
  }
  return std::make_unique<InriaFile>(std::move(about), std::move(table), std::move(places));
}

}  // namespace lodestream::formats::splats
