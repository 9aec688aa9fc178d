// Adds the weights of the listed samples that fall in one band of cells. A sample whose weight is
// not finite is struck from the list, so that the count that follows sets it apart.
#version 450
#include "common.glsl"
#include "job.glsl"
#include "cache.glsl"
#include "weights.glsl"

layout(std430) buffer CellList { uint cell_list[]; };
layout(std430) readonly buffer XWords { uint x_words[]; };

// Returns the carry into the next digit.
int add_to_digit(uint word, int amount, bool use_cache) {
    uint slot;
    int before;
    if (use_cache && claim_cache_slot(word, slot)) {
        before = atomicAdd(cache_totals[slot], amount);
    } else {
        before = int(atomicAdd(weight_words[word], uint(amount)));
    }
    int after = before + amount;
    return ((before ^ after) & (amount ^ after)) < 0 ? sign(amount) : 0;
}

// Adds `amounts.x` to the digit in `word` and `amounts.y` to the next.
void add_to_sum(uint word, ivec2 amounts, bool use_cache) {
    for (; amounts != ivec2(0); word += band_cells) {
        if (word >= (SUM_PLANE + SUM_DIGITS) * band_cells) {
            atomicOr(header.faults, fanout_sum_fault);
            return;
        }
        int carry = amounts.x != 0 ? add_to_digit(word, amounts.x, use_cache) : 0;
        amounts = ivec2(amounts.y + carry, 0);
    }
}

void add_weight_to_sum(uint cell, uint bits) {
    uint magnitude = bits & ~fanout_sign_bit;
    uint biased = max(magnitude >> fanout_mantissa_bits, 1u);
    int mantissa = int(magnitude - ((biased - 1u) << fanout_mantissa_bits));
    int lowest_bit = int(biased) - 150 - LOWEST_DIGIT_EXPONENT;
    if (bits >= fanout_sign_bit) mantissa = -mantissa;
    int low = mantissa << (lowest_bit & 31);
    int high = ((mantissa >> 1) >> (31 - (lowest_bit & 31))) + int(low < 0);
    add_to_sum((SUM_PLANE + uint(lowest_bit >> 5)) * band_cells + cell, ivec2(low, high), true);
}

void raise(uint word, uint key) {
    // Most samples set no record. A stale read only costs the atomic.
    if (key > weight_words[word]) atomicMax(weight_words[word], key);
}

void add_weight(uint index, uint cell, uint bits) {
    cell -= band_start;
    if (cell >= band_cells) return;
    if (!fanout_is_finite(fanout_f32_samples, bits)) {
        cell_list[index] = fanout_bad_weight;
        return;
    }
    uint key = fanout_sample_key(fanout_f32_samples, bits);
    if (MINIMUM_PLANE != NO_PLANE) raise(MINIMUM_PLANE * band_cells + cell, ~key);
    if (MAXIMUM_PLANE != NO_PLANE) raise(MAXIMUM_PLANE * band_cells + cell, key);
    if (SUM_PLANE != NO_PLANE) add_weight_to_sum(cell, bits);
}

void main() {
    uint count = sample_count();
    uvec2 blocks = share_of(divide_up(count, GROUP_SIZE * BATCH), gl_WorkGroupID.x, gl_NumWorkGroups.x);
    if (blocks.x == blocks.y) return;
    clear_cache();
    barrier();
    for (uint block = blocks.x; block < blocks.y; block++) {
        uint first = block * GROUP_SIZE * BATCH + gl_LocalInvocationIndex;
        uvec2 batch[BATCH];
        FOR_BATCH(slot) {
            uint index = first + slot * GROUP_SIZE;
            batch[slot] = uvec2(fanout_absent, 0u);
            if (index < count) batch[slot] = uvec2(cell_list[index], x_words[first_words.x + strides.x * index]);
        }
        FOR_BATCH(slot) add_weight(first + slot * GROUP_SIZE, batch[slot].x, batch[slot].y);
    }
    barrier();
    FOR_GROUP(slot, CACHE_SLOTS) add_to_sum(cache_keys[slot], ivec2(cache_totals[slot], 0), false);
    check_loops_ran_whole();
}
