// Counts each sample with one atomic in memory.
#version 450
#pragma kernel Packed function(main) define(PACKED = 1)
#pragma kernel Strided function(main) define(STRIDED = 1)
#include "common.glsl"
#include "job.glsl"
#include "sources.glsl"
#include "singly.glsl"
#include "unbinned.glsl"

uvec4 unbinned = uvec4(0u);

uint load_weight(uint index) {
    return fanout_one_bits;
}

void take_sample(uint cell, uint weight) {
    add_to_memory(cell, 1);
}

void set_apart(uint index, uint reason) {
    unbinned += one_for(reason);
}

void main() {
    clear_unbinned();
    barrier();
    locate_singly();
    flush_unbinned(unbinned);
    check_loops_ran_whole();
}
