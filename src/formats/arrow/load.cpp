#include "base/companions.hpp"
#include "formats/arrow/module.hpp"

namespace lodestream::formats {

const ArrowModule& arrow_module() {
  static const auto& module =
      *Library("liblodestream_arrow.so", "CSV and Parquet").find<ArrowModule>("kLodestreamArrow");
  return module;
}

}  // namespace lodestream::formats
