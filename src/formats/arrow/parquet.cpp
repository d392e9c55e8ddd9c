#include "formats/arrow/module.hpp"
namespace lodestream::formats {
std::unique_ptr<ParquetFile> open_arrow_parquet(const std::string&) {
  return nullptr;
}
}  // namespace lodestream::formats
