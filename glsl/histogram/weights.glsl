// The weights of a band of cells, in planes of one word a cell. Mirrors src/histogram/weights.rs.
//
// A sum is exact: signed 64-bit digits that span every f32, so its order of additions cannot
// matter. Sums come first, and a plane of digits takes the room of two.
// The minimum is kept as the complement of its key and the maximum as its key; 0 is none.
layout(std430) buffer WeightPlanes { uint weight_words[]; };

const uint SUM_DIGITS = 5u;
// This puts a digit at 2^-28 to 2^35, so that most weights change only that one.
const int LOWEST_DIGIT_EXPONENT = -156;
const uint NO_PLANE = 0xffffffffu;

layout(constant_id = 16) const bool KEEPS_SUMS = false;
layout(constant_id = 17) const uint MINIMUM_PLANE = 0xffffffffu;
layout(constant_id = 18) const uint MAXIMUM_PLANE = 0xffffffffu;
