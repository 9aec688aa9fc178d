// What a broadcasting or coalescing node sees of its launch, in place of the built-in variables.

uvec3 fanout_group_id;
uvec3 fanout_group_count;
uvec3 fanout_thread_id;
// A broadcasting node's record, or the first of a coalescing node's batch.
uint fanout_input_place;
// The records of a coalescing node's batch.
uint fanout_group_records;

void fanout_enter_group(uvec3 id, uvec3 count) {
    fanout_group_id = id;
    fanout_group_count = count;
    fanout_thread_id = id * gl_WorkGroupSize + gl_LocalInvocationID;
}

#ifdef FANOUT_GATHERS
// The places of a batch's records, where they need not be neighbours.
shared uint fanout_batch_places[FANOUT_BATCH];
#endif

// The index that `fanout_record` stands for. A writable record is a second copy, so that the grid and
// the node's parameter stay as they were sent.
uint fanout_record_index(uint record) {
#if defined(FANOUT_GATHERS)
    return fanout_input.records + fanout_batch_places[min(record, fanout_group_records - 1u)];
#elif defined(FANOUT_BATCH)
    return fanout_input.records + fanout_input_place + fanout_input.direction * min(record, fanout_group_records - 1u);
#elif defined(FANOUT_WRITABLE)
    return fanout_input.records + fanout_input.capacity + fanout_input_place;
#else
    return fanout_input.records + fanout_input_place;
#endif
}

#ifdef FANOUT_WRITABLE
#include <graph/meeting.glsl>

// The groups of the record that this workgroup runs in a row, those of them that have called
// `fanout_last_group`, and whether the one under way has.
uint fanout_groups_in_row;
uint fanout_groups_through;
bool fanout_is_through;
shared bool fanout_finished_record;

// A workgroup counts its row all at once, since that takes a slow fence. A whole grid needs neither.
bool fanout_last_group() {
    uint groups = fanout_group_count.x * fanout_group_count.y * fanout_group_count.z;
    bool counts = !fanout_is_through && ++fanout_groups_through == fanout_groups_in_row && fanout_groups_in_row != groups;
    fanout_is_through = true;
    if (counts) {
        fanout_meet();
        if (gl_LocalInvocationIndex == 0u) {
            uint finished = fanout_column(fanout_input, fanout_finished_column, fanout_input_place);
            fanout_finished_record = fanout_arrives_last(finished, fanout_groups_in_row, groups);
        }
    }
    fanout_meet();
    return fanout_groups_through == fanout_groups_in_row && (fanout_groups_in_row == groups || fanout_finished_record);
}
#endif

// Every invocation calls it after the node's function. The next launch reuses the group's shared memory.
void fanout_leave_group() {
#if defined(FANOUT_GROUP_SENDS)
    fanout_share_refusals();
    barrier();
    fanout_gather_group_requests();
    bool is_crowded = fanout_is_stage_crowded();
    barrier();
    if (is_crowded) {
        fanout_clear_stage();
    }
#elif defined(FANOUT_GROUP_COOPERATES)
    barrier();
#endif
}

// Older lavapipe pads each row of a group to whole subgroups. The padding loads zeros but still runs loops, so
// a padded subgroup could meet more barriers than the others. No true invocation is padding.
bool fanout_is_padding() {
    return fanout_one_step && gl_WorkGroupSize.x % 16u != 0u && gl_LocalInvocationID.x >= gl_WorkGroupSize.x;
}

bool fanout_open_group_pass(uint grain) {
#ifdef FANOUT_GROUP_SENDS
    if (gl_LocalInvocationIndex == 0u) {
        fanout_clear_group_requests();
    }
    fanout_open_stage();
#endif
    return fanout_open_pass(FanoutRows(grain, 1u, 1u)) && !fanout_is_padding();
}

// Every invocation calls it, and then no record is left on the stage.
void fanout_end_group_step() {
#ifdef FANOUT_GROUP_SENDS
    fanout_clear_stage();
#endif
}
