#include "engine/luxar_export/json.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/fail.hpp"

namespace lodestream::engine::luxar_export {

Json::Json(std::initializer_list<Member> members) {
  for (const auto& [key, value] : members) insert(Json(key).text_ + ':' + value.text_);
}

Json::Json(std::string_view text)
    : text_(nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)) {}

Json::Json(double number) : text_(fmt::format("{}", number)) {
  if (!std::isfinite(number))
    fail("the scene is too large for the 32-bit floats of a Luxar store; scale it down");
}

void Json::add(const Json& members) {
  if (members.text_.size() > 2)
    insert(std::string_view(members.text_).substr(1, members.text_.size() - 2));
}

void Json::insert(std::string_view entry) {
  if (text_.size() > 2) text_.insert(text_.size() - 1, ",");
  text_.insert(text_.size() - 1, entry);
}

}  // namespace lodestream::engine::luxar_export
