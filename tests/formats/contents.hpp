#pragma once

#include <fmt/format.h>

#include <map>

#include "formats/support.hpp"

namespace lodestream::formats::test {

using Numbers = std::vector<double>;
using Texts = std::vector<std::string>;

/// All that a source gives, read through once.
struct Contents {
  Contents() = default;
  explicit Contents(const RecordSource& source)
      : schema(source.schema()),
        records(records_of(source, 700)),
        dropped(source.dropped()),
        depths(source.color_depths()) {
    for (const Field& field : schema.fields) labels[field.name] = source.labels(field);
  }

  [[nodiscard]] std::size_t count() const { return records.size() / schema.record_size; }

  [[nodiscard]] const Field& field(const std::string& name) const {
    if (schema.find(name) == nullptr) throw std::runtime_error("no field " + name);
    return *schema.find(name);
  }

  [[nodiscard]] Numbers numbers(const std::string& name, std::size_t component = 0) const {
    const Field& of = field(name);
    Numbers values;
    for (std::size_t at = of.offset; at < records.size(); at += schema.record_size) {
      values.push_back(visit(of.type, [&]<class T>(T) {
        return static_cast<double>(get<T>(records, at + (component * sizeof(T))));
      }));
    }
    return values;
  }

  /// All components of each record in turn.
  [[nodiscard]] Numbers triples(const std::string& name = "position") const {
    const std::array parts{numbers(name, 0), numbers(name, 1), numbers(name, 2)};
    Numbers values;
    for (std::size_t index = 0; index < 3 * count(); ++index) {
      values.push_back(parts.at(index % 3)[index / 3]);
    }
    return values;
  }

  [[nodiscard]] Texts texts(const std::string& name) const {
    const Field& of = field(name);
    Texts values;
    for (std::size_t at = of.offset; at < records.size(); at += schema.record_size) {
      const std::string bytes = records.substr(at, of.components);
      values.push_back(of.categorical ? labels.at(name).at(get<std::uint32_t>(records, at))
                                      : bytes.substr(0, bytes.find('\0')));
    }
    return values;
  }

  Schema schema;
  std::string records;
  std::uint64_t dropped = 0;
  std::vector<std::uint8_t> depths;
  std::map<std::string, Texts> labels;
};

class TablesTest : public FormatsTest {
 protected:
  Contents read_all(const std::vector<fs::path>& files, const OpenOptions& options = {}) {
    Contents contents;
    read_with(files, options, listener, [&](const RecordSource& source) {
      std::ignore = source.sample(100);
      contents = Contents(source);
    });
    return contents;
  }

  Contents read(const std::string& name, const std::string& bytes,
                const OpenOptions& options = {}) {
    return read_all({save(name, bytes)}, options);
  }

  std::string error(const std::string& name, const std::string& bytes,
                    const OpenOptions& options = {}) {
    return error_of([&] { read(name, bytes, options); });
  }
};

}  // namespace lodestream::formats::test
