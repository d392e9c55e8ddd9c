/* lodestream::lod for C and for other languages' foreign-function interfaces. Link the shared
 * library lodestream::lod_c.
 *
 * Names and contracts are those of lodestream/lod.hpp, which is the manual. The differences:
 *  - the registry counts bytes itself, so the host follows the plan's `load` and `release`;
 *  - boxes have three dimensions;
 *  - a call that can go wrong returns false, NULL or node 0, and `lod_error` says why.
 *
 * Threads. Use a registry from one thread at a time. Registries share nothing.
 * Pointers must be valid, except those of empty arrays and where NULL is given a meaning. What is
 * passed in is copied. What is returned belongs to the registry, and is valid until the next call
 * of the same function; a plan, for as long as lodestream/lod/plan.hpp says. */
#ifndef LODESTREAM_LOD_H
#define LODESTREAM_LOD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct lod_registry lod_registry;
typedef uint64_t lod_node; /* 0 is the top of the scene. */

enum { LOD_COVERAGE, LOD_SCREEN_AREA, LOD_FOOTPRINT };
enum { LOD_POINTS, LOD_SPLATS, LOD_LINES, LOD_MESH };
enum { LOD_LOADING, LOD_SETTLED, LOD_BUDGET_LIMITED, LOD_FAILED };
enum {
  LOD_REASON_PICKED,
  LOD_REASON_OFF_SCREEN,
  LOD_REASON_LOCKED,
  LOD_REASON_HELD,
  LOD_REASON_LOADING,
  LOD_REASON_BUDGET,
  LOD_REASON_FAILED,
  LOD_REASON_HIDDEN
};

typedef struct {
  double tolerance_px, detail, hysteresis, margin_px, dissolve, headroom;
  uint32_t max_loads;
  bool finest;
} lod_settings;

typedef struct {
  double min[3], max[3];
} lod_box;

typedef struct {
  uint64_t key, bytes;
  double threshold, error;
  float reference_energy;
  uint8_t element;
  bool subtree; /* Not geometry: nodes are placed in it. */
} lod_level;

typedef struct {
  uint64_t key;
  lod_box box;
  double error;
  uint64_t bytes, count;
  bool has_children;
} lod_tree_node;

typedef struct {
  lod_node layer;
  uint32_t slice;
} lod_slice_choice;

typedef struct {
  double eye[3], forward[3], up[3];
  double fov_y;       /* In radians; 0 for an orthographic camera. */
  double half_height; /* Of an orthographic camera. */
  double near_plane, far_plane;
  uint32_t width, height;
  const lod_slice_choice* slices;
  size_t slice_count;
} lod_view;

typedef struct {
  double time;
  const lod_view* views;
  size_t view_count;
  const lod_view* upcoming;
  size_t upcoming_count;
  uint64_t version;
  bool has_version, playing;
} lod_frame;

typedef struct {
  uint64_t key;
  float start, weight, brightness;
  bool on_screen;
} lod_draw;

typedef struct {
  const lod_draw* draws;
  size_t count;
} lod_draw_list;

typedef struct {
  uint64_t id, key, bytes, version;
  uint32_t increment;
  bool prefetch;
} lod_load;

typedef struct {
  lod_node node;
  uint64_t key;
} lod_expansion;

typedef struct {
  lod_node node;
  const char* text;
} lod_warning;

typedef struct {
  const lod_draw_list* draw; /* One per view. */
  const uint64_t* release;   /* Keys. */
  const uint64_t* cancel;    /* Ids of loads. */
  const lod_load* load;
  const lod_expansion* expand;
  const lod_node* resync;
  const lod_warning* warnings;
  size_t draw_count, release_count, cancel_count, load_count, expand_count, resync_count,
      warning_count;
  const char* failure; /* The reason, if the state is LOD_FAILED; otherwise NULL. */
  lod_node failed_node;
  uint64_t failed_key, wanted_bytes, ample_bytes;
  double next_evaluation;
  uint32_t failed_level;
  uint8_t state;
  bool skipped;
} lod_plan;

typedef struct {
  int64_t count; /* Negative if unknown. */
  float energy;  /* Negative if unknown. */
  bool complete;
} lod_increment;

lod_settings lod_default_settings(void);
/* Starts with the default settings. NULL if memory has run out. */
lod_registry* lod_create(uint64_t budget, bool capture);
void lod_destroy(lod_registry* registry);
/* Why the last call that failed did. */
const char* lod_error(const lod_registry* registry);
bool lod_set_settings(lod_registry* registry, const lod_settings* settings);
void lod_set_budget(lod_registry* registry, uint64_t budget);
uint64_t lod_resident(const lod_registry* registry);

/* Each adds a node to level `in_level` of `parent`. A group's or partition's box may be NULL. */
lod_node lod_add_group(lod_registry* registry, lod_node parent, uint32_t in_level,
                       const lod_box* box, uint8_t selector, const lod_level* levels, size_t count,
                       uint32_t default_level);
lod_node lod_add_partition(lod_registry* registry, lod_node parent, uint32_t in_level,
                           const lod_box* box);
/* One root makes a tree, several a set of slices, in which an all-zero root is empty. */
lod_node lod_add_trees(lod_registry* registry, lod_node parent, uint32_t in_level,
                       const lod_tree_node* roots, size_t count, uint32_t levels);
bool lod_add_children(lod_registry* registry, lod_node node, const lod_tree_node* children,
                      size_t count);
bool lod_remove(lod_registry* registry, lod_node node);
/* The top three rows of a 4x4 matrix, row by row. */
bool lod_move(lod_registry* registry, lod_node node, const double transform[12]);
bool lod_set_hidden(lod_registry* registry, lod_node node, bool hidden);
/* A negative level returns to automatic. */
bool lod_lock(lod_registry* registry, lod_node node, int32_t level);

const lod_plan* lod_evaluate(lod_registry* registry, const lod_frame* frame);
/* Of this plan only `expand` is filled in. */
const lod_plan* lod_advance(lod_registry* registry, const lod_frame* frame);
const lod_plan* lod_poll(lod_registry* registry, double now);

/* `increment` is NULL for geometry that arrives in one piece. */
bool lod_commit(lod_registry* registry, uint64_t load, const lod_increment* increment);
bool lod_fail(lod_registry* registry, uint64_t load, const char* reason, bool whole_archive);
bool lod_abandon(lod_registry* registry, uint64_t load);
bool lod_retry(lod_registry* registry, lod_node node, uint32_t level);

/* A LOD_REASON, or -1 for an unknown node or view. `displayed` may be NULL. */
int lod_explain(const lod_registry* registry, lod_node node, uint32_t view, uint32_t* displayed);
const char* lod_readout(lod_registry* registry, lod_node node, uint32_t view);
/* -1 for an empty ladder. */
ptrdiff_t lod_pick_level(const double* thresholds, size_t count, double metric, size_t current,
                         double hysteresis);

#ifdef __cplusplus
}
#endif
#endif
