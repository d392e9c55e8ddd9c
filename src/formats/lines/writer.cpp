#include <algorithm>
#include <bit>
#include <cstring>

#include "base/fail.hpp"
#include "formats/exporting.hpp"
#include "formats/lines/lines.hpp"
#include "formats/ply/comments.hpp"
#include "formats/text.hpp"
#include "scene/line_record.hpp"

namespace lodestream::formats::lines {
namespace {

// Numbers vertices, alike if all their bytes are. To bound its memory it forgets now and then.
class Welder {
 public:
  explicit Welder(std::size_t size)
      : size_(size), slots_(2 * std::bit_floor(std::max<std::size_t>(kRoom / (size + 8), 1))) {}

  /// The number of `vertex`, and whether it is new.
  std::pair<std::uint64_t, bool> number(const std::byte* vertex) {
    if (2 * (count_ - forgotten_) == slots_.size()) {
      std::ranges::fill(slots_, 0);
      known_.clear();
      forgotten_ = count_;
    }
    std::size_t at = std::hash<std::string_view>()({reinterpret_cast<const char*>(vertex), size_});
    for (;; ++at) {
      std::uint32_t& slot = slots_[at & (slots_.size() - 1)];
      if (slot == 0) {
        append(known_, {vertex, size_});
        slot = static_cast<std::uint32_t>(count_ - forgotten_ + 1);
        return {count_++, true};
      }
      if (std::memcmp(&known_[(slot - 1) * size_], vertex, size_) == 0)
        return {forgotten_ + slot - 1, false};
    }
  }
  [[nodiscard]] std::uint64_t count() const { return count_; }

 private:
  static constexpr std::size_t kRoom = 24 << 20;

  std::size_t size_;
  std::vector<std::uint32_t> slots_;  // a place in `known_`, from 1, or 0
  Bytes known_;
  std::uint64_t forgotten_ = 0;
  std::uint64_t count_ = 0;
};

// Turns vertices into the rows of the file.
class VertexRows {
 public:
  VertexRows(const RecordSource& source, const File& output, Monitor& monitor)
      : output_(output), comments_(ply::up_comment(source.schema().up)) {
    Schema vertices = source.schema();
    vertices.fields.resize(vertex_fields(vertices).size());
    vertices.axis_names = {"x", "y", "z"};
    // Like the coordinates, the radii of a skeleton come back without `--scale`.
    for (Field& field : vertices.fields) {
      if (field.name == field_names::kRadius &&
          source.schema().find(field_names::kTrack) == nullptr)
        field.scale = 1;
    }
    const bool shallow = std::ranges::count(source.color_depths(), 16) == 0;
    UniqueNames names;
    bool has_text = false;
    for (ExportColumn& column : export_columns(vertices)) {
      const Field& field = column.field;
      has_text = has_text || column.is_text() || field.categorical;
      if (column.is_text()) continue;
      ScalarType type = field.type;
      if (!column.is_plain() || ply::type_name(type).empty()) type = ScalarType::f64;
      if (field.name == field_names::kColor && type == ScalarType::u16 && shallow)
        type = ScalarType::u8;
      const std::string name = names.claim(ply::as_word(column.name));
      declarations_ += fmt::format("property {} {}\n", ply::type_name(type), name);
      if (std::ranges::count(vertices.dimensions, field.name) > 0) {
        comments_ += fmt::format("comment {}{}\n", ply::kDimensionComment, name);
      }
      properties_.emplace_back(std::move(column), type);
    }
    if (has_text) {
      monitor.warn(fmt::format("{}: PLY has no text, so columns of text are numbered or left out",
                               output.path().string()));
    }
  }

  [[nodiscard]] const std::string& comments() const { return comments_; }
  [[nodiscard]] const std::string& declarations() const { return declarations_; }

  void add(const std::byte* vertex, Bytes& rows) const {
    for (const auto& [column, type] : properties_) {
      const double stored = column.field.read(vertex);
      if (std::abs(stored) >= 0x1p53 && ply::type_name(column.field.type).empty()) {
        fail("{}: {} has integers too long for PLY; build the lines without it",
             output_.path().string(), column.name);
      }
      const double value = column.is_plain() ? stored : column.value(stored);
      visit(type, [&]<class T>(T) { append(rows, bytes_of(static_cast<T>(value))); });
    }
  }

 private:
  const File& output_;
  std::string comments_;
  std::vector<std::pair<ExportColumn, ScalarType>> properties_;
  std::string declarations_;
};

}  // namespace

// The vertices go first and are counted only as they are written, so the header is written last.
void write_ply(const RecordSource& source, const File& output, Workers& /*workers*/,
               Monitor& monitor) {
  const Schema& schema = source.schema();
  if (!is_line_schema(schema) || source.count() > std::numeric_limits<std::int32_t>::max() / 2) {
    fail("{}: the lines are damaged, or more than the 2^30 that PLY holds", output.path().string());
  }
  const VertexRows vertex_rows(source, output, monitor);
  const auto header = [&](std::uint64_t vertices) {
    const std::string count = fmt::to_string(vertices);
    return fmt::format(
        "ply\nformat binary_little_endian 1.0\ncomment lines{:{}}\n{}element vertex {}\n{}"
        "element edge {}\nproperty int vertex1\nproperty int vertex2\nend_header\n",
        "", 12 - count.size(), vertex_rows.comments(), count, vertex_rows.declarations(),
        source.count());
  };
  const std::size_t size = vertex_size(schema);
  std::uint64_t offset = header(0).size();
  Bytes scratch(4096 * schema.record_size);
  Bytes rows;
  std::uint64_t done = 0;
  for (const bool edges : {false, true}) {
    Welder welder(size);
    for (std::size_t part = 0; part < source.part_count(); ++part) {
      monitor.throw_if_cancelled();
      source.read(part, scratch, [&](std::span<const std::byte> records) {
        rows.clear();
        for (; !records.empty(); records = records.subspan(schema.record_size), ++done) {
          for (const std::byte* vertex : {records.data(), records.data() + size}) {
            const auto [number, is_new] = welder.number(vertex);
            if (edges) append(rows, bytes_of(static_cast<std::int32_t>(number)));
            if (!edges && is_new) vertex_rows.add(vertex, rows);
          }
        }
        output.write(std::exchange(offset, offset + rows.size()), rows);
      });
      monitor.progress("Writing", done, 2 * source.count());
    }
    const std::string text = header(welder.count());
    output.write(0, std::as_bytes(std::span(text)));
  }
}

}  // namespace lodestream::formats::lines
