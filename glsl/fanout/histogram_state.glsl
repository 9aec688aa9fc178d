// What a histogram keeps beside its counts, and the arithmetic that places a sample on one axis.
// Users include <fanout/histogram.glsl>, not this file.
//
// Samples are compared as keys: unsigned integers in the order of the values. An axis holds, for
// each edge, the key of the first sample at or past it. Float arithmetic only guesses a bin.
#ifndef FANOUT_HISTOGRAM_STATE_GLSL
#define FANOUT_HISTOGRAM_STATE_GLSL

// Mirrors `SampleType` in src/histogram/sample.rs.
const uint fanout_f32_samples = 0u;
const uint fanout_i32_samples = 1u;
const uint fanout_u32_samples = 2u;

// What stands for the cell of a sample that has none. Of a point's two, the greater holds.
const uint fanout_above = 0xfffffffbu;
const uint fanout_below = 0xfffffffcu;
const uint fanout_nan = 0xfffffffdu;
const uint fanout_bad_weight = 0xfffffffeu;
const uint fanout_absent = 0xffffffffu;

// Mirror the faults in src/histogram/state.rs.
const uint fanout_loop_fault = 1u;
const uint fanout_sample_type_fault = 2u;
const uint fanout_sum_fault = 4u;

// Mirrors `Header` in src/histogram/state.rs.
struct fanout_HistogramHeader {
    // 64-bit counts, low word first, from `fanout_above` to `fanout_bad_weight`.
    uvec2 unbinned[4];
    // For each axis, the complement of the least finite key and the greatest finite key.
    uvec2 extents[2];
    uint clear_serial;
    uint faults;
    uint sample_type;
    uint dimensions;
    uint high_words_start;
    // Never reset: until it is set, the high words are zero and nothing needs to touch them.
    uint has_carried;
    uint gpu_sample_count;
    // Both are zero between passes.
    uint partition_blocks;
    uint tile_groups_started;
};

// An axis's tables are the keys of its edges; a listed axis, which is one that is not linear, adds
// each bin's edge and width, and then hints.
struct fanout_HistogramAxis {
    uint guess_origin;
    float guess_scale;
    float guess_bias;
    // The bits of a guess below its bin number; 0 if the guess cannot be trusted to a bin.
    uint fraction_bits;

    uint bins;
    uint first_key;
    // An even axis has every edge on a sample, and this is the bits of their distance. Otherwise 0.
    uint edge_step;
    // For an even axis.
    uint last_edge_key;

    uint keys_start;
    uint search_steps;
    bool is_listed;
    uint hint_origin;

    uint hint_shift;
    uint last_hint;
    float low;
    float high;

    // Edges past the greatest integer have no key. This counts the others.
    uint reachable_edges;
};

// An axis in memory, its fields in order. Loading them one by one would take a kernel longer than
// a thousand samples do. Mirrored by `AXIS_WORDS` in src/histogram/state.rs.
struct fanout_StoredAxis {
    uvec4 quads[4];
    uint reachable_edges;
};

fanout_HistogramAxis fanout_unpack_axis(uvec4 guess, uvec4 edges, uvec4 search, uvec4 rest, uint reachable_edges) {
    return fanout_HistogramAxis(
        guess.x, uintBitsToFloat(guess.y), uintBitsToFloat(guess.z), guess.w,
        edges.x, edges.y, edges.z, edges.w,
        search.x, search.y, search.z != 0u, search.w,
        rest.x, rest.y, uintBitsToFloat(rest.z), uintBitsToFloat(rest.w),
        reachable_edges);
}

uint fanout_spans_start(fanout_HistogramAxis axis) {
    return axis.keys_start + axis.bins + 1u;
}

uint fanout_hints_start(fanout_HistogramAxis axis) {
    return fanout_spans_start(axis) + 2u * axis.bins;
}

const uint fanout_sign_bit = 0x80000000u;
const uint fanout_infinity_bits = 0x7f800000u;
const uint fanout_one_bits = 0x3f800000u;
const uint fanout_mantissa_bits = 23u;

// A guess is a float in 1..2, whose mantissa is the sample's place on the axis in fixed point. Its
// six roundings, at Vulkan's worst, err by under 8 units, and a bias of 8 makes that 0 to 16 too high.
// So only a guess in the first 16 units of a bin needs checking against the bin's edge.
const uint fanout_guess_error = 16u;

// Both zeros have one key.
uint fanout_sample_key(uint type, uint bits) {
    if (type == fanout_f32_samples) return int(bits) < 0 ? -bits : bits + fanout_sign_bit;
    return type == fanout_i32_samples ? bits ^ fanout_sign_bit : bits;
}

