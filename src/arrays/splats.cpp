#include <algorithm>
#include <cmath>

#include "arrays/layers.hpp"
#include "base/fail.hpp"
#include "formats/splats/layer.hpp"
#include "formats/splats/readers.hpp"
#include "formats/table/roles.hpp"
#include "formats/text.hpp"

namespace lodestream::arrays {
namespace {

using formats::Places;
using formats::splats::SplatFile;
using formats::splats::Splats;

// The columns of each parameter. All but the position and the scales may have none.
struct Parameters {
  Places position, scales, rotation, opacity, color, harmonics, step;
  float white = 1;
};

class SplatRows final : public SplatFile {
 public:
  SplatRows(Description about, std::unique_ptr<formats::Table> table, Parameters parameters)
      : SplatFile(std::move(about)), table_(std::move(table)), places_(std::move(parameters)) {}

  void read(std::size_t part, const Consumer& consume) const override {
    const auto splats = with_defaults();
    table_->read(part, [&](const formats::Batch& batch) { decode(batch, *splats, consume); });
  }
  void sample(std::size_t wanted, const Consumer& consume) const override {
    const auto splats = with_defaults();
    table_->sample(wanted, [&](const formats::Batch& batch) { decode(batch, *splats, consume); });
  }

 private:
  static std::unique_ptr<Splats> with_defaults() {
    auto splats = std::make_unique<Splats>();
    splats->rotation[0].fill(1);
    splats->opacity.fill(1);
    for (auto& channel : splats->color) channel.fill(1);
    return splats;
  }

  void decode(const formats::Batch& batch, Splats& splats, const Consumer& consume) const {
    for (std::size_t first = 0; first < batch.rows; first += Splats::kCapacity) {
      splats.count = std::min(Splats::kCapacity, batch.rows - first);
      const auto take = [&](const Places& places, auto* rows) {
        for (const std::size_t place : places) {
          const formats::Cells& cells = batch.columns[place];
          cast_cells({cells.numbers + first * cells.stride, cells.stride},
                     table_->about().columns[place].type, splats.count, (rows++)->data());
        }
      };
      take(places_.position, splats.position.data());
      take(places_.scales, splats.log_scale.data());
      take(places_.rotation, splats.rotation.data());
      take(places_.opacity, &splats.opacity);
      take(places_.color, splats.color.data());
      take(places_.harmonics, splats.harmonics.data());
      take(places_.step, &splats.step);
      for (std::size_t row = 0; row < splats.count; ++row) {
        if (const std::string fault = fault_of(splats, row); !fault.empty())
          fail("{}: {} has {}", kName, batch.locate(first + row), fault);
        for (auto& scale : splats.log_scale) scale[row] = std::log(scale[row]);
        for (auto& channel : std::span(splats.color).first(places_.color.size()))
          channel[row] /= places_.white;
      }
      consume(splats);
    }
  }

  // Trained models hold logarithms and logits, which are easily passed by mistake.
  static std::string fault_of(const Splats& splats, std::size_t row) {
    for (const auto& scale : splats.log_scale) {
      if (scale[row] < 0) return "a negative scale; give standard deviations, not their logarithms";
    }
    if (splats.opacity[row] < 0 || splats.opacity[row] > 1)
      return fmt::format("the opacity {}; give opacities from 0 to 1", splats.opacity[row]);
    if (const double step = splats.step[row];
        !(step >= 0 && step < 0x1p32 && step == std::floor(step)))
      return fmt::format("the step {}; number the steps of splats from 0", step);
    return {};
  }

  std::unique_ptr<formats::Table> table_;
  Parameters places_;
};

void warn_of_unused(std::span<const formats::Column> columns, const Parameters& p,
                    Monitor& monitor) {
  std::vector<bool> used(columns.size());
  for (const Places& places :
       {p.position, p.scales, p.rotation, p.opacity, p.color, p.harmonics, p.step}) {
    for (const std::size_t place : places) used[place] = true;
  }
  std::vector<formats::Column> unused;
  for (std::size_t place = 0; place < columns.size(); ++place) {
    if (!used[place]) unused.push_back(columns[place]);
  }
  if (unused.empty()) return;
  monitor.warn(fmt::format("{}: splats have no attributes, so these columns are left out: {}",
                           kName, formats::Names(unused).listing()));
}

}  // namespace

std::unique_ptr<formats::Input> open_splats(const Gathered& gathered,
                                            const formats::OpenOptions& options, Monitor& monitor) {
  auto table = gathered.rows.table();
  const std::vector<formats::Column>& columns = gathered.rows.columns();
  const formats::Roles roles(*table, options, 16);
  Parameters places{roles.position,
                    items_of(columns, "scales"),
                    items_of(columns, "rotations"),
                    items_of(columns, "opacities"),
                    roles.color,
                    items_of(columns, "harmonics"),
                    roles.dimensions};
  if (roles.time) places.step.push_back(*roles.time);
  if (places.scales.size() == 1) places.scales.resize(3, places.scales.front());
  if (places.scales.size() != 3) fail("{}: splats need \"scales\": one for each, or three", kName);
  if (!places.rotation.empty() && places.rotation.size() != 4)
    fail("{}: the \"rotations\" of splats are four numbers each: w, x, y and z", kName);
  if (places.opacity.size() > 1) fail("{}: the \"opacities\" of splats are one number each", kName);
  if (places.step.size() > 1) fail("{}: splats have one further dimension at most", kName);
  require_numbers(columns, places.position);
  require_numbers(columns, places.step);
  warn_of_unused(columns, places, monitor);

  formats::Context context{options, monitor, 1};
  SplatFile::Description about{
      .path = kName,
      .count = table->about().rows,
      .parts = table->about().parts,
      .degree = formats::splats::usable_degree(kName, places.harmonics.size(), context),
      .up = Axis::z,
      .far_reaching = columns[places.position.front()].type != ScalarType::f32};
  if (!places.step.empty()) about.dimension = roles.columns[places.step.front()].name;
  places.harmonics.resize(harmonics_of_degree(about.degree));
  constexpr double kBrightestStored = 32768 / SplatRecord::kStepsPerColor;
  places.white = static_cast<float>(white_of(*table, places.color, kBrightestStored));

  std::vector<formats::splats::NumberedFile> files(1);
  files[0].file = std::make_unique<SplatRows>(about, std::move(table), std::move(places));
  return formats::splats::join(std::move(files), {});
}

}  // namespace lodestream::arrays
