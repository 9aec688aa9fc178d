// Counts the partition buffer. Workgroup (x, y) counts share y of tile x in shared memory.
#version 450
#include "common.glsl"
#include "job.glsl"
#include "totals.glsl"
#include "counters.glsl"
#include "tiles.glsl"

// It is not `readonly`, which would let a compiler put off its loads until they are needed.
layout(std430) buffer Partition { uvec4 bucket_quads[]; };

const uint QUADS_IN_FLIGHT = 2u;

shared uint written_blocks;
shared bool has_entries;

uint cell_of(uint counter) {
    return cell_in_tile(gl_WorkGroupID.x, counter);
}

void count_quad(uvec4 quad) {
    uint counters[SLOTS];
    FOR_BATCH(slot) counters[slot] = number_of(bitfieldExtract(quad[slot / 2u], int(slot % 2u * 16u), 16));
    increment_counters(counters, true);
}

uvec4 load_quad(uint index, uint end) {
    return index < end ? bucket_quads[index] : uvec4(0u);
}

// The last workgroup to ask leaves the header ready for the next pass, which saves a fill and a barrier.
uint take_written_blocks() {
    uint blocks = atomicOr(header.partition_blocks, 0u);
    memoryBarrierBuffer();
    if (atomicAdd(header.tile_groups_started, 1u) + 1u == gl_NumWorkGroups.x * gl_NumWorkGroups.y) {
        memoryBarrierBuffer();
        atomicExchange(header.partition_blocks, 0u);
        atomicExchange(header.tile_groups_started, 0u);
    }
    return blocks;
}

void main() {
    if (gl_LocalInvocationIndex == 0u) {
        written_blocks = take_written_blocks();
        has_entries = false;
    }
    clear_totals();
    clear_counters();
    barrier();
    uvec2 own = share_of(written_blocks * BUCKET_QUADS, gl_WorkGroupID.y, gl_NumWorkGroups.y);
    if (own.x == own.y) return;
    own += gl_WorkGroupID.x * block_capacity * BUCKET_QUADS;

    bool met_entries = false;
    uint first = own.x + gl_LocalInvocationIndex;
    uvec4 coming[QUADS_IN_FLIGHT];
    [[unroll]] for (uint turn = 0u; turn < QUADS_IN_FLIGHT; turn++) coming[turn] = load_quad(first + turn * GROUP_SIZE, own.y);
    while (first < own.y) {
        uvec4 quads[QUADS_IN_FLIGHT];
        [[unroll]] for (uint turn = 0u; turn < QUADS_IN_FLIGHT; turn++) quads[turn] = coming[turn];
        first += QUADS_IN_FLIGHT * GROUP_SIZE;
        [[unroll]] for (uint turn = 0u; turn < QUADS_IN_FLIGHT; turn++) coming[turn] = load_quad(first + turn * GROUP_SIZE, own.y);
        [[unroll]] for (uint turn = 0u; turn < QUADS_IN_FLIGHT; turn++) {
            if (quads[turn] != uvec4(0u)) {
                count_quad(quads[turn]);
                met_entries = true;
            }
        }
    }
    if (met_entries) has_entries = true;
    flush_totals(uvec4(0u));
    if (has_entries) flush_counters();
    check_loops_ran_whole();
}
