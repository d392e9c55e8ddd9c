#pragma once

namespace lodestream::viewer {

struct PageFile {
  const char* name;
  const char* begin;
  const char* end;
};

/// The files of web/, and then one whose name is null. The build writes its definition.
extern const PageFile kPageFiles[];  // NOLINT(*-avoid-c-arrays): only the build knows how many

}  // namespace lodestream::viewer
