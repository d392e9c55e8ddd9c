// The vertices of an OBJ file are parsed once, into a scratch file that is then read as a table.
#include "base/bytes.hpp"
#include "base/fail.hpp"
#include "formats/bytes.hpp"
#include "formats/mesh/mesh.hpp"
#include "formats/mesh/obj_text.hpp"
#include "formats/table/binary_table.hpp"

namespace lodestream::formats::mesh {

// The first vertex says whether there are colours.
std::unique_ptr<Table> open_obj_points(const std::filesystem::path& path, Context& context) {
  constexpr std::array kNames = {"x", "y", "z", "red", "green", "blue"};
  constexpr std::size_t kMostWaiting = 1 << 20;
  const File file = File::open(path);
  const auto scratch = context.scratch_file();
  const std::uint64_t start = scratch->size();
  Table::Description about{.path = path};
  std::size_t width = 3;
  Bytes waiting;
  obj::Lines lines(file);
  while (auto line = lines.next_statement()) {
    const std::string_view keyword = obj::take_word(*line);
    if (keyword == "vt" && !context.options.kind) {
      fail(
          "{}: has texture coordinates but no faces, so it seems truncated; get a whole copy, or "
          "pass --kind points",
          path.string());
    }
    if (keyword != "v") continue;
    std::array<double, kNames.size()> numbers{};
    const std::size_t count = obj::take_numbers(*line, numbers);
    if (count < 3) {
      fail("{}: line {}: a vertex needs three numbers; correct it", path.string(), lines.number());
    }
    if (about.rows++ == 0 && count == numbers.size()) width = count;
    append(waiting, std::as_bytes(std::span(numbers).first(width)));
    if (waiting.size() < kMostWaiting) continue;
    context.monitor.throw_if_cancelled();
    scratch->write(scratch->size(), waiting);
    waiting.clear();
  }
  scratch->write(scratch->size(), waiting);
  if (about.rows > 0 && !context.options.kind && context.file_count == 1) {
    context.monitor.warn(fmt::format(
        "{}: has no faces or lines, so its vertices are read as points", path.string()));
  }

  Plane plane{.start = start, .row_size = width * sizeof(double)};
  for (std::size_t i = 0; i < width; ++i) {
    about.columns.push_back({kNames[i]});
    plane.columns.push_back({i * sizeof(double), sizeof(double)});
  }
  const auto open = [scratch]() -> ByteReader {
    return [=](std::uint64_t at, std::span<std::byte> into) { scratch->read(at, into); };
  };
  return make_binary_table(std::move(about), {{std::move(plane)}, open});
}

}  // namespace lodestream::formats::mesh
