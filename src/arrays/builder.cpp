#include <algorithm>

#include "arrays/layers.hpp"
#include "base/fail.hpp"
#include "base/staging.hpp"
#include "engine/building/build.hpp"
#include "formats/text.hpp"

namespace lodestream {

struct Builder::State {
  /// Notes the batch that `rows` belong to, and gives them the column of its step.
  void admit(Rows& rows) {
    if (finished) fail<UsageError>("a builder makes one store, and this one has finished");
    const bool starts = !rows.continues || batches == 0;
    if (batches == 0) choose_kind(rows);
    batches += starts ? 1 : 0;
    const std::size_t width = rows.links.size();
    const bool fits = kind == ElementKind::mesh ? width >= 3 : is_linked() ? width == 2 : false;
    if ((width > 0 && !fits) || (width == 0 && starts && has_links)) {
      fail<UsageError>(
          "{}: lines need two vertices in each edge and a mesh three or more in each "
          "face, in every batch or in none; other kinds have neither",
          arrays::kName);
    }
    if (width > 0 && !has_links)
      fail<UsageError>("{}: only a later batch has edges; give each its own", arrays::kName);
    if (std::ranges::any_of(rows.links,
                            [](const ArrayColumn& column) { return bool(column.text); }))
      fail<UsageError>("{}: edges and faces are numbers, not text", arrays::kName);
    if (is_linked()) {
      if (starts) gathered.ends.push_back(gathered.ends.back());
      gathered.ends.back().row += rows.count;
      gathered.ends.back().link += rows.link_count;
    }
    if (!options.sequence.empty() && kind != ElementKind::mesh) add_step(rows);
  }

  void choose_kind(const Rows& first) {
    has_links = !first.links.empty();
    kind = options.kind.value_or(!has_links                ? ElementKind::points
                                 : first.links.size() == 2 ? ElementKind::lines
                                                           : ElementKind::mesh);
    if (!options.tracks.empty()) kind = ElementKind::points;
    if (kind == ElementKind::mesh && !has_links)
      fail<UsageError>("{}: a mesh needs faces", arrays::kName);
  }

  void add_step(Rows& rows) const {
    const std::string name = formats::lower_case(options.sequence);
    const auto is_unnamed = [](const ArrayColumn& column) { return column.name.empty(); };
    if (std::ranges::any_of(rows.columns, [&](const ArrayColumn& column) {
          return formats::lower_case(column.name) == name;
        })) {
      fail<UsageError>("{}: has a column {} already; give --sequence another name", arrays::kName,
                       options.sequence);
    }
    // Beside a column with a name, the others would no longer be known by their order.
    if (rows.columns.size() <= 3 && std::ranges::all_of(rows.columns, is_unnamed)) {
      for (std::size_t axis = 0; ArrayColumn& column : rows.columns)
        column.name = kAxisNames[axis++];
    }
    rows.columns.push_back({.name = options.sequence,
                            .type = NumberType::u32,
                            .number = [step = batches - 1](std::size_t) { return double(step); }});
  }

  [[nodiscard]] bool is_linked() const {
    return kind == ElementKind::lines || kind == ElementKind::mesh;
  }

  std::filesystem::path output;
  BuildOptions options;
  std::filesystem::path place = engine::check_build(output, options);
  std::optional<Staging> staging{};
  arrays::Gathered gathered{};
  ElementKind kind = ElementKind::points;  // of the rows, which tracks then join
  bool has_links = false;
  std::uint64_t batches = 0;
  bool finished = false;
};

Builder::Builder(const std::filesystem::path& output, const BuildOptions& options)
    : state_(std::make_unique<State>(output, options)) {}

Builder::~Builder() = default;

void Builder::add(const Rows& rows, const Monitor& monitor) {
  Rows own = rows;
  state_->admit(own);
  if (!state_->staging) state_->staging.emplace(state_->place);
  const std::filesystem::path& folder = state_->staging->folder();
  state_->gathered.rows.spill(std::move(own.columns), own.count, folder, monitor);
  state_->gathered.links.spill(std::move(own.links), own.link_count, folder, monitor);
}

void Builder::lend(Rows rows) {
  state_->admit(rows);
  state_->gathered.rows.lend(std::move(rows.columns), rows.count, rows.owner);
  state_->gathered.links.lend(std::move(rows.links), rows.link_count, rows.owner);
}

void Builder::finish(Monitor& monitor, Cluster* cluster) {
  State& state = *state_;
  if (std::exchange(state.finished, true)) fail<UsageError>("a builder makes one store");
  state.gathered.rows.flush();
  state.gathered.links.flush();
  if (state.gathered.rows.size() == 0) fail("{}: is empty: it has no rows", arrays::kName);
  if (state.has_links && state.gathered.links.size() == 0)
    fail("{}: is empty: it has no edges or faces", arrays::kName);
  BuildOptions options = state.options;
  if (!options.sequence.empty() && state.kind != ElementKind::mesh)
    options.dimensions.push_back(std::exchange(options.sequence, {}) + ":discrete");

  constexpr std::array kOpeners = {arrays::open_points, arrays::open_splats, arrays::open_lines,
                                   arrays::open_mesh};
  const auto open = [&](const formats::OpenOptions& opening, Monitor& watcher) {
    return kOpeners[static_cast<std::size_t>(state.kind)](state.gathered, opening, watcher);
  };
  const engine::SourceOpener opener = [&](const std::filesystem::path& scratch, const auto& use) {
    formats::read_with(open, engine::open_options(options, scratch), monitor, use);
  };
  const std::string name = engine::layer_name(state.output);
  if (cluster != nullptr) {
    engine::build_store(opener, name, state.output, options, *cluster, monitor);
  } else {
    // Other kinds, and tracks, take more than a copy to become records.
    const bool may_read_again = state.kind == ElementKind::points && options.tracks.empty();
    engine::build_store(opener, name, state.output, options, monitor, may_read_again);
  }
  state.gathered = {};
  state.staging.reset();
}

}  // namespace lodestream
