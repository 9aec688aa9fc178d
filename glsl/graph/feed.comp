#version 450
// Copies as much of one input into its entry node's queue as there is room for, and remembers how far
// it got. Each workgroup takes FANOUT_FEED_RECORDS records.

layout(local_size_x = 128) in;
layout(std430) buffer FanoutMemory { uint fanout_words[]; };
layout(std430) buffer FanoutQuads { uvec4 fanout_quads[]; };
layout(std430) readonly buffer Source { uint source[]; };
layout(std430) readonly buffer Count { uint given_count[]; };

// The host's `FeedConstants`.
layout(push_constant) uniform Feed {
    uint fanout_tables;
    uint fanout_reports;
    uint serial;
    uint input_state;
    uint keeper;
    uint quota;
    // The records that the source holds. A count on the GPU may say fewer.
    uint source_length;
    uint count_word;
    uint source_first;
    uint source_stride;
    // The words of a place in the queue, and those of them that are not padding at its end.
    uint record_words;
    uint copied_words;
    uint node;
    uint port;
    uint member;
    uint counters;
    uint grid_offence;
    uint tag_column;
    uint groups_column;
    uint finished_column;
    // Where the record holds its grid, and how many dimensions: 0 if the grid is fixed.
    uint grid_word;
    uint grid_dimensions;
    uint largest_grid[3];
};

const bool fanout_may_wait_for_growth = true;
#include <graph/generation.glsl>

shared uint kept;
shared uint first_kept;
// Each record's position among those that this workgroup keeps, or `fanout_none`.
shared uint positions[FANOUT_FEED_RECORDS];

uint source_word(uint record, uint word) {
    return source[source_first + record * source_stride + word];
}

uint groups_of(uint record) {
    uvec3 largest = uvec3(largest_grid[0], largest_grid[1], largest_grid[2]);
    uvec3 grid = grid_dimensions == 0u ? largest : uvec3(1u);
    for (uint dimension = 0u; dimension < grid_dimensions; ++dimension) {
        grid[dimension] = source_word(record, grid_word + dimension);
    }
    return fanout_groups_in(grid, largest);
}

// Counts a record that launches nothing. An input has no sender, so its own node does the refusing.
void count_dropped(uint record, uint groups) {
    if (counters == fanout_none) {
        return;
    }
    fanout_add_count(counters + (groups == 0u ? fanout_input_records_word : fanout_refused_outputs_word), 1u);
    if (groups != 0u && fanout_is_first_offence(grid_offence, node, 0u, port, member)) {
        uint at = fanout_ceiling(grid_offence + FANOUT_OFFENCE_RECORD, record_words) * record_words;
        for (uint word = 0u; word < copied_words; ++word) {
            fanout_words[at + word] = source_word(record, word);
        }
    }
}

void main() {
    fanout_mark_quads();
    uint lane = gl_LocalInvocationIndex;
    uint lanes = gl_WorkGroupSize.x;
    uint claimed = count_word == fanout_none ? source_length : given_count[count_word];
    uint count = min(claimed, source_length);
    bool is_new = fanout_words[fanout_reports + FANOUT_RUN_SERIAL] != serial;
    uint fed = is_new ? 0u : min(fanout_words[input_state + FANOUT_INPUT_FED], count);
    bool is_busy = fanout_words[fanout_state(keeper) + FANOUT_STATE_BUSY] != 0u;
    uint end = fed + (is_busy ? 0u : min(count - fed, quota));
    FanoutPlaces places = fanout_places(fanout_extent(keeper), 0u, 0u);

    if (gl_GlobalInvocationID.x == 0u) {
        fanout_quads[input_state / 4u] = uvec4(fed, end, count - end, keeper);
        fanout_add_count(fanout_queue_report(keeper) + FANOUT_QUEUE_WAITS, uint(end != count));
        if (is_new && counters != fanout_none) {
            fanout_add_count(counters + fanout_refused_outputs_word, claimed - count);
        }
    }
    uint skipped = gl_WorkGroupID.x * FANOUT_FEED_RECORDS;
    if (skipped >= end - fed) {
        return;
    }
    uint first = fed + skipped;
    uint records = min(end - first, FANOUT_FEED_RECORDS);

    // Only a grid from the record can make a record drop out.
    bool keeps_all = grid_dimensions == 0u;
    if (!keeps_all) {
        if (lane == 0u) {
            kept = 0u;
        }
        barrier();
        for (uint record = lane; record < records; record += lanes) {
            uint groups = groups_of(first + record);
            bool launches = groups != 0u && groups != fanout_none;
            positions[record] = launches ? atomicAdd(kept, 1u) : fanout_none;
            if (!launches) {
                count_dropped(first + record, groups);
            }
        }
        barrier();
    }
    if (lane == 0u) {
        first_kept = atomicAdd(fanout_words[fanout_state(keeper) + FANOUT_STATE_INBOX], keeps_all ? records : kept);
    }
    barrier();

    for (uint record = lane; record < records; record += lanes) {
        uint position = keeps_all ? record : positions[record];
        if (position != fanout_none) {
            fanout_write_columns(places, first_kept + position, FanoutColumns(tag_column, groups_column, finished_column),
                                 member, groups_of(first + record));
        }
    }
    // Neighbouring invocations copy neighbouring words.
    for (uint index = lane; index < records * copied_words; index += lanes) {
        uint record = index / copied_words;
        uint word = index - record * copied_words;
        uint position = keeps_all ? record : positions[record];
        if (position != fanout_none) {
            uint value = source_word(first + record, word);
            uint at = (places.records + first_kept + position) * record_words + word;
            fanout_words[at] = value;
            if (finished_column != fanout_none) {
                fanout_words[at + places.capacity * record_words] = value;
            }
        }
    }
}
