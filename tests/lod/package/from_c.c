/* Drives a viewer and a capture through the C header. */

#include <lodestream/lod.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) \
  ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), exit(1)))

static const lod_box kCube = {{-1, -1, -1}, {1, 1, 1}};
/* The cube takes half of this viewport. */
static const lod_view kView = {
    {0, 0, 2}, {0, 0, -1}, {0, 1, 0}, 1.5707963267948966, 0, 0.1, 100, 1600, 800, NULL, 0};

static void view_a_ladder(void) {
  const lod_level levels[] = {{.key = 10, .bytes = 100},
                              {.key = 11, .bytes = 400, .threshold = 0.4}};
  const double far_away[12] = {1, 0, 0, 50, 0, 1, 0, 0, 0, 0, 1, 0};
  const lod_increment half = {.count = 5, .energy = 0.5F, .complete = false};
  const lod_frame frame = {.views = &kView, .view_count = 1};
  lod_settings settings = lod_default_settings();
  uint32_t displayed = 0;
  lod_registry* lod = lod_create(1000, false);
  const lod_node parts = lod_add_partition(lod, 0, 0, NULL);
  const lod_node group = lod_add_group(lod, parts, 0, &kCube, LOD_SCREEN_AREA, levels, 2, 0);
  settings.dissolve = 0;
  CHECK(group != 0 && lod_set_settings(lod, &settings));

  const lod_plan* plan = lod_evaluate(lod, &frame);
  CHECK(plan->state == LOD_LOADING && plan->load_count == 2 && lod_resident(lod) == 500);
  CHECK(plan->load[1].key == 11 && plan->load[1].bytes == 400);
  CHECK(lod_abandon(lod, plan->load[0].id) && lod_commit(lod, plan->load[1].id, &half));
  plan = lod_evaluate(lod, &frame);
  CHECK(plan->draw[0].count == 1 && plan->draw[0].draws[0].brightness == 2);
  CHECK(plan->load_count == 2 && plan->load[1].increment == 1);
  CHECK(lod_commit(lod, plan->load[0].id, NULL) && lod_commit(lod, plan->load[1].id, NULL));
  plan = lod_evaluate(lod, &frame);
  CHECK(plan->state == LOD_SETTLED && plan->draw[0].draws[0].key == 11);
  CHECK(strcmp(lod_readout(lod, group, 0), "L2/2") == 0);

  lod_set_budget(lod, 200);
  plan = lod_evaluate(lod, &frame);
  CHECK(plan->state == LOD_BUDGET_LIMITED && plan->wanted_bytes == 500 && plan->release[0] == 11);
  CHECK(lod_lock(lod, group, 0) && lod_evaluate(lod, &frame));
  CHECK(lod_explain(lod, group, 0, &displayed) == LOD_REASON_LOCKED && displayed == 0);
  CHECK(lod_move(lod, group, far_away) && lod_evaluate(lod, &frame)->draw[0].count == 0);
  CHECK(lod_set_hidden(lod, parts, true) && lod_evaluate(lod, &frame));
  CHECK(lod_explain(lod, group, 0, NULL) == LOD_REASON_HIDDEN);
  CHECK(lod_remove(lod, parts) && lod_resident(lod) == 0 && lod_explain(lod, group, 0, NULL) == -1);

  const lod_box bad = {{NAN, 0, 0}, {1, 1, 1}};
  CHECK(lod_add_group(lod, 0, 0, &bad, LOD_COVERAGE, levels, 2, 0) == 0);
  CHECK(strstr(lod_error(lod), "finite") && !lod_poll(lod, 0) && !lod_retry(lod, group, 1));
  lod_destroy(lod);
}

static void film_a_tree(void) {
  const lod_tree_node root = {1, kCube, 1, 100, 10, true};
  const lod_tree_node child = {2, kCube, 0.5, 100, 10, false};
  const lod_frame frame = {.views = &kView, .view_count = 1};
  lod_registry* lod = lod_create(1000, true);
  CHECK(lod_add_trees(lod, 0, 0, &root, 1, 2) != 0);

  const lod_plan* plan = lod_advance(lod, &frame);
  CHECK(plan->expand_count == 1 && plan->expand[0].key == 1);
  CHECK(lod_add_children(lod, plan->expand[0].node, &child, 1));
  CHECK(lod_advance(lod, &frame)->expand_count == 0);
  plan = lod_poll(lod, 0);
  CHECK(lod_commit(lod, plan->load[0].id, NULL) && lod_fail(lod, plan->load[1].id, "gone", true));
  plan = lod_poll(lod, 0);
  CHECK(plan->state == LOD_FAILED && plan->failed_key == 2 && strcmp(plan->failure, "gone") == 0);
  CHECK(lod_retry(lod, plan->failed_node, plan->failed_level));
  CHECK(lod_commit(lod, lod_poll(lod, 0)->load[0].id, NULL));
  plan = lod_poll(lod, 0);
  CHECK(plan->state == LOD_SETTLED && plan->draw[0].draws[0].key == 2);
  lod_destroy(lod);
}

int main(void) {
  const double thresholds[] = {0, 0.125, 0.25, 0.5};
  CHECK(lod_pick_level(thresholds, 4, 0.24, 2, 0.1) == 2 && lod_pick_level(NULL, 0, 1, 0, 0) == -1);
  view_a_ladder();
  film_a_tree();
  return 0;
}
