// The histogram that a kernel of this folder works on, under short names.
#extension GL_EXT_control_flow_attributes : require

#define FANOUT_HISTOGRAM counts
#include <fanout/histogram.glsl>

#define count_words fanout_counts_of_counts
#define header fanout_header_of_counts
#define load_axis fanout_axis_of_counts
#define tables fanout_tables_of_counts
#define Axis fanout_HistogramAxis

layout(local_size_x_id = 0) in;
layout(constant_id = 0) const uint GROUP_SIZE = 128;

#define FOR_GROUP(index, end) [[dont_unroll]] for (uint index = gl_LocalInvocationIndex; index < (end); index += GROUP_SIZE)

uint divide_up(uint dividend, uint divisor) {
    return (dividend + divisor - 1u) / divisor;
}

// The stretch of `0..total` that falls to one of `parts` workers, as (first, end). They differ by
// at most one in length.
uvec2 share_of(uint total, uint part, uint parts) {
    uvec2 bounds = uvec2(part, part + 1u);
    return bounds * (total / parts) + min(bounds, total % parts);
}

// A 64-bit count, low word first.
uvec2 count_of(uint cell) {
    return uvec2(count_words[cell], header.has_carried != 0u ? count_words[header.high_words_start + cell] : 0u);
}

uvec2 add_wide(uvec2 left, uvec2 right) {
    uint carry;
    uint low = uaddCarry(left.x, right.x, carry);
    return uvec2(low, left.y + right.y + carry);
}

float wide_to_float(uvec2 value) {
    return float(value.y) * 4294967296.0 + float(value.x);
}

layout(constant_id = 1) const bool LOOPS_ARE_CAPPED = false;

// Older lavapipe ends every loop after one lap once a shader has used up its budget of laps. The
// host sizes dispatches to stay within it; a kernel calls this last, to prove that it did.
void check_loops_ran_whole() {
    if (!LOOPS_ARE_CAPPED) return;
    uint due = header.dimensions + 1u;
    uint laps = 0u;
    [[dont_unroll]] while (laps < due) laps++;
    if (laps < due) atomicOr(header.faults, fanout_loop_fault);
}
