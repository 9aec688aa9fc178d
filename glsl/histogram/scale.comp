// Scales summarised cells into a buffer of floats, or through a colour map into an image.
#version 450
#pragma kernel Scale
#pragma kernel Density
#pragma kernel ShadeRgba8 function(shade) define(FORMAT = rgba8)
#pragma kernel ShadeRgba16f function(shade) define(FORMAT = rgba16f)
#pragma kernel ShadeRgba32f function(shade) define(FORMAT = rgba32f)
#include "common.glsl"
#include "spans.glsl"
#include "summary.glsl"

layout(std430) writeonly buffer Results { float results[]; };
// The colour of empty cells, then the colour map's stops.
layout(std430) readonly buffer Colours { vec4 colours[]; };

// Mirror `Scaling` in src/histogram/scaling.rs.
const uint UNSCALED = 0u;
const uint PEAK = 1u;
const uint RANGE = 2u;
const uint LOG = 3u;
const uint EQUALIZED = 4u;
layout(constant_id = 2) const uint SCALING = 1;
layout(constant_id = 3) const bool LOWEST_ROW_AT_TOP = false;

// Exactly 1 for equal values, which Vulkan's division does not promise.
float ratio(float part, float whole) {
    if (part == 0.0) return 0.0;
    return abs(part) == whole ? sign(part) : clamp(part / whole, -1.0, 1.0);
}

float log_of_one_plus(float value) {
    return value < 1.0 / 64.0 ? value * (1.0 - value * (0.5 - value / 3.0)) : log(1.0 + value);
}

float scaled(uint bits) {
    if (bits == EMPTY) return 0.0;
    float value = uintBitsToFloat(bits);
    if (SCALING == UNSCALED) return value;
    if (SCALING == EQUALIZED) return ratio(float(level_cells[level_of(bits)]), float(level_cells[LEVELS - 1u]));

    float least = uintBitsToFloat(fanout_sample_bits(fanout_f32_samples, ~inverted_least_key));
    float greatest = uintBitsToFloat(fanout_sample_bits(fanout_f32_samples, greatest_key));
    if (SCALING == PEAK) return ratio(value, max(abs(least), abs(greatest)));
    if (value == greatest) return SCALING == LOG && least == 0.0 && greatest == 0.0 ? 0.0 : 1.0;
    if (SCALING == RANGE) return ratio(0.5 * value - 0.5 * least, 0.5 * greatest - 0.5 * least);
    float base = min(least, 0.0);
    return ratio(log_of_one_plus(value - base), log_of_one_plus(greatest - base));
}

void Scale() {
    FOR_CELLS(cell) results[cell] = scaled(value_bits[cell]);
}

// A bin with no width, as constant data gives, counts as 1 wide.
float width_of(uint axis, uint bin) {
    float width = axis < header.dimensions ? span_of(load_axis(axis), bin).y : 1.0;
    return width > 0.0 ? width : 1.0;
}

void Density() {
    FOR_CELLS(cell) {
        uint bits = value_bits[cell];
        float share = bits == EMPTY ? 0.0 : ratio(uintBitsToFloat(bits), wide_to_float(binned));
        results[cell] = share / width_of(0u, cell % columns) / width_of(1u, cell / columns);
    }
}

vec4 colour_at(float place) {
    uint last = uint(colours.length()) - 2u;
    place = clamp(place, 0.0, 1.0) * float(last);
    uint stop = uint(place);
    return mix(colours[1u + stop], colours[1u + min(stop + 1u, last)], place - float(stop));
}

// The cell under a pixel's centre: (2 * pixel + 1) * cells / (2 * pixels), without overflow.
uvec2 cell_under(uvec2 pixel, uvec2 pixels, uvec2 cells) {
    uvec2 centre = 2u * pixel + 1u;
    return centre * (cells / (2u * pixels)) + centre * (cells % (2u * pixels)) / (2u * pixels);
}

#ifdef FORMAT
layout(FORMAT) writeonly uniform image2D target;

void shade() {
    uvec2 size = uvec2(imageSize(target));
    uvec2 pixel = gl_GlobalInvocationID.xy;
    if (pixel.x >= size.x) return;
    uvec2 cell = cell_under(pixel, size, uvec2(columns, rows));
    if (!LOWEST_ROW_AT_TOP) cell.y = rows - 1u - cell.y;
    uint bits = value_bits[cell.y * columns + cell.x];
    imageStore(target, ivec2(pixel), bits == EMPTY ? colours[0] : colour_at(scaled(bits)));
}
#endif
