// Adds the weights of the listed samples that fall in one band of cells. A sample whose weight is
// not finite is struck from the list, so that the count that follows sets it apart.
#version 450
#include "common.glsl"
#include "job.glsl"
#include "cache.glsl"
#include "weights.glsl"

layout(std430) buffer CellList { uint cell_list[]; };
layout(std430) readonly buffer XWords { uint x_words[]; };

// Returns the digit as it was.
int add_to_digit(uint word, int amount) {
    uint slot;
    if (claim_cache_slot(word, slot)) return atomicAdd(cache_totals[slot], amount);
    return int(atomicAdd(weight_words[word], uint(amount)));
}

int carry_of(int before, int amount) {
    int after = before + amount;
    return ((before ^ after) & (amount ^ after)) < 0 ? sign(amount) : 0;
}

// Adds to a digit in memory, and to those above it for as long as it carries.
void add_and_carry(uint word, int amount) {
    for (; amount != 0; word += band_cells) {
        if (word >= (SUM_PLANE + SUM_DIGITS) * band_cells) {
            atomicOr(header.faults, fanout_sum_fault);
            return;
        }
        amount = carry_of(int(atomicAdd(weight_words[word], uint(amount))), amount);
    }
}

// A weight is `low` in one digit and `high` in the next.
struct Digits {
    uint word;
    int low;
    int high;
};

Digits split(uint cell, uint bits) {
    uint magnitude = bits & ~fanout_sign_bit;
    uint biased = max(magnitude >> fanout_mantissa_bits, 1u);
    int mantissa = int(magnitude - ((biased - 1u) << fanout_mantissa_bits));
    int lowest_bit = int(biased) - 150 - LOWEST_DIGIT_EXPONENT;
    if (bits >= fanout_sign_bit) mantissa = -mantissa;
    int low = mantissa << (lowest_bit & 31);
    int high = ((mantissa >> 1) >> (31 - (lowest_bit & 31))) + int(low < 0);
    uint word = (SUM_PLANE + uint(lowest_bit >> 5)) * band_cells + cell;
    return low == 0 ? Digits(word + band_cells, high, 0) : Digits(word, low, high);
}

// The batch goes up the digits in step, so that its atomics overlap.
void add_to_sums(uvec2 batch[SLOTS]) {
    Digits digits[SLOTS];
    FOR_BATCH(slot) digits[slot] = split(batch[slot].x, batch[slot].y);
    [[dont_unroll]] for (uint turn = 0u; turn < 2u; turn++) {
        int before[SLOTS];
        FOR_BATCH(slot) {
            before[slot] = 0;
            if (digits[slot].low != 0) before[slot] = add_to_digit(digits[slot].word, digits[slot].low);
        }
        FOR_BATCH(slot) {
            Digits done = digits[slot];
            digits[slot] = Digits(done.word + band_cells, done.high + carry_of(before[slot], done.low), 0);
        }
    }
    FOR_BATCH(slot) add_and_carry(digits[slot].word, digits[slot].low);
}

void raise(uint word, uint key) {
    // Most samples set no record. A stale read only costs the atomic.
    if (key > weight_words[word]) atomicMax(weight_words[word], key);
}

// Returns the sample's cell in the band and its weight, which is zero unless it is to be added.
uvec2 admit(uint index, uint cell, uint bits) {
    cell -= band_start;
    if (cell >= band_cells) return uvec2(0u);
    if (!fanout_is_finite(fanout_f32_samples, bits)) {
        cell_list[index] = fanout_bad_weight;
        return uvec2(0u);
    }
    uint key = fanout_sample_key(fanout_f32_samples, bits);
    if (MINIMUM_PLANE != NO_PLANE) raise(MINIMUM_PLANE * band_cells + cell, ~key);
    if (MAXIMUM_PLANE != NO_PLANE) raise(MAXIMUM_PLANE * band_cells + cell, key);
    return uvec2(cell, bits);
}

void main() {
    uvec2 blocks = begin_job(BLOCK_SAMPLES);
    if (blocks.x == blocks.y) return;
    clear_cache();
    barrier();
    for (uint block = blocks.x; block < blocks.y; block++) {
        uint first = block * BLOCK_SAMPLES + gl_LocalInvocationIndex;
        uvec2 batch[SLOTS];
        FOR_BATCH(slot) {
            uint index = first + slot * GROUP_SIZE;
            uint inside = min(index, sample_count - 1u);
            batch[slot] = uvec2(cell_list[inside], x_words[first_words.x + strides.x * inside]);
            if (index >= sample_count) batch[slot].x = fanout_absent;
        }
        FOR_BATCH(slot) batch[slot] = admit(first + slot * GROUP_SIZE, batch[slot].x, batch[slot].y);
        if (SUM_PLANE != NO_PLANE) add_to_sums(batch);
    }
    barrier();
    FOR_GROUP(slot, CACHE_SLOTS) add_and_carry(cache_keys[slot], cache_totals[slot]);
    check_loops_ran_whole();
}
