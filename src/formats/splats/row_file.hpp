#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/file.hpp"
#include "formats/splats/splat_file.hpp"
#include "formats/table/context.hpp"

namespace lodestream::formats::splats {

/// A stretch of a file with a row of fixed size for each splat.
struct Strip {
  std::uint64_t start = 0;
  std::size_t row_size = 0;
  /// There is one row for each `Splats::kCapacity` splats instead.
  bool shared = false;
};

/// Splats whose bytes lie in strips, either in their own file or in what it was inflated to.
class RowFile : public SplatFile {
 public:
  void read(std::size_t part, const Consumer& consume) const final;
  void sample(std::size_t wanted, const Consumer& consume) const final;

 protected:
  /// The first row to decode in each strip.
  using Rows = std::span<const std::uint8_t* const>;

  /// Fills in the parts of `about`. Without `inflated`, the strips are in `about.path`.
  RowFile(Description about, std::vector<Strip> strips, std::shared_ptr<File> inflated = nullptr);

  /// Decodes `into.count` splats, which all have the same row of a shared strip.
  virtual void decode(Rows rows, Splats& into) const = 0;

  [[nodiscard]] std::size_t row_size(std::size_t strip) const { return strips_[strip].row_size; }

 private:
  class Reader;

  std::vector<Strip> strips_;
  std::shared_ptr<File> inflated_;
};

/// Appends to the nameless file that the compressed inputs of a layer share.
class Spill {
 public:
  explicit Spill(Context& context);

  [[nodiscard]] const std::shared_ptr<File>& file() const { return file_; }
  [[nodiscard]] std::uint64_t end() const { return end_; }
  void append(std::span<const std::byte> bytes);

 private:
  Monitor& monitor_;
  std::shared_ptr<File> file_;
  std::uint64_t end_;
};

/// The unit quaternion whose part at `largest` is left out, and whose `others` are in order.
[[nodiscard]] std::array<float, 4> complete_quaternion(const std::array<float, 3>& others,
                                                       std::size_t largest);

/// Sets one splat's value in each of `rows`.
template <class Rows, class T, std::size_t kSize>
void put(Rows& rows, std::size_t splat, const std::array<T, kSize>& values) {
  for (std::size_t index = 0; index < kSize; ++index) rows[index][splat] = values[index];
}

}  // namespace lodestream::formats::splats
