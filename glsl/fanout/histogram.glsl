// Adds samples to a histogram from a kernel or a graph node.
//
//     #define FANOUT_HISTOGRAM heat
//     #include <fanout/histogram.glsl>
//
// declares two storage bindings, which `Histogram::bind` sets under the name "heat", and:
//
//     void heat_add(float sample)     also int and uint: the histogram's own sample type
//     void heat_add(vec2 point)       also ivec2 and uvec2
//
// Repeat the two lines for each further histogram.
#include <fanout/histogram_state.glsl>

#ifndef FANOUT_HISTOGRAM
#error "write `#define FANOUT_HISTOGRAM name` before including <fanout/histogram.glsl>"
#endif

#ifndef FANOUT_OWN
#define FANOUT_JOIN_EXPANDED(first, second) first##second
#define FANOUT_JOIN(first, second) FANOUT_JOIN_EXPANDED(first, second)
// A name of the library's that belongs to the histogram being declared.
#define FANOUT_OWN(prefix) FANOUT_JOIN(prefix, FANOUT_HISTOGRAM)
#endif

// Only the kernel that sets the axes writes their tables. NVIDIA's read-only loads need no branch.
#ifndef FANOUT_TABLE_ACCESS
#define FANOUT_TABLE_ACCESS readonly
#endif

// The low word of each cell's count, row by row, then the high words.
layout(std430) coherent buffer FANOUT_HISTOGRAM {
    uint FANOUT_OWN(fanout_counts_of_)[];
};

layout(std430) buffer FANOUT_OWN(fanout_state_of_) {
    fanout_HistogramHeader FANOUT_OWN(fanout_header_of_);
    fanout_StoredAxis FANOUT_OWN(fanout_axes_of_)[2];
    FANOUT_TABLE_ACCESS uint FANOUT_OWN(fanout_tables_of_)[];
};

fanout_HistogramAxis FANOUT_OWN(fanout_axis_of_)(uint dimension) {
    return fanout_unpack_axis(
        FANOUT_OWN(fanout_axes_of_)[dimension].quads[0],
        FANOUT_OWN(fanout_axes_of_)[dimension].quads[1],
        FANOUT_OWN(fanout_axes_of_)[dimension].quads[2],
        FANOUT_OWN(fanout_axes_of_)[dimension].quads[3],
        FANOUT_OWN(fanout_axes_of_)[dimension].reachable_edges);
}

// Where to start searching a listed axis.
uint FANOUT_OWN(fanout_hinted_bin_of_)(fanout_HistogramAxis axis, uint type, uint bits) {
    uint key = max(fanout_sample_key(type, bits), axis.hint_origin);
    uint hint = min((key - axis.hint_origin) >> axis.hint_shift, axis.last_hint);
    return FANOUT_OWN(fanout_tables_of_)[fanout_hints_start(axis) + hint];
}

uint FANOUT_OWN(fanout_step_search_of_)(fanout_HistogramAxis axis, uint key, uint bin, uint stride) {
    uint edge = min(bin + stride, axis.bins);
    return FANOUT_OWN(fanout_tables_of_)[axis.keys_start + edge] <= key ? edge : bin;
}

uint FANOUT_OWN(fanout_find_bin_of_)(fanout_HistogramAxis axis, uint type, uint bits) {
    uint key = fanout_sample_key(type, bits);
    uint bin = axis.is_listed ? FANOUT_OWN(fanout_hinted_bin_of_)(axis, type, bits) : fanout_least_bin(axis, type, bits);
    for (uint stride = (1u << axis.search_steps) >> 1; stride != 0u; stride >>= 1) {
        bin = FANOUT_OWN(fanout_step_search_of_)(axis, key, bin, stride);
    }
    return fanout_bin_or_reason(axis, type, bits, bin);
}

uint FANOUT_OWN(fanout_find_cell_of_)(
    fanout_HistogramAxis x_axis, fanout_HistogramAxis y_axis, uint type, uint dimensions, uvec2 bits
) {
    uint column = FANOUT_OWN(fanout_find_bin_of_)(x_axis, type, bits.x);
    uint row = dimensions == 2u ? FANOUT_OWN(fanout_find_bin_of_)(y_axis, type, bits.y) : 0u;
    return fanout_cell_or_reason(x_axis.bins, column, row);
}

void FANOUT_OWN(fanout_add_to_cell_of_)(uint cell, int amount) {
    uint before = atomicAdd(FANOUT_OWN(fanout_counts_of_)[cell], uint(amount));
    uint carry = uint(before > ~uint(amount)) - uint(amount < 0);
    if (carry != 0u) {
        uint high_word = FANOUT_OWN(fanout_header_of_).high_words_start + cell;
        atomicAdd(FANOUT_OWN(fanout_counts_of_)[high_word], carry);
        atomicOr(FANOUT_OWN(fanout_header_of_).has_carried, 1u);
    }
}

void FANOUT_OWN(fanout_add_unbinned_of_)(uint reason, uint amount) {
    FANOUT_ADD_WIDE(
        FANOUT_OWN(fanout_header_of_).unbinned[reason - fanout_above].x,
        FANOUT_OWN(fanout_header_of_).unbinned[reason - fanout_above].y,
        amount);
}

void FANOUT_OWN(fanout_add_sample_of_)(uint type, uint dimensions, uvec2 bits) {
    if (type != FANOUT_OWN(fanout_header_of_).sample_type
        || dimensions != FANOUT_OWN(fanout_header_of_).dimensions) {
        atomicOr(FANOUT_OWN(fanout_header_of_).faults, fanout_sample_type_fault);
        return;
    }
    uint cell = FANOUT_OWN(fanout_find_cell_of_)(
        FANOUT_OWN(fanout_axis_of_)(0u), FANOUT_OWN(fanout_axis_of_)(1u), type, dimensions, bits);
    if (cell < fanout_above) {
        FANOUT_OWN(fanout_add_to_cell_of_)(cell, 1);
    } else {
        FANOUT_OWN(fanout_add_unbinned_of_)(cell, 1u);
    }
}

#define FANOUT_DECLARE_ADD(Sample, type, dimensions, to_bits)                       \
    void FANOUT_JOIN(FANOUT_HISTOGRAM, _add)(Sample value) {                        \
        FANOUT_OWN(fanout_add_sample_of_)(type, dimensions, uvec2(to_bits(value))); \
    }
FANOUT_DECLARE_ADD(float, fanout_f32_samples, 1u, floatBitsToUint)
FANOUT_DECLARE_ADD(int, fanout_i32_samples, 1u, uint)
FANOUT_DECLARE_ADD(uint, fanout_u32_samples, 1u, uint)
FANOUT_DECLARE_ADD(vec2, fanout_f32_samples, 2u, floatBitsToUint)
FANOUT_DECLARE_ADD(ivec2, fanout_i32_samples, 2u, uvec2)
FANOUT_DECLARE_ADD(uvec2, fanout_u32_samples, 2u, uvec2)
#undef FANOUT_DECLARE_ADD

#undef FANOUT_HISTOGRAM
