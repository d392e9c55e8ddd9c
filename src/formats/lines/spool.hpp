#pragma once

#include <map>

#include "formats/bytes.hpp"
#include "formats/formats.hpp"
#include "formats/input.hpp"
#include "scene/line_record.hpp"

namespace lodestream::formats::lines {

/// A layer of segments. Joining needs a whole file or track at once, so they are all made while
/// the layer is opened, and wait in a scratch file.
class Spool final : public Input {
 public:
  /// What belongs to a segment as a whole.
  struct [[gnu::packed]] Tail {
    float starts = 0;
    std::uint32_t track = 0;
    std::uint16_t period = 0;
  };
  /// How much of a `Tail` the records have.
  enum class Content : std::uint8_t { lines, tracks, tracks_in_time };

  /// With `Content::tracks_in_time`, the first dimension of `vertices` is the time.
  Spool(const std::filesystem::path& path, const Schema& vertices, Content content,
        const OpenOptions& options);

  void add(const std::byte* start, const std::byte* end, const Tail& tail);
  /// Call it after the last `add`.
  void finish();

  [[nodiscard]] std::uint64_t count() const override { return count_; }
  [[nodiscard]] std::size_t part_count() const override;
  void read(std::size_t part, std::span<std::byte> scratch, const Consumer& consume) const override;
  [[nodiscard]] Bytes sample(std::size_t wanted) const override;
  [[nodiscard]] std::vector<std::uint8_t> color_depths() const override { return depths; }
  [[nodiscard]] std::uint64_t dropped() const override { return left_out; }
  [[nodiscard]] std::vector<std::string> labels(const Field& field) const override;
  [[nodiscard]] FormatHeader header() const override;

  // For the reader to fill in.
  std::vector<std::uint8_t> depths;
  std::uint64_t left_out = 0;
  std::vector<double> steps;
  /// By the offset of the field in a vertex.
  std::map<std::size_t, std::vector<std::string>> texts;

 private:
  File file_;
  std::size_t vertex_size_;
  bool timed_;
  std::vector<const Field*> dimensions_;  // of a vertex
  LineHeader header_;
  Bytes waiting_;
  std::size_t waiting_size_ = 0;
  std::uint64_t count_ = 0;
};

}  // namespace lodestream::formats::lines
