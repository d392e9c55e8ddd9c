#pragma once

#include <gmock/gmock.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "formats/formats.hpp"

namespace lodestream::formats::test {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

template <class T>
T get(const std::string& bytes, std::size_t offset) {
  T value;
  std::memcpy(&value, &bytes.at(offset), sizeof value);
  return value;
}

template <class T>
void put(std::string& bytes, std::size_t offset, T value) {
  std::memcpy(&bytes.at(offset), &value, sizeof value);
}

/// Offsets in the header, from the LAS 1.4 specification.
inline constexpr std::size_t kPointsOffsetAt = 96;
inline constexpr std::size_t kFormatAt = 104;
inline constexpr std::size_t kRecordSizeAt = 105;
inline constexpr std::size_t kLegacyCountAt = 107;
inline constexpr std::size_t kScaleAt = 131;
inline constexpr std::size_t kOffsetAt = 155;
inline constexpr std::size_t kBoundsAt = 179;
inline constexpr std::size_t kCountAt = 247;

struct TestVlr {
  std::string user;
  std::uint16_t id;
  std::string data;
};

/// A LAS file laid out from the specification, with none of the code under test.
struct TestLas {
  /// `count` records of seeded random bits.
  explicit TestLas(int point_format, std::size_t count = 100, std::size_t extra_bytes = 0);

  int format;
  int minor = 4;
  std::size_t record_size;
  std::array<double, 3> scale{0.01, 0.01, 0.01};
  std::array<double, 3> offset{};
  std::vector<TestVlr> vlrs;
  std::vector<TestVlr> evlrs;  ///< a waveform record must be the first
  std::string records;

  [[nodiscard]] std::size_t count() const { return records.size() / record_size; }
  /// Sets the value at `offset` in each record to `value(index)`.
  template <class Value>
  TestLas& fill(std::size_t at, Value value) {
    for (std::size_t index = 0; index < count(); ++index) {
      put(records, (index * record_size) + at, value(static_cast<int>(index)));
    }
    return *this;
  }
  /// Puts point i at i * `step`.
  TestLas& line(std::array<int, 3> step, std::array<int, 3> start = {});
  [[nodiscard]] std::string bytes() const;
};

TestVlr wkt(const std::string& text);
TestVlr geotiff(const std::vector<std::array<std::uint16_t, 2>>& keys);
/// One entry of an extra-bytes record.
std::string descriptor(const std::string& name, int type, int options = 0,
                       std::array<double, 3> scale = {}, std::array<double, 3> offset = {});

class Listener : public Monitor {
 public:
  void progress(std::string_view stage, std::uint64_t done, std::uint64_t total) override;
  void warn(std::string_view message) override { warnings.emplace_back(message); }
  [[nodiscard]] bool cancelled() const override { return stop; }

  std::vector<std::string> warnings;
  std::string finished_stage;
  bool stop = false;

 private:
  std::mutex mutex_;
};

/// Every record of `source`, read through a scratch buffer of `piece` records and a bit.
std::string records_of(const RecordSource& source, std::size_t piece = 1000);
/// The stored numbers of one component of a field.
std::vector<double> column(const RecordSource& source, std::string_view name, int component = 0);
/// Source coordinates along one axis.
std::vector<double> coordinates(const RecordSource& source, int axis);
std::vector<std::string> names_of(const Schema& schema);
std::string content_of(const fs::path& path);
/// The message of the `Error` that `work` throws, or nothing.
std::string error_of(const std::function<void()>& work);

/// A folder of its own for each test.
class FormatsTest : public testing::Test {
 protected:
  FormatsTest();
  ~FormatsTest() override;

  fs::path save(const std::string& name, const std::string& bytes) const;
  std::unique_ptr<RecordSource> open_file(const fs::path& path, const OpenOptions& options = {});
  /// Opens `files` as one layer, saved as 0.las, 1.las and so on.
  std::unique_ptr<RecordSource> open_all(const std::vector<TestLas>& files);
  fs::path write_to(const std::string& name, const RecordSource& source, unsigned threads = 2);
  /// The bytes of `las` as a LAZ file.
  std::string compressed(const TestLas& las);
  /// The error from opening, sampling and reading `bytes` as bad.laz, or nothing.
  std::string refusal(const std::string& bytes);

  fs::path folder;
  Listener listener;
};

/// Skips without the real files, or fails under CI.
class RealFilesTest : public FormatsTest {
 protected:
  struct Row {
    fs::path path;
    std::uint64_t count = 0;
    std::array<double, 3> min{};
    std::array<double, 3> max{};
  };

  void SetUp() override;

  fs::path points;
  std::vector<Row> manifest;  ///< the LAS and LAZ files that have points
};

}  // namespace lodestream::formats::test
