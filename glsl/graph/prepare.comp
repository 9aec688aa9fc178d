#version 450
// What a queue needs before a pass, if anything: the running sum of its records' grids where they
// differ, and indirect arguments where each workgroup takes one step.

layout(local_size_x = 128) in;
layout(std430) coherent buffer FanoutMemory { uint fanout_words[]; };
// Only for what earlier dispatches wrote. Every workgroup reads the same words, and coherent loads would take turns.
layout(std430) buffer FanoutQuads { uvec4 fanout_quads[]; };
// Three words for each consumer.
layout(std430) writeonly buffer Arguments { uint arguments[]; };

// The host's `PrepareConstants`.
layout(push_constant) uniform Prepare {
    uint fanout_tables;
    uint fanout_reports;
    uint pass;
    uint keeper;
    // The consumers to write arguments for, from the keeper on.
    uint indirect_consumers;
    uint groups_per_record;
    uint groups_column;
    uint columns;
};

const bool fanout_may_wait_for_growth = true;
#include <graph/generation.glsl>
#include <graph/meeting.glsl>

const uint lanes = gl_WorkGroupSize.x;
const uint widest_grid = 65535u;

shared uvec2 sums[2][lanes];
shared bool finishes_last;

// The sum of `value` over the invocations before this one. `total` is the sum over all.
uvec2 sum_before(uvec2 value, out uvec2 total) {
    uint lane = gl_LocalInvocationIndex;
    uvec2 sum = value;
    uint side = 0u;
    barrier();
    for (uint distance = 1u; distance < lanes; distance *= 2u, side ^= 1u) {
        sums[side][lane] = sum;
        barrier();
        sum = fanout_wide_sum(sum, lane >= distance ? sums[side][lane - distance] : uvec2(0u));
    }
    sums[side][lane] = sum;
    barrier();
    total = sums[side][lanes - 1u];
    return fanout_wide_difference(sum, value);
}

uint groups_of(FanoutPlaces places, uint record, uint count) {
    return record < count ? fanout_words[fanout_column(places, groups_column, fanout_place(places, record))] : 0u;
}

// Notes where each record of a tile starts within it, and gives the tile's groups. They fit 32 bits.
uint sum_tile(FanoutPlaces places, uint tile, uint count) {
    uint record = tile * FANOUT_TILE_RECORDS + 2u * gl_LocalInvocationIndex;
    uint first = groups_of(places, record, count);
    uvec2 total;
    uint before = sum_before(uvec2(first + groups_of(places, record + 1u, count), 0u), total).x;
    if (record < count) {
        fanout_words[fanout_column(places, groups_column + 1u, record)] = before;
    }
    if (record + 1u < count) {
        fanout_words[fanout_column(places, groups_column + 1u, record + 1u)] = before + first;
    }
    return total.x;
}

// Turns each tile's groups into the groups before it, and gives the total.
uvec2 sum_tiles(FanoutPlaces places, uint tiles) {
    uint share = fanout_ceiling(tiles, lanes);
    uint first = gl_LocalInvocationIndex * share;
    uint end = min(first + share, tiles);
    uvec2 own = uvec2(0u);
    for (uint tile = first; tile < end; ++tile) {
        own = fanout_wide_sum(own, uvec2(fanout_words[fanout_tile_start(places, columns, tile)], 0u));
    }
    uvec2 total;
    uvec2 before = sum_before(own, total);
    for (uint tile = first; tile < end; ++tile) {
        uint at = fanout_tile_start(places, columns, tile);
        uint groups = fanout_words[at];
        fanout_words[at] = before.x;
        fanout_words[at + 1u] = before.y;
        before = fanout_wide_sum(before, uvec2(groups, 0u));
    }
    return total;
}

// True in the one workgroup that goes on: the last to finish, which then has the whole sum.
bool sum_grids(FanoutGeneration generation, uint slot, out uvec2 total) {
    FanoutPlaces places = fanout_places(fanout_extent(keeper), generation.hop, generation.begin);
    uint tiles = fanout_ceiling(generation.count, FANOUT_TILE_RECORDS);
    if (gl_WorkGroupID.x >= max(tiles, 1u)) {
        return false;
    }
    if (tiles <= 1u) {
        total = uvec2(tiles == 0u ? 0u : sum_tile(places, 0u, generation.count), 0u);
        if (gl_LocalInvocationIndex < 2u) {
            fanout_words[fanout_tile_start(places, columns, 0u) + gl_LocalInvocationIndex] = 0u;
        }
        return true;
    }
    for (uint tile = gl_WorkGroupID.x; tile < tiles; tile += gl_NumWorkGroups.x) {
        uint groups = sum_tile(places, tile, generation.count);
        if (gl_LocalInvocationIndex == 0u) {
            fanout_words[fanout_tile_start(places, columns, tile)] = groups;
        }
    }
    if (gl_LocalInvocationIndex == 0u) {
        finishes_last = fanout_arrives_last(fanout_slot(keeper, slot) + FANOUT_SLOT_FINISHERS, 1u, min(tiles, gl_NumWorkGroups.x));
    }
    fanout_meet();
    if (!finishes_last) {
        return false;
    }
    total = sum_tiles(places, tiles);
    return true;
}

// After a pass that ran out of room, a grid as large as the work would mostly find no room either. So
// the grid starts again from what did fit, and doubles.
uint paced(uint state, uint groups) {
    uint stopped_after = fanout_words[state + FANOUT_STATE_STOPPED_AFTER];
    uint pace = min(2u * (stopped_after != 0u ? stopped_after : fanout_words[state + FANOUT_STATE_PACE]), FANOUT_LARGEST_WINDOW);
    fanout_words[state + FANOUT_STATE_STOPPED_AFTER] = 0u;
    fanout_words[state + FANOUT_STATE_PACE] = pace;
    return pace == 0u ? groups : min(groups, pace);
}

void write_arguments(uint index, uint number, FanoutOutcome before, uvec2 units) {
    FanoutGeneration generation = fanout_generation(fanout_consumer(index), number, before, false);
    uint window = min(fanout_units_left(generation, units), FANOUT_LARGEST_WINDOW);
    uint state = fanout_state(index);
    // The first workgroup runs even with no work, to hand the generation on.
    uint groups = max(paced(state, fanout_ceiling(window, fanout_table(index, FANOUT_TABLE_STEP))), 1u);
    uint rows = fanout_ceiling(groups, widest_grid);
    arguments[3u * index] = fanout_ceiling(groups, rows);
    arguments[3u * index + 1u] = rows;
    arguments[3u * index + 2u] = 1u;
    fanout_words[state + FANOUT_STATE_PASS] = pass;
}

void main() {
    fanout_mark_quads();
    uint number = fanout_pass_number(pass);
    uint slot = fanout_pass_slot(number);
    FanoutConsumer consumer = fanout_consumer(keeper);
    FanoutOutcome before = fanout_outcome_before(consumer, number);
    FanoutGeneration generation = fanout_generation(consumer, number, before, false);

    uvec2 units;
    if (groups_per_record != FANOUT_UNEVEN_GRIDS) {
        units = fanout_units(keeper, slot, generation.count, groups_per_record);
    } else if (!sum_grids(generation, slot, units)) {
        return;
    } else if (gl_LocalInvocationIndex < 2u) {
        fanout_words[fanout_slot(keeper, slot) + FANOUT_SLOT_GROUPS + gl_LocalInvocationIndex] = units[gl_LocalInvocationIndex];
    }
    for (uint index = gl_LocalInvocationIndex; index < indirect_consumers; index += lanes) {
        write_arguments(keeper + index, number, before, units);
    }
}
