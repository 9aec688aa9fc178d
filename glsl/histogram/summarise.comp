// Turns each cell into one float, and finds what scaling them takes.
#version 450
#pragma kernel EvaluateCounts
#pragma kernel EvaluateWeights
#pragma kernel CountLevels
#pragma kernel AccumulateLevels
#include "common.glsl"
#include "cache.glsl"
#include "prefix.glsl"
#include "summary.glsl"
#include "weights.glsl"

// Mirror `Quantity` in src/histogram/scaling.rs.
const uint SUM = 1u;
const uint MEAN = 2u;
const uint MINIMUM = 3u;
const uint MAXIMUM = 4u;
layout(constant_id = 2) const uint QUANTITY = 1;

shared uint group_summary[4];

uvec2 own_keys = uvec2(0u);
uvec2 own_binned = uvec2(0u);

void store_value(uint cell, uvec2 count, uint bits) {
    bool is_empty = count == uvec2(0u);
    value_bits[cell] = is_empty ? EMPTY : bits;
    uint key = fanout_sample_key(fanout_f32_samples, bits);
    if (!is_empty) own_keys = max(own_keys, uvec2(~key, key));
    own_binned = add_wide(own_binned, count);
}

void merge_summaries() {
    if (gl_LocalInvocationIndex < 4u) group_summary[gl_LocalInvocationIndex] = 0u;
    barrier();
    if (own_binned != uvec2(0u)) {
        atomicMax(group_summary[0], own_keys.x);
        atomicMax(group_summary[1], own_keys.y);
        FANOUT_ADD_WIDE(group_summary[2], group_summary[3], own_binned.x);
        if (own_binned.y != 0u) atomicAdd(group_summary[3], own_binned.y);
    }
    barrier();
    if (gl_LocalInvocationIndex == 0u) {
        atomicMax(inverted_least_key, group_summary[0]);
        atomicMax(greatest_key, group_summary[1]);
        FANOUT_ADD_WIDE(binned.x, binned.y, group_summary[2]);
        atomicAdd(binned.y, group_summary[3]);
    }
}

void EvaluateCounts() {
    FOR_CELLS(cell) {
        uvec2 count = count_of(cell);
        store_value(cell, count, floatBitsToUint(wide_to_float(count)));
    }
    merge_summaries();
}

// The digits are signed, so the highest two that are in use settle a float. A result past the
// greatest float becomes that.
uint divided_sum_bits(uint cell, float divisor) {
    float digits = 0.0;
    int exponent = 0;
    float lower_digit = 0.0;
    [[unroll]] for (uint place = 0u; place < SUM_DIGITS; place++) {
        uint word = 2u * (place * band_cells + cell);
        ivec2 words = ivec2(weight_words[word], weight_words[word + 1u]);
        // With the low word taken as signed, a small negative digit does not cancel.
        precise float digit = ldexp(float(words.y) + float(words.x < 0), 32) + float(words.x);
        if (digit != 0.0) {
            digits = digit + ldexp(lower_digit, -64);
            exponent = LOWEST_DIGIT_EXPONENT + 64 * int(place);
        }
        lower_digit = digit;
    }
    precise float value = digits / divisor * ldexp(1.0, exponent / 2) * ldexp(1.0, exponent / 2);
    uint bits = floatBitsToUint(value);
    return fanout_is_finite(fanout_f32_samples, bits) ? bits : (bits & fanout_sign_bit) | (fanout_infinity_bits - 1u);
}

void EvaluateWeights() {
    FOR_CELLS(cell) {
        uvec2 count = count_of(band_start + cell);
        uint bits;
        if (QUANTITY == MINIMUM) {
            bits = fanout_sample_bits(fanout_f32_samples, ~weight_words[MINIMUM_PLANE * band_cells + cell]);
        } else if (QUANTITY == MAXIMUM) {
            bits = fanout_sample_bits(fanout_f32_samples, weight_words[MAXIMUM_PLANE * band_cells + cell]);
        } else {
            bits = divided_sum_bits(cell, QUANTITY == MEAN ? max(wide_to_float(count), 1.0) : 1.0);
        }
        store_value(band_start + cell, count, bits);
    }
    merge_summaries();
}

void CountLevels() {
    clear_cache();
    barrier();
    FOR_CELLS(cell) {
        uint bits = value_bits[cell];
        if (bits == EMPTY) continue;
        uint slot;
        if (claim_cache_slot(level_of(bits), slot)) {
            atomicAdd(cache_totals[slot], 1u);
        } else {
            atomicAdd(level_cells[level_of(bits)], 1u);
        }
    }
    barrier();
    FOR_GROUP(slot, CACHE_SLOTS) {
        if (cache_totals[slot] != 0u) atomicAdd(level_cells[cache_keys[slot]], cache_totals[slot]);
    }
}

// One workgroup.
void AccumulateLevels() {
    uvec2 levels = share_of(LEVELS, gl_LocalInvocationIndex, GROUP_SIZE);
    uint own = 0u;
    for (uint level = levels.x; level < levels.y; level++) own += level_cells[level];
    uvec2 total;
    uint running = sum_before(uvec2(own, 0u), total).x;
    for (uint level = levels.x; level < levels.y; level++) {
        running += level_cells[level];
        level_cells[level] = running;
    }
}
