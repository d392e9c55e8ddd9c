#include "formats/ply/indexed_writer.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/fail.hpp"

namespace lodestream::formats::ply {

// The vertices are counted only as they are written, so the header is written last, and a comment
// makes up for the digits that their number lacks.
void write_indexed(const IndexedFile& file, const RecordSource& source, const File& output,
                   Workers& workers, Monitor& monitor) {
  constexpr std::size_t kBlock = 1 << 20;
  const auto header = [&](std::uint64_t vertices) {
    const std::string count = fmt::to_string(vertices);
    return fmt::format("ply\nformat binary_little_endian 1.0\ncomment {}{:{}}\n{}",
                       source.schema().kind == ElementKind::lines ? "lines" : "mesh", "",
                       12 - count.size(), file.header(count));
  };
  const File waiting =
      File::create_nameless(std::filesystem::absolute(output.path()).parent_path(), output.path());
  std::uint64_t output_end = header(0).size();
  std::uint64_t waiting_end = 0;
  std::string vertices;
  std::string elements;
  const auto flush = [](const File& to, std::uint64_t& end, std::string& rows) {
    to.write(std::exchange(end, end + rows.size()), std::as_bytes(std::span(rows)));
    rows.clear();
  };

  std::uint64_t count = 0;
  read_in_order(source, workers, monitor, [&](std::span<const std::byte> records) {
    count = file.add(records, vertices, elements);
    if (count > std::numeric_limits<std::int32_t>::max()) {
      fail("{}: PLY cannot number so many vertices; keep the store", output.path().string());
    }
    if (vertices.size() > kBlock) flush(output, output_end, vertices);
    if (elements.size() > kBlock) flush(waiting, waiting_end, elements);
  });

  flush(output, output_end, vertices);
  for (std::uint64_t at = 0; at < waiting_end; at += kBlock) {
    monitor.throw_if_cancelled();
    vertices.resize(std::min<std::uint64_t>(kBlock, waiting_end - at));
    waiting.read(at, std::as_writable_bytes(std::span(vertices)));
    flush(output, output_end, vertices);
  }
  flush(output, output_end, elements);
  output.write_text(header(count));
}

}  // namespace lodestream::formats::ply
