#include "formats/lines/lines.hpp"

#include "formats/lines/graph.hpp"
#include "formats/lines/tracks.hpp"

namespace lodestream::formats::lines {

std::unique_ptr<Input> open(std::span<const std::filesystem::path> files,
                            const OpenOptions& options, Monitor& monitor) {
  return (options.tracks.empty() ? open_graphs : open_tracks)(files, options, monitor);
}

}  // namespace lodestream::formats::lines
