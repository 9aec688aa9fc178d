// Adds the weights of the samples that fall in one band of cells. A sample whose weight is not finite
// must not stay counted. `Listed` runs before the count, and strikes it from the list of cells; the
// others run with the count or after it.
#version 450
#ifdef WHOLE_DIGITS
#extension GL_ARB_gpu_shader_int64 : require
#extension GL_EXT_shader_atomic_int64 : require
#endif
#pragma kernel Packed function(main) define(PACKED = 1) define(WHOLE_DIGITS = 1)
#pragma kernel Strided function(main) define(STRIDED = 1) define(WHOLE_DIGITS = 1)
#pragma kernel Listed function(main) define(LISTED = 1)
#include "common.glsl"
#include "job.glsl"
#include "sources.glsl"
#include "singly.glsl"
#include "unbinned.glsl"
#include "cache.glsl"
#include "add_weights.glsl"

layout(std430) readonly buffer Weights { uint sample_weights[]; };

// Whether this pass also counts the samples. Its band is then the whole grid.
layout(constant_id = 28) const bool COUNTS = false;
layout(constant_id = 29) const bool USES_CACHE = true;

// The cache's totals are the low words of digits.
shared uint cache_high_words[CACHE_SLOTS];

uvec4 unbinned = uvec4(0u);

uint load_weight(uint index) {
    return sample_weights[first_weight_word + weight_stride * index];
}

// Returns the digit as it was.
uvec2 add_through_cache(uint digit, uvec2 amount) {
    uint slot;
    if (!USES_CACHE || !claim_cache_slot(digit, slot)) return add_to_digit(digit, amount);
    uvec2 before = uvec2(0u);
    ADD_BY_WORDS(cache_totals[slot], cache_high_words[slot], amount, before);
    return before;
}

void take_sample(uint cell, uint weight) {
#ifndef LISTED
    if (COUNTS) add_to_memory(cell, 1);
#endif
    cell -= band_start;
    if (cell >= band_cells) return;
    widen_extremes(cell, weight);
    if (!KEEPS_SUMS) return;
    Addend addend = split_weight(cell, weight);
    ADD_TO_SUM(addend, add_through_cache);
}

void set_apart(uint index, uint cell) {
    bool has_bad_weight = cell - band_start < band_cells;
#ifdef LISTED
    if (has_bad_weight) x_words[first_words.x + index] = fanout_bad_weight;
#else
    if (has_bad_weight && !COUNTS) add_to_memory(cell, -1);
    if (has_bad_weight || COUNTS) unbinned += one_for(has_bad_weight ? fanout_bad_weight : cell);
#endif
}

void main() {
    clear_unbinned();
    if (USES_CACHE) {
        clear_cache();
        FOR_GROUP(slot, CACHE_SLOTS) cache_high_words[slot] = 0u;
    }
    barrier();
    locate_singly();
    flush_unbinned(unbinned);
    if (USES_CACHE) {
        FOR_GROUP(slot, CACHE_SLOTS) {
            Addend total = Addend(cache_keys[slot], uvec2(cache_totals[slot], cache_high_words[slot]), 0);
            ADD_TO_SUM(total, add_to_digit);
        }
    }
    if (has_overflowed) atomicOr(header.faults, fanout_sum_fault);
    check_loops_ran_whole();
}
