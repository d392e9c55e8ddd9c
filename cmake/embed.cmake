include_guard()

# lodestream_embed(TARGET NAMESPACE FUNCTION FOLDER PATTERN...) puts the files under FOLDER that
# match a PATTERN into TARGET, and defines there
#
#   std::span<const lodestream::EmbeddedFile> NAMESPACE::FUNCTION();
#
# The assembler includes them, so an edit to one costs a moment.
function(lodestream_embed target namespace function folder)
  list(TRANSFORM ARGN PREPEND ${folder}/ OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${patterns})
  set(contents "")
  set(rows "")
  foreach(path IN LISTS files)
    file(RELATIVE_PATH name ${folder} ${path})
    string(MD5 hash ${name})
    set(begin lodestream_${function}_${hash})
    string(APPEND contents "extern \"C\" const char ${begin}[], ${begin}_end[];\n"
      "asm(\".pushsection .rodata; .hidden ${begin}, ${begin}_end\\n\"\n"
      "    \"${begin}: .incbin \\\"${path}\\\"\\n${begin}_end: .popsection\");\n")
    string(APPEND rows "{\"${name}\", ${begin}, ${begin}_end},\n")
  endforeach()
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[// ccache:disable
#include "base/embedded.hpp"
@contents@namespace @namespace@ {
std::span<const EmbeddedFile> @function@() {
  static constexpr EmbeddedFile kFiles[] = {
@rows@};
  return kFiles;
}
}
]])
  target_sources(${target} PRIVATE ${source})
  set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES
                              OBJECT_DEPENDS "${files}" SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
