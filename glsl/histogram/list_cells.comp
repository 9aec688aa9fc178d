// Writes each sample's cell, or the reason why it has none, for the passes that add weights.
#version 450
#pragma kernel Packed function(main) define(PACKED = 1)
#pragma kernel Strided function(main) define(STRIDED = 1)
#include "common.glsl"
#include "job.glsl"
#include "sources.glsl"
#include "locate.glsl"

layout(std430) writeonly buffer CellList { uint cell_list[]; };

void consume_batch(uint block) {
    FOR_BATCH(slot) if (cells[slot] != fanout_absent) cell_list[sample_index(block, slot)] = cells[slot];
}

void main() {
    locate_blocks(own_blocks());
    check_loops_ran_whole();
}
