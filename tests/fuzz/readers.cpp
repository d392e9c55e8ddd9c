// What is done with each kind of input. Nothing that an input names is opened, unless it is among
// its own parts.
#include <zlib.h>

#include <algorithm>
#include <cstdlib>

#include "base/fail.hpp"
#include "engine/scene.hpp"
#include "formats/formats.hpp"
#include "fuzz/parts.hpp"
#include "lodestream/view.hpp"
#include "support/temporary_folder.hpp"
#include "viewer/protocol.hpp"
#include "zarr/storage/url.hpp"

namespace lodestream::fuzz {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kMemory = 64 << 20;
constexpr int kSide = 16;

struct Sample {
  std::vector<Part> parts;
  testing::TemporaryFolder folder;
  Monitor monitor;

  explicit Sample(std::string_view input) {
    constexpr std::string_view kMark = "\n@@@ ";
    for (input.remove_prefix(std::min(input.size(), kMark.size() - 1)); !input.empty();) {
      const std::string_view part = input.substr(0, input.find(kMark));
      const std::size_t end = std::min(part.find('\n'), part.size());
      parts.push_back(
          {std::string(part.substr(0, end)), part.substr(std::min(end + 1, part.size()))});
      input.remove_prefix(std::min(input.size(), part.size() + kMark.size()));
    }
  }

  [[nodiscard]] std::string text() const { return std::string(parts.front().bytes); }

