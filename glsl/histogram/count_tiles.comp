// Counts the partition buffer. Workgroup (x, y) counts share y of tile x in shared memory.
#version 450
#include "common.glsl"
#include "job.glsl"
#include "totals.glsl"
#include "counters.glsl"
#include "tiles.glsl"

layout(std430) readonly buffer Partition { uvec4 bucket_quads[]; };

const uint QUADS_IN_FLIGHT = 4u;

uint cell_of(uint counter) {
    return cell_in_tile(gl_WorkGroupID.x, counter);
}

void count_quad(uvec4 quad) {
    uint counters[SLOTS];
    // An empty entry becomes `fanout_absent`.
    FOR_BATCH(slot) counters[slot] = bitfieldExtract(quad[slot / 2u], int(slot % 2u * 16u), 16) - 1u;
    increment_counters(counters, true);
}

void main() {
    uvec2 own = share_of(header.partition_blocks * BUCKET_QUADS, gl_WorkGroupID.y, gl_NumWorkGroups.y);
    if (own.x == own.y) return;
    own += gl_WorkGroupID.x * block_capacity * BUCKET_QUADS;
    clear_totals();
    clear_counters();
    barrier();
    for (uint first = own.x + gl_LocalInvocationIndex; first < own.y; first += QUADS_IN_FLIGHT * GROUP_SIZE) {
        uvec4 quads[QUADS_IN_FLIGHT];
        [[unroll]] for (uint turn = 0u; turn < QUADS_IN_FLIGHT; turn++) {
            uint index = first + turn * GROUP_SIZE;
            quads[turn] = index < own.y ? bucket_quads[index] : uvec4(0u);
        }
        [[unroll]] for (uint turn = 0u; turn < QUADS_IN_FLIGHT; turn++) count_quad(quads[turn]);
    }
    flush_totals(uvec4(0u));
    flush_counters();
    check_loops_ran_whole();
}
