// Counts each sample with one atomic in memory. It is the least code, which matters for few samples,
// whose time goes into fetching instructions, and on a CPU, which runs both sides of every branch.
#version 450
#pragma kernel Packed function(main) define(PACKED = 1)
#pragma kernel Strided function(main) define(STRIDED = 1)
#include "common.glsl"
#include "job.glsl"
#include "sources.glsl"
#include "unbinned.glsl"

// The samples that an invocation guesses before it searches for the uncertain ones among them.
const uint STRETCH = 32u;

#ifdef PACKED
// The same range as `x_words`. A CPU pays for each load, whatever its width.
layout(std430) readonly buffer Pairs { uvec2 pairs[]; };
#endif

uvec2 load_whole(uint index) {
#ifdef PACKED
    if (DIMENSIONS == 2u) return pairs[first_words.x / 2u + index];
#endif
    return load_sample(index);
}

// `fanout_absent` unless the guess is certain.
uint guess_bin(Axis axis, uint bits) {
    uint guess = fanout_guess(axis, SAMPLE_TYPE, bits);
    uint bin = fanout_guessed_bin(axis, guess);
    bvec3 doubts = bvec3(
        bin >= axis.bins,
        fanout_guessed_fraction(axis, guess) < fanout_near_edge(axis) || axis.fraction_bits == 0u,
        fanout_oddness(SAMPLE_TYPE, bits) > fanout_guessable_oddness(axis, SAMPLE_TYPE));
    return any(doubts) ? fanout_absent : bin;
}

uint guess_cell(Axis x_axis, Axis y_axis, uvec2 bits) {
    if (SAMPLE_TYPE == CELL_SAMPLES) return bits.x;
    return fanout_cell_or_reason(x_axis.bins, guess_bin(x_axis, bits.x), DIMENSIONS == 2u ? guess_bin(y_axis, bits.y) : 0u);
}

void main() {
    uvec2 rows = begin_job(GROUP_SIZE);
    uint end = min(rows.y * GROUP_SIZE, sample_count);
    Axis x_axis = load_axis(0);
    Axis y_axis = load_axis(DIMENSIONS - 1u);
    uvec4 unbinned = uvec4(0u);
    for (uint first = rows.x * GROUP_SIZE + gl_LocalInvocationIndex; first < end; first += STRETCH * GROUP_SIZE) {
        uint uncertain = 0u;
        uint turns = min(divide_up(end - first, GROUP_SIZE), STRETCH);
        [[dont_unroll]] for (uint turn = 0u; turn < turns; turn++) {
            uint cell = guess_cell(x_axis, y_axis, load_whole(first + turn * GROUP_SIZE));
            if (cell < fanout_above) add_to_memory(cell, 1);
            uncertain |= uint(cell >= fanout_above) << turn;
        }
        FOR_SLOTS(turn, uncertain) {
            uvec2 bits = load_whole(first + turn * GROUP_SIZE);
            uint cell = SAMPLE_TYPE == CELL_SAMPLES ? bits.x : fanout_find_cell_of_counts(x_axis, y_axis, SAMPLE_TYPE, DIMENSIONS, bits);
            if (cell < fanout_above) add_to_memory(cell, 1);
            unbinned += uvec4(equal(uvec4(cell - fanout_above), uvec4(0u, 1u, 2u, 3u)));
        }
    }
    clear_unbinned();
    barrier();
    flush_unbinned(unbinned);
    check_loops_ran_whole();
}
