#include "base/fail.hpp"
#include "formats/ply/rows.hpp"
#include "formats/tables.hpp"

namespace lodestream::formats {

void write_ply(const RecordSource& source, const File& output, Workers& workers, Monitor& monitor) {
  const Schema& schema = source.schema();
  const ply::VertexRows rows(schema, source, output, monitor);
  const std::string header =
      fmt::format("ply\nformat binary_little_endian 1.0\nelement vertex {}\n{}end_header\n",
                  source.count(), rows.declarations());
  output.write_text(header);
  const std::uint64_t written =
      write_records(source, output, header.size(), workers, monitor,
                    [&](std::span<const std::byte> records, std::string& into) {
                      rows.add(records, schema.record_size, into);
                    });
  if (written != source.count()) {
    fail("{}: the scene has {} points, not the {} that it counts; build it again",
         output.path().string(), written, source.count());
  }
}

}  // namespace lodestream::formats
