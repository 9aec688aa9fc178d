// Exact arithmetic on f64 bounds, in 32-bit integers, so that every device finds the same edges.
// A double is its two words, and a 128-bit integer its four, lowest first.

// `magnitude * 2^exponent`, plus less than one unit of the magnitude if `inexact`.
struct Real {
    bool negative;
    uvec2 magnitude;
    int exponent;
    bool inexact;
};

int highest_bit(uvec4 value) {
    if (value.w != 0u) return 96 + findMSB(value.w);
    if (value.z != 0u) return 64 + findMSB(value.z);
    return value.y != 0u ? 32 + findMSB(value.y) : findMSB(value.x);
}

// `count` is below 128.
uvec4 shift_left(uvec4 value, int count) {
    if ((count & 64) != 0) value = uvec4(0u, 0u, value.xy);
    if ((count & 32) != 0) value = uvec4(0u, value.xyz);
    return (value << (count & 31)) | ((uvec4(0u, value.xyz) >> 1) >> (31 - (count & 31)));
}

// For a value below 2^127 and any count. Sets `inexact` if a one is shifted out.
uvec4 shift_right(uvec4 value, int count, inout bool inexact) {
    count = min(count, 127);
    uvec4 kept = value;
    if ((count & 64) != 0) kept = uvec4(kept.zw, 0u, 0u);
    if ((count & 32) != 0) kept = uvec4(kept.yzw, 0u);
    kept = (kept >> (count & 31)) | ((uvec4(kept.yzw, 0u) << 1) << (31 - (count & 31)));
    inexact = inexact || shift_left(kept, count) != value;
    return kept;
}

uvec4 add_128(uvec4 left, uvec4 right, uint carry) {
    uvec4 carries;
    uvec4 sum = uaddCarry(left, right, carries);
    [[unroll]] for (int word = 0; word < 4; word++) {
        sum[word] = uaddCarry(sum[word], carry, carry);
        carry |= carries[word];
    }
    return sum;
}

// A double times a factor of at most 2^24: 77 bits.
struct Term {
    bool negative;
    uvec4 magnitude;
    int exponent;
};

Term multiply(uvec2 number, uint factor) {
    int biased = int(bitfieldExtract(number.y, 20, 11));
    uvec2 mantissa = uvec2(number.x, bitfieldInsert(uint(biased != 0) << 20, number.y, 0, 20));
    uvec2 high, low;
    umulExtended(mantissa, uvec2(factor), high, low);
    uvec4 product = add_128(uvec4(low, 0u, 0u), uvec4(0u, high, 0u), 0u);
    // A zero product takes the least exponent, so that it never outranks the other term.
    return Term(number.y >= fanout_sign_bit, product, (factor == 0u ? 1 : max(biased, 1)) - 1075);
}

// `first * first_factor + second * second_factor`, to 64 significant bits.
Real weighted_sum(uvec2 first, uint first_factor, uvec2 second, uint second_factor) {
    Term major = multiply(first, first_factor);
    Term minor = multiply(second, second_factor);
    if (minor.exponent > major.exponent) {
        Term other = major;
        major = minor;
        minor = other;
    }
    // Terms further apart than this cannot cancel, so the minor one's last bits only round.
    const int exact_gap = 48;
    int gap = major.exponent - minor.exponent;
    int raise = min(gap, exact_gap);
    bool inexact = false;
    uvec4 addend = shift_right(minor.magnitude, gap - raise, inexact);
    bool subtract = major.negative != minor.negative;
    uvec4 sum = add_128(shift_left(major.magnitude, raise), subtract ? ~addend : addend, uint(subtract && !inexact));
    bool flipped = sum.w >= fanout_sign_bit;
    if (flipped) sum = add_128(~sum, uvec4(0u), 1u);
    if (sum == uvec4(0u)) return Real(false, uvec2(0u), -1074, false);

    int unused_bits = 127 - highest_bit(sum);
    sum = shift_left(sum, unused_bits);
    int exponent = major.exponent - raise - unused_bits + 64;
    return Real(major.negative != flipped, sum.zw, exponent, inexact || sum.xy != uvec2(0u));
}

// A divisor of at most 2^24 leaves 40 significant bits, more than any sample has.
Real divide(Real value, uint divisor) {
    uvec2 quotient = uvec2(0u, value.magnitude.y / divisor);
    uint remainder = value.magnitude.y - quotient.y * divisor;
    [[unroll]] for (int first_bit = 24; first_bit >= 0; first_bit -= 8) {
        uint part = (remainder << 8) | bitfieldExtract(value.magnitude.x, first_bit, 8);
        uint digit = part / divisor;
        quotient.x |= digit << first_bit;
        remainder = part - digit * divisor;
    }
    return Real(value.negative, quotient, value.exponent, value.inexact || remainder != 0u);
}

// The key of the least sample at or above `value`, or strictly above it. For floats that may be
// infinity. For integers there may be none: then `exists` is false and the key is the greatest.
uint first_key_from(uint type, Real value, bool strictly, out bool exists) {
    bool is_float = type == fanout_f32_samples;
    uvec4 magnitude = uvec4(value.magnitude, 0u, 0u);
    int top_exponent = highest_bit(magnitude) + value.exponent;
    // How many samples lie between zero and the value.
    uint steps = is_float ? fanout_infinity_bits - 1u : 0xffffffffu;
    bool inexact = true;
    if (top_exponent < (is_float ? 128 : 32)) {
        int unit = is_float ? max(top_exponent - 23, -149) : 0;
        inexact = value.inexact;
        steps = shift_right(magnitude, unit - value.exponent, inexact).x;
        if (is_float) steps += uint(unit + 149) << fanout_mantissa_bits;
    }

    uint zero = fanout_sample_key(type, 0u);
    uint round_up = uint(inexact || strictly);
    exists = value.negative || (steps <= ~zero && round_up <= ~zero - steps);
    if (value.negative) return zero - min(steps - uint(strictly && !inexact), zero);
    return exists ? zero + steps + round_up : 0xffffffffu;
}

// The finite sample with this key, as a double.
uvec2 key_to_double(uint type, uint key) {
    uint zero = fanout_sample_key(type, 0u);
    uint magnitude = key < zero ? zero - key : key - zero;
    if (magnitude == 0u) return uvec2(0u);
    int exponent = 0;
    if (type == fanout_f32_samples) {
        uint biased = max(magnitude >> fanout_mantissa_bits, 1u);
        magnitude -= (biased - 1u) << fanout_mantissa_bits;
        exponent = int(biased) - 150;
    }
    int top = findMSB(magnitude);
    uvec2 number = shift_left(uvec4(magnitude, 0u, 0u, 0u), 52 - top).xy;
    number.y = bitfieldInsert(number.y, uint(top + exponent + 1023), 20, 11);
    return number | uvec2(0u, key < zero ? fanout_sign_bit : 0u);
}
