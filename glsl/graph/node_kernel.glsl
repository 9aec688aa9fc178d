// What every kernel of a graph starts with. The glue has declared the kernel's constants before it.
#extension GL_EXT_control_flow_attributes : enable
#include <graph/layout.glsl>

// The workgroup size of a kernel of thread nodes.
layout(constant_id = FANOUT_TEAM_SIZE_ID) const uint fanout_team_size = 64u;
layout(constant_id = FANOUT_STATISTICS_ID) const bool fanout_statistics = true;
// Whether each workgroup takes one step, and how many of them can then run at once.
layout(constant_id = FANOUT_ONE_STEP_ID) const bool fanout_one_step = false;
layout(constant_id = FANOUT_RESIDENT_TEAMS_ID) const uint fanout_resident_teams = 1u;
layout(constant_id = FANOUT_LARGEST_STEP_ID) const uint fanout_largest_step = FANOUT_LARGEST_STEP;
#ifdef FANOUT_FAN
layout(constant_id = FANOUT_FINISHES_ON_CHIP_ID) const bool fanout_finishes_on_chip = false;
layout(constant_id = FANOUT_RING_SIZE_ID) const uint fanout_ring_size = 1u;
// The most levels that a record and its descendants run in one pass.
layout(constant_id = FANOUT_MOST_LEVELS_ID) const uint fanout_most_levels = 1u;
#else
const bool fanout_finishes_on_chip = false;
#endif

#ifdef FANOUT_GROUP
const uint fanout_lanes = gl_WorkGroupSize.x * gl_WorkGroupSize.y * gl_WorkGroupSize.z;
#else
const uint fanout_lanes = fanout_team_size;
#endif

const bool fanout_may_wait_for_growth = fanout_hops > 1u && !fanout_finishes_on_chip;
#include <graph/generation.glsl>

const FanoutConsumer fanout_self =
    FanoutConsumer(fanout_consumer_index, fanout_keeper, fanout_first_peer, fanout_end_peer, fanout_saved);

#include <graph/tally.glsl>
#include <graph/outlet.glsl>
#include <graph/pass.glsl>
#include <graph/launch.glsl>
#ifdef FANOUT_GROUP_SENDS
#include <graph/stage.glsl>
#endif
#ifdef FANOUT_GROUP
#include <graph/group.glsl>
#endif
#ifdef FANOUT_FAN
#include <graph/stack.glsl>
#endif
