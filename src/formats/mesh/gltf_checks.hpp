// assimp trusts much of a glTF document, so it is checked first.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "formats/mesh/model.hpp"

namespace lodestream::formats::mesh {

/// Empty if `object` has no such list.
[[nodiscard]] const nlohmann::json& list_in(const nlohmann::json& object, const char* key);

/// 0 if `object` has no such key. @throws std::invalid_argument unless it is a count or an index.
[[nodiscard]] std::uint64_t whole_in(const nlohmann::json& object, const std::string& key);

/// Whether an attribute of vertices is used.
[[nodiscard]] bool is_drawn(std::string_view attribute);

/// Refuses what assimp would read wrongly, out of bounds or without end. `bytes` are held already.
/// @throws Error, std::invalid_argument or nlohmann::json::exception
void check_gltf(const Reading& reading, const nlohmann::json& document, double bytes);

}  // namespace lodestream::formats::mesh
