#pragma once

#include <filesystem>
#include <memory>

#include "formats/ply/header.hpp"
#include "formats/splats/splat_file.hpp"
#include "formats/table/context.hpp"

/// The splat formats. A file may hold no splats.
namespace lodestream::formats::splats {

/// The PLY file of the original 3D Gaussian Splatting.
[[nodiscard]] std::unique_ptr<SplatFile> open_inria(const std::filesystem::path& path,
                                                    const ply::Header& header, Context& context);

}  // namespace lodestream::formats::splats
