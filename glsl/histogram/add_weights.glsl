// Adds to the weights in memory. With WHOLE_DIGITS defined, a digit takes one 64-bit atomic.
#include "weights.glsl"

#ifdef WHOLE_DIGITS
// The same range as `weight_words`.
layout(std430) buffer WeightDigits { uint64_t weight_digits[]; };
#endif

// What is yet to be added to a sum: `amount` to one digit, low word first, and `rest` to the next.
struct Addend {
    uint digit;
    uvec2 amount;
    int rest;
};

// The amount is zero only if the weight is.
Addend split_weight(uint cell, uint bits) {
    uint magnitude = bits & ~fanout_sign_bit;
    uint biased = max(magnitude >> fanout_mantissa_bits, 1u);
    int mantissa = int(magnitude - ((biased - 1u) << fanout_mantissa_bits));
    int lowest_bit = int(biased) - 150 - LOWEST_DIGIT_EXPONENT;
    if (bits >= fanout_sign_bit) mantissa = -mantissa;
    int low = mantissa << (lowest_bit & 31);
    int high = (mantissa >> 1) >> (31 - (lowest_bit & 31));
    uint digit = uint(lowest_bit >> 6) * band_cells + cell;
    if ((lowest_bit & 32) == 0) return Addend(digit, uvec2(low, high), 0);
    if (low == 0) return Addend(digit + band_cells, uvec2(high, high >> 31), 0);
    return Addend(digit, uvec2(0, low), high + int(low < 0));
}

// What an addition gives a digit's high word, which depends on its low word.
uint high_amount(uint low_before, uvec2 amount) {
    return amount.y + uint(low_before > ~amount.x);
}

int overflow_of(uint left, uint right) {
    uint sum = left + right;
    return int((left ^ sum) & (right ^ sum)) < 0 ? sign(int(right)) : 0;
}

// What is left for the next digit, once the amount is added to a digit that was `before`.
Addend carried(Addend addend, uvec2 before) {
    uint high = high_amount(before.x, addend.amount);
    int rest = addend.rest + overflow_of(before.y, high) + overflow_of(addend.amount.y, high - addend.amount.y);
    return Addend(addend.digit + band_cells, uvec2(rest, rest >> 31), 0);
}

// Adds to a digit a word at a time, and sets `before`, which starts as zero, to what each word was.
#define ADD_BY_WORDS(low_word, high_word, amount, before)          \
    if (amount.x != 0u) before.x = atomicAdd(low_word, amount.x); \
    if (high_amount(before.x, amount) != 0u) before.y = atomicAdd(high_word, high_amount(before.x, amount))

// Returns the digit as it was.
uvec2 add_to_digit(uint digit, uvec2 amount) {
#ifdef WHOLE_DIGITS
    return unpackUint2x32(atomicAdd(weight_digits[digit], packUint2x32(amount)));
#else
    uvec2 before = uvec2(0u);
    ADD_BY_WORDS(weight_words[2u * digit], weight_words[2u * digit + 1u], amount, before);
    return before;
#endif
}

// Whether this invocation has carried out of a sum's last digit.
bool has_overflowed = false;

// Adds to a digit, and to those above it for as long as there is more. `add` is like `add_to_digit`.
// A CPU runs a loop's body to its end after the last test, so the tests come last.
#define ADD_TO_SUM(addend, add)                                     \
    if (addend.amount != uvec2(0u)) while (true) {                  \
        addend = carried(addend, add(addend.digit, addend.amount)); \
        if (addend.amount.x == 0u) break;                           \
        if (addend.digit >= SUM_DIGITS * band_cells) {              \
            has_overflowed = true;                                  \
            break;                                                  \
        }                                                           \
    }

void raise(uint word, uint key) {
    // Most samples set no record. A stale read only costs the atomic.
    if (key > weight_words[word]) atomicMax(weight_words[word], key);
}

void widen_extremes(uint cell, uint bits) {
    uint key = fanout_sample_key(fanout_f32_samples, bits);
    if (MINIMUM_PLANE != NO_PLANE) raise(MINIMUM_PLANE * band_cells + cell, ~key);
    if (MAXIMUM_PLANE != NO_PLANE) raise(MAXIMUM_PLANE * band_cells + cell, key);
}
