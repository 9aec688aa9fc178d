// Writes each sample's cell, or the reason why it has none, for the passes that add weights.
#version 450
// `Packed` takes only whole batches: to write single cells too would take a fifth binding.
#pragma kernel Packed function(main) define(PACKED = 1)
#pragma kernel Strided function(main) define(STRIDED = 1)
#include "common.glsl"
#include "job.glsl"
#include "sources.glsl"
#include "locate.glsl"

// Two views of one list, whose length is a multiple of four.
layout(std430) writeonly buffer CellList { uint cell_list[]; };
layout(std430) writeonly buffer CellQuads { uvec4 cell_quads[]; };

void prepare_to_consume() {}

void consume_batch(uint block) {
#ifdef PACKED
    [[unroll]] for (uint slot = 0u; slot + 4u <= BATCH; slot += 4u) {
        uvec4 quad = uvec4(cells[slot], cells[slot + 1u], cells[slot + 2u], cells[slot + 3u]);
        if (quad.x != fanout_absent) cell_quads[sample_index(block, slot) / 4u] = quad;
    }
#else
    FOR_BATCH(slot) if (cells[slot] != fanout_absent) cell_list[sample_index(block, slot)] = cells[slot];
#endif
}

void main() {
    uvec2 blocks = begin_job(BLOCK_SAMPLES);
    if (blocks.x == blocks.y) return;
    locate_blocks(blocks);
    check_loops_ran_whole();
}
