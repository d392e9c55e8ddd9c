# Shows that the simulator catches a fault planted in the real library, for each of its promises.

# Its objects must be replaceable one by one.
set_target_properties(lodestream_lod PROPERTIES UNITY_BUILD OFF)

# Replaces `right` by `wrong` in a copy of src/lod/FILE, whose symbols the linker then takes in
# place of the library's, and expects the simulator to report `promise` as broken.
function(plant name file right wrong promise)
  set(source ${PROJECT_SOURCE_DIR}/src/lod/${file})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(READ ${source} text)
  string(REPLACE "${right}" "${wrong}" faulty "${text}")
  if(faulty STREQUAL text)
    message(WARNING "${source} no longer has `${right}`: plant ${name} elsewhere")
  endif()
  set(copy ${CMAKE_CURRENT_BINARY_DIR}/planted/${name}.cc)
  file(CONFIGURE OUTPUT ${copy} CONTENT "@faulty@" @ONLY)
  add_executable(lod_planted_${name} ${copy})
  set_target_properties(lod_planted_${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_compile_options(lod_planted_${name} PRIVATE -O0 -w)
  target_link_libraries(lod_planted_${name} PRIVATE lod_simulation)
  add_test(NAME lod_simulator_catches_${name} COMMAND lod_planted_${name})
  set_tests_properties(lod_simulator_catches_${name} PROPERTIES
                       PASS_REGULAR_EXPRESSION "broken: ${promise}")
endfunction()

plant(ignored_budget_cut requests.cpp
      "backlog.dissolves_cut =" "if (!urgent.empty()) backlog.dissolves_cut ="
      "the budget holds")
plant(evicted_picture memory.cpp
      "|| shown.keeps(level)" "|| shown.wants(level)"
      "nothing shown is released")
plant(shown_while_loading choose.cpp
      "return index_.levels[at].ready ||" "return index_.levels[at].loading || index_.levels[at].ready ||"
      "nothing unready is shown")
plant(opened_on_first_child choose.cpp
      "std::ranges::all_of(children, [&](NodeIndex child) { return record"
      "std::ranges::any_of(children, [&](NodeIndex child) { return record"
      "no drawn region goes empty")
plant(restless_fit fit.cpp
      "kIncumbentBonus = 1.1F" "kIncumbentBonus = 0.5F"
      "it comes to rest")
plant(forgotten_wake_up frame.cpp
      ".next_evaluation = backlog.next_request" ".next_evaluation = kInfinity"
      "(its own wake-ups|a capture's frame is finished)")
plant(film_follows_cache fit.cpp
      "state.wanted && state.fitted >= level" "index_.levels[group.first_level + level].ready"
      "a (film does not depend on loading|range equals)")