  /// Writes the parts to the folder, and returns the files that end as the first does.
  [[nodiscard]] std::vector<fs::path> save() const {
    std::vector<fs::path> files;
    for (const auto& [name, bytes] : parts) {
      if (name.find("..") != std::string::npos || name.starts_with('/')) fail("a bad name");
      const fs::path path = folder / name;
      std::error_code ignored;
      fs::create_directories(path.parent_path(), ignored);
      File::create(path).write_text(bytes);
      if (files.empty() || path.extension() == files.front().extension()) files.push_back(path);
    }
    return files;
  }
};

ViewOptions small(ViewOptions options = {}) {
  options.width = options.height = kSide;
  options.background = Color{};
  options.budget = kMemory;
  options.device = Device::cpu;
  options.threads = 1;
  return options;
}

void settle(View& view) {
  std::array<std::uint8_t, 3 * kSide * kSide> pixels{};
  for (int second = 0; view.draw(second, pixels).state == ViewState::loading; ++second) {
    view.wait(0.01);
  }
  std::ignore = view.pick(kSide / 2.0, kSide / 2.0);
}

// Users need not validate a store before they use it, so each use is tried whatever came before.
void use(const Scene& scene, Sample& sample) {
  const std::function<void()> uses[] = {
      [&] { std::ignore = scene.layers(), std::ignore = scene.dimensions(); },
      [&] { scene.validate(1, sample.monitor); },
      [&] {
        View view(scene, small(), sample.monitor);
        settle(view);
      },
      [&] {
        if (scene.data().layers.empty()) return;
        const bool is_las = scene.data().layers.front()->manifest().header_format == "las";
        scene.export_to(sample.folder / (is_las ? "out.las" : "out.ply"), true, 1, sample.monitor);
      }};
  std::exception_ptr refusal;
  for (const auto& each : uses) {
    try {
      each();
    } catch (const Error&) {
      refusal = std::current_exception();
    }
  }
  if (refusal) std::rethrow_exception(refusal);
}

/// With LODESTREAM_FUZZ_BUILD they are built and used too, which is many times slower.
void read_files(const std::vector<fs::path>& files, Sample& sample) {
  const std::string& name = sample.parts.front().name;
  BuildOptions options{.memory = kMemory, .threads = 1};
  if (name.starts_with("tracks")) options.tracks = "id";
  if (name.starts_with("steps")) options.sequence = "step";
  if (name.starts_with("dim")) options.dimensions = {"classification"};
  for (const fs::path& file : files) std::ignore = formats::files_read_with(file);
  if (std::getenv("LODESTREAM_FUZZ_BUILD") != nullptr) {
    build(files, sample.folder / "out.zarr", options, sample.monitor);
    return use(Scene::open_store(sample.folder / "out.zarr"), sample);
  }
  const formats::OpenOptions opening{.dimensions = options.dimensions,
                                     .sequence = options.sequence,
                                     .tracks = options.tracks,
                                     .scratch = sample.folder.path(),
                                     .memory = kMemory};
  formats::read_with(files, opening, sample.monitor, [](const RecordSource& source) {
    std::ignore = source.sample(16);
    std::vector<std::byte> scratch(7 * source.schema().record_size);
    for (std::size_t part = 0; part < source.part_count(); ++part) {
      source.read(part, scratch, [](std::span<const std::byte>) {});
    }
    std::ignore = source.color_depths();
    std::ignore = source.header();
  });
}

void try_files(Sample& sample) {
  read_files(sample.save(), sample);
}

// The older versions of SPZ are inside gzip, which has a checksum.
void try_in_gzip(Sample& sample) {
  const fs::path path = sample.folder / "a.spz";
  const std::string content = sample.text();
  gzFile file = gzopen(path.c_str(), "wb0");
  gzwrite(file, content.data(), content.size());
  gzclose(file);
  read_files({path}, sample);
}

void try_zip(Sample& sample) {
  const auto storage = zarr::open_storage(sample.save().front());
  for (const char* folder : {"", "0"}) {
    for (const std::string& name : storage->list(folder).value_or(std::vector<std::string>())) {
      const std::string key = (fs::path(folder) / name).string();
      std::vector<std::byte> tail(4);
      if (storage->read_whole(key, 1 << 20)) storage->read(key, -std::ssize(tail), tail);
    }
  }
}

void try_shard(Sample& sample) {
  read_resealed(sample.text());
}

void try_store(Sample& sample) {
  const auto data = std::make_shared<Scene::Data>();
  data->layers = store::open_layers(store_of_values(sample.parts));
  use(Scene(data), sample);
}

void try_luxar(Sample& sample) {
  const fs::path root = sample.save().front().parent_path();
  use(Scene::open_store(root), sample);
}

/// Cameras and looks are tried on a scene that has a layer of each kind, and time.
const Scene& stock_scene() {
  static const Scene kScene = [] {
    std::vector<fs::path> stores;
    for (const char* name : {"timelapse", "tracks", "splat_steps", "mesh_steps"}) {
      stores.emplace_back(fmt::format("{}/{}.zarr.zip", LODESTREAM_FROZEN_STORES, name));
    }
    Monitor monitor;
    return Scene::open(stores, {}, monitor);
  }();
  return kScene;
}

void show(ViewOptions look, Monitor& monitor, const engine::Outlook& outlook = {}) {
  look.layers.resize(stock_scene().layers().size());
  View view(stock_scene(), small(std::move(look)), monitor);
  if (outlook.pose) view.set_camera(*outlook.pose);
  for (const Slice& slice : outlook.slices) view.set_slice(slice);
  view.set_playing(outlook.playing);
  settle(view);
}

void play(Movie movie, Monitor& monitor) {
  movie.frames = 3;
  render_frames(stock_scene(), small(), movie, [](std::span<const std::uint8_t>) {}, monitor);
}

void try_scene_file(Sample& sample) {
  show(read_scene_file(sample.save().front()).view, sample.monitor);
}

void try_path(Sample& sample) {
  Movie movie;
  movie.path = read_path(sample.save().front());
  play(std::move(movie), sample.monitor);
}

void try_message(Sample& sample) {
  const auto [tag, body] = viewer::read_request(sample.text());
  if (const auto* bad = std::get_if<viewer::BadRequest>(&body)) {
    throw Error(viewer::error_message(tag, bad->cause));
  }
  if (const auto* view = std::get_if<viewer::ViewRequest>(&body))
    show({}, sample.monitor, view->outlook);
  if (const auto* look = std::get_if<viewer::LookRequest>(&body)) show(look->look, sample.monitor);
  if (const auto* film = std::get_if<viewer::PreviewRequest>(&body))
    play(film->movie, sample.monitor);
}

// It is only taken apart: no request is made.
void try_url(Sample& sample) {
  const std::string text = sample.text();
  if (!zarr::is_url(text)) fail("not a URL");
  std::ignore = zarr::is_zip(text);
  const zarr::Url url(text);
  std::ignore = url.of(text) + url.shown(text);
}

/// By the start of the first part's name. Any other is a user's file, of the format that it ends
/// in.
constexpr std::pair<std::string_view, void (*)(Sample&)> kReaders[] = {
    {"gzip", try_in_gzip},        {"archive", try_zip}, {"shard", try_shard},
    {"zarr.json", try_store},     {"path", try_path},   {"message", try_message},
    {"a.luxar.zarr/", try_luxar}, {"url", try_url},     {"scene", try_scene_file}};

}  // namespace

void try_input(std::string_view input) {
  Sample sample(input);
  if (sample.parts.empty()) fail("no part");
  for (const auto& [start, reader] : kReaders) {
    if (sample.parts.front().name.starts_with(start)) return reader(sample);
  }
  try_files(sample);
}

}  // namespace lodestream::fuzz
