#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>

#include "formats/ply/header.hpp"
#include "formats/splats/splat_file.hpp"
#include "formats/table/context.hpp"

/// The splat formats, and what they share. A file may hold no splats.
namespace lodestream::formats::splats {

/// The PLY file of the original 3D Gaussian Splatting.
[[nodiscard]] std::unique_ptr<SplatFile> open_inria(const std::filesystem::path& path,
                                                    const ply::Header& header, Context& context);
/// SuperSplat's PLY file, with 16 bytes a splat.
[[nodiscard]] std::unique_ptr<SplatFile> open_compressed_ply(const File& file,
                                                             const ply::Header& header,
                                                             Context& context);
/// A `.splat` file: 32 bytes a splat, and no header.
[[nodiscard]] std::unique_ptr<SplatFile> open_dot_splat(const File& file);
[[nodiscard]] std::unique_ptr<SplatFile> open_spz(const File& file, Context& context);
/// A `.sog` archive, or the `meta.json` of one that is not zipped.
[[nodiscard]] std::unique_ptr<SplatFile> open_sog(const std::filesystem::path& path,
                                                  Context& context);

/// The degree at which to read a file that has `scalars` harmonics for each splat. Warns if that
/// leaves some out, and refuses a number that no degree has.
[[nodiscard]] int usable_degree(const std::filesystem::path& path, std::size_t scalars,
                                Context& context);

/// Warns that opacities above 1, which some programs give to merged splats, are read as 1.
void warn_of_opacities(const std::filesystem::path& path, Context& context);

/// Comments in a PLY header, as they are written; they are read in any case.
namespace comments {
/// Brush's way of saying that the splats were trained with anti-aliasing.
inline constexpr std::string_view kAntialiased = "SplatRenderMode: mip";
}  // namespace comments

/// Fills in what the comments of a PLY file say.
void apply_comments(const ply::Header& header, SplatFile::Description& about);

/// PLY files have all harmonics of red, then of green, then of blue. This names the property that
/// holds the one at `index` in a record, in a file that has `scalars` of them.
[[nodiscard]] std::string harmonic_name(std::size_t index, std::size_t scalars);

}  // namespace lodestream::formats::splats
