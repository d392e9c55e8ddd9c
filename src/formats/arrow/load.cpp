#include "formats/arrow/module.hpp"
#include "formats/module.hpp"

namespace lodestream::formats {

const ArrowModule& arrow_module() {
  static const auto& module =
      load_module<ArrowModule>(LODESTREAM_ARROW_MODULE, "kLodestreamArrow", "CSV and Parquet");
  return module;
}

}  // namespace lodestream::formats
