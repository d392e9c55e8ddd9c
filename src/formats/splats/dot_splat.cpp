#include <cmath>
#include <cstring>

#include "base/fail.hpp"
#include "formats/splats/readers.hpp"
#include "formats/splats/row_file.hpp"
#include "formats/text_table/rows.hpp"

namespace lodestream::formats::splats {
namespace {

struct Row {
  std::array<float, 3> position;
  std::array<float, 3> scale;
  std::array<std::uint8_t, 3> color;
  std::uint8_t opacity;
  std::array<std::uint8_t, 4> rotation;  ///< w first; 128 stands for 0
};

static_assert(sizeof(Row) == 32);

class DotSplatFile final : public RowFile {
 public:
  explicit DotSplatFile(const File& file)
      : RowFile({.path = file.path(), .count = file.size() / sizeof(Row)}, {{0, sizeof(Row)}}) {}

 private:
  void decode(Rows rows, Splats& into) const override {
    for (std::size_t splat = 0; splat < into.count; ++splat) {
      Row row{};
      std::memcpy(&row, rows[0] + (splat * sizeof row), sizeof row);
      put(into.position, splat, row.position);
      for (std::size_t index = 0; index < 3; ++index) {
        into.log_scale[index][splat] = std::log(std::abs(row.scale[index]));
        into.color[index][splat] = static_cast<float>(row.color[index]) / 255;
      }
      for (std::size_t index = 0; index < 4; ++index) {
        into.rotation[index][splat] = static_cast<float>(row.rotation[index] - 128);
      }
      into.opacity[splat] = static_cast<float>(row.opacity) / 255;
    }
  }
};

}  // namespace

std::unique_ptr<SplatFile> open_dot_splat(const File& file) {
  if (const std::string start = read_text(file, 0, 11); start == "ply\nformat ") {
    fail("{}: is a PLY file; end its name in .ply", file.path().string());
  }
  if (file.size() % sizeof(Row) != 0) {
    fail(
        "{}: the file is truncated: its size is no multiple of a splat's {} bytes; get a whole "
        "copy",
        file.path().string(), sizeof(Row));
  }
  return std::make_unique<DotSplatFile>(file);
}

}  // namespace lodestream::formats::splats
