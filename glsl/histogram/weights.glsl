// The weights of a band of cells, in planes of one word a cell. Mirrors src/histogram/weights.rs.
//
// A sum is exact: signed 32-bit digits that span every f32, so its order of additions cannot
// matter. The minimum is kept as the complement of its key and the maximum as its key; 0 is none.
layout(std430) buffer WeightPlanes { uint weight_words[]; };

const uint SUM_DIGITS = 10u;
// This puts a digit at 2^-28 to 2^3, so that weights near 1 change only that one.
const int LOWEST_DIGIT_EXPONENT = -156;
const uint NO_PLANE = 0xffffffffu;

layout(constant_id = 16) const uint SUM_PLANE = 0xffffffffu;
layout(constant_id = 17) const uint MINIMUM_PLANE = 0xffffffffu;
layout(constant_id = 18) const uint MAXIMUM_PLANE = 0xffffffffu;