uint fanout_sample_bits(uint type, uint key) {
    if (type == fanout_f32_samples) return key < fanout_sign_bit ? -key : key ^ fanout_sign_bit;
    return type == fanout_i32_samples ? key ^ fanout_sign_bit : key;
}

bool fanout_is_finite(uint type, uint bits) {
    bool has_finite_exponent = (~bits & fanout_infinity_bits) != 0u;
    return type != fanout_f32_samples || has_finite_exponent;
}

uint fanout_guess(fanout_HistogramAxis axis, uint type, uint bits) {
    precise float offset = type == fanout_f32_samples
        ? uintBitsToFloat(bits) - uintBitsToFloat(axis.guess_origin)
        : float(bits - axis.guess_origin);
    precise float place = fma(offset, axis.guess_scale, axis.guess_bias);
    return floatBitsToUint(place);
}

// At least `axis.bins` for a guess on either side of the axis.
uint fanout_guessed_bin(fanout_HistogramAxis axis, uint guess) {
    return (guess >> axis.fraction_bits) - (fanout_one_bits >> axis.fraction_bits);
}

// The guess's place within its bin, in the top bits of a word.
uint fanout_guessed_fraction(fanout_HistogramAxis axis, uint guess) {
    return guess * (2u << (31u - axis.fraction_bits));
}

// Below this fraction, the sample may belong one bin lower than guessed.
uint fanout_near_edge(fanout_HistogramAxis axis) {
    return fanout_guessed_fraction(axis, fanout_guess_error);
}

// The key that lies `steps` steps past the first edge of an even axis. The host has checked that
// nothing here rounds.
uint fanout_stepped_key(uint type, uint first_key, uint edge_step, uint steps) {
    if (type != fanout_f32_samples) return first_key + steps * edge_step;
    precise float place = fma(float(steps), uintBitsToFloat(edge_step), uintBitsToFloat(fanout_sample_bits(type, first_key)));
    return fanout_sample_key(type, floatBitsToUint(place));
}

// What an even axis's table holds, with no load.
uint fanout_even_edge_key(fanout_HistogramAxis axis, uint type, uint edge) {
    uint key = fanout_stepped_key(type, axis.first_key, axis.edge_step, edge);
    return edge < axis.bins ? key : axis.last_edge_key;
}

// A guess tells nothing of a float that is not finite, or of an integer below the axis. Those are
// the samples whose oddness is above `fanout_guessable_oddness`.
uint fanout_oddness(uint type, uint bits) {
    return type == fanout_f32_samples ? bits << 1 : ~fanout_sample_key(type, bits);
}

uint fanout_guessable_oddness(fanout_HistogramAxis axis, uint type) {
    return type == fanout_f32_samples ? (fanout_infinity_bits << 1) - 1u : ~axis.first_key;
}

// The greatest integer passes for an edge that no integer reaches, so no bin from this on is true.
uint fanout_reachable_bins(fanout_HistogramAxis axis, uint type) {
    return type == fanout_f32_samples ? axis.bins : min(axis.bins, axis.reachable_edges);
}

// A bin at most `2^search_steps - 1` below the sample's, on a linear axis.
uint fanout_least_bin(fanout_HistogramAxis axis, uint type, uint bits) {
    uint guess = fanout_guess(axis, type, bits);
    int least_guess = int(fanout_one_bits + fanout_guess_error);
    int place = min(max(int(guess), least_guess) - least_guess, 1 << fanout_mantissa_bits);
    int bin_bits = findMSB(axis.bins - 1u) + 1;
    return min(uint(place << 1) >> (24 - bin_bits), axis.bins);
}

// `bin` is the last edge at or below the sample, if there is one and the sample is finite.
uint fanout_bin_or_reason(fanout_HistogramAxis axis, uint type, uint bits, uint bin) {
    bool is_below = fanout_sample_key(type, bits) < axis.first_key;
    bool is_nan = false;
    if (type == fanout_f32_samples) {
        bin = bits == fanout_infinity_bits ? fanout_above : bin;
        is_nan = (bits & ~fanout_sign_bit) > fanout_infinity_bits;
    } else {
        is_below = is_below || axis.reachable_edges == 0u;
        bin = min(bin, axis.reachable_edges - 1u);
    }
    bin = bin < axis.bins ? bin : fanout_above;
    bin = is_below ? fanout_below : bin;
    return is_nan ? fanout_nan : bin;
}

uint fanout_cell_or_reason(uint columns, uint column, uint row) {
    uint greater = max(column, row);
    uint cell = row * columns + column;
    return greater >= fanout_above ? greater : cell;
}

// Adds to a 64-bit count that is kept as two words.
#define FANOUT_ADD_WIDE(low_word, high_word, amount) \
    if (atomicAdd(low_word, amount) > ~(amount)) atomicAdd(high_word, 1u)

#endif
