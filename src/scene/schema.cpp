#include "scene/schema.hpp"

#include <algorithm>

namespace lodestream {

const Field* Schema::find(std::string_view name) const {
  const auto found = std::ranges::find(fields, name, &Field::name);
  return found == fields.end() ? nullptr : &*found;
}

const Field* Schema::radius() const {
  const Field* field = find(field_names::kRadius);
  return field != nullptr && field->components == 1 && !field->categorical ? field : nullptr;
}

}  // namespace lodestream
