// Where a bin lies on its axis, as (lower edge, width), to the precision of a float.
vec2 span_of(Axis axis, uint bin) {
    if (axis.is_listed) {
        uint word = fanout_spans_start(axis) + 2u * bin;
        return uintBitsToFloat(uvec2(tables[word], tables[word + 1u]));
    }
    // Halves, since the whole range may be wider than a float holds.
    precise float half_width = (0.5 * axis.high - 0.5 * axis.low) / float(axis.bins);
    precise float half_edge = 0.5 * axis.low + half_width * float(bin);
    return 2.0 * vec2(half_edge, half_width);
}
