// Counts samples in one pass: in shared memory where the grid fits, or else straight in memory.
#version 450
#extension GL_EXT_samplerless_texture_functions : require
#pragma kernel Packed function(main) define(PACKED = 1)
#pragma kernel Strided function(main) define(STRIDED = 1)
#pragma kernel FloatImage function(main) define(TEXTURE = texture2D)
#pragma kernel IntImage function(main) define(TEXTURE = itexture2D)
#pragma kernel UintImage function(main) define(TEXTURE = utexture2D)
#include "common.glsl"
#include "job.glsl"
#include "sources.glsl"
#include "locate.glsl"
#include "totals.glsl"
#include "counters.glsl"
#include "runs.glsl"

layout(constant_id = 11) const bool IN_SHARED_MEMORY = false;

uint cell_of(uint counter) {
    return counter;
}

void add_run(uint cell, int amount) {
    if (IN_SHARED_MEMORY && COUNTER_BITS == 32u) {
        atomicAdd(counter_words[cell], uint(amount));
    } else {
        add_through_cache(cell, amount);
    }
}

void prepare_to_consume() {
    clear_totals();
    if (IN_SHARED_MEMORY) clear_counters();
    barrier();
}

void consume_batch(uint block) {
    if (take_runs()) return;
    if (IN_SHARED_MEMORY) {
        increment_counters(cells, has_reasons);
    } else {
        FOR_BATCH(slot) if (cells[slot] < fanout_above) add_to_memory(cells[slot], 1);
    }
}

void main() {
    uvec2 blocks = begin_job();
    if (blocks.x == blocks.y) return;
    locate_blocks(blocks);
    flush_run();
    flush_totals(unbinned);
    if (IN_SHARED_MEMORY) flush_counters();
    check_loops_ran_whole();
}
