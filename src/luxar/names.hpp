#pragma once

// What a store calls things, by `ElementKind`.

#include <array>

namespace lodestream::luxar {

inline constexpr std::array kLeafTypes = {"points", "gsplats", "lines", "mesh"};
inline constexpr std::array kPositionNames = {"positions", "centers", "vertices", "vertices"};
inline constexpr std::array kCountNames = {"n_points", "n_splats", "n_segments", "n_faces"};

}  // namespace lodestream::luxar
