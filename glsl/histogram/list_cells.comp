// Writes each sample's cell, or the reason why it has none, where the passes that add weights
// have too few bindings to find it themselves.
#version 450
#pragma kernel Strided function(main) define(STRIDED = 1)
#include "common.glsl"
#include "job.glsl"
#include "sources.glsl"
#include "locate.glsl"

layout(std430) writeonly buffer CellList { uint cell_list[]; };

void prepare_to_consume() {}

void consume_batch(uint block) {
    FOR_BATCH(slot) if (cells[slot] != fanout_absent) cell_list[sample_index(block, slot)] = cells[slot];
}

void main() {
    uvec2 blocks = begin_job();
    if (blocks.x == blocks.y) return;
    locate_blocks(blocks);
    check_loops_ran_whole();
}
