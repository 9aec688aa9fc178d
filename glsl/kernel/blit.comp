#version 450
#extension GL_EXT_samplerless_texture_functions : require
// Scales one image into another. Texels are fetched and mixed here, since devices need not filter
// every format, nor filter alike.

#pragma kernel StoreRgba8 size(8, 8)
#pragma kernel StoreRgba16f size(8, 8)
#pragma kernel StoreRgba32f size(8, 8)
#pragma kernel StoreR32f size(8, 8)
#pragma kernel PackPlane size(64)
#pragma kernel PackVolume size(64) define(VOLUME = 1)

#ifdef VOLUME
uniform texture3D volume;
#define FETCH(position) texelFetch(volume, ivec3(position), 0)
#else
uniform texture2D plane;
#define FETCH(position) texelFetch(plane, ivec2(position), 0)
#endif

layout(rgba8) writeonly uniform image2D rgba8_target;
layout(rgba16f) writeonly uniform image2D rgba16f_target;
layout(rgba32f) writeonly uniform image2D rgba32f_target;
layout(r32f) writeonly uniform image2D r32f_target;
writeonly buffer Packed { uint packed_words[]; };

// Mirrors `Encoding` in src/kernel/blit/packing.rs.
const uint UNORM = 0u, SRGB = 1u, SNORM = 2u, FLOAT = 3u;

layout(push_constant) uniform Settings {
    uvec3 source_size;
    bool interpolates;
    uvec3 target_size;
    uint encoding;
    uvec4 channel_offsets;
    uvec4 channel_bits;
    uint texel_bits;
    uint first_word;
};

// A weight of zero must not turn an infinite neighbour into NaN.
vec4 blend(vec4 a, vec4 b, float weight) {
    return weight == 0.0 ? a : mix(a, b, weight);
}

vec4 blend_plane(uvec2 low, uvec2 high, uint z, vec2 weight) {
    vec4 top = blend(FETCH(uvec3(low, z)), FETCH(uvec3(high.x, low.y, z)), weight.x);
    vec4 bottom = blend(FETCH(uvec3(low.x, high.y, z)), FETCH(uvec3(high, z)), weight.x);
    return blend(top, bottom, weight.y);
}

// Positions are kept as exact fractions over `denominator`, so that no rounding picks a wrong texel.
vec4 resample(uvec3 position) {
    uvec3 denominator = 2u * target_size;
    uvec3 centre = (2u * position + 1u) * source_size;
    if (!interpolates) {
        return FETCH(centre / denominator);
    }
    uvec3 past_first_centre = max(centre, target_size) - target_size;
    uvec3 low = past_first_centre / denominator;
    uvec3 high = min(low + 1u, source_size - 1u);
    vec3 weight = vec3(past_first_centre % denominator) / vec3(denominator);
    vec4 colour = blend_plane(low.xy, high.xy, low.z, weight.xy);
#ifdef VOLUME
    colour = blend(colour, blend_plane(low.xy, high.xy, high.z, weight.xy), weight.z);
#endif
    return colour;
}

#define STORE(target)                                           \
    if (all(lessThan(gl_GlobalInvocationID, target_size)))      \
        imageStore(target, ivec2(gl_GlobalInvocationID), resample(gl_GlobalInvocationID))

void StoreRgba8() { STORE(rgba8_target); }
void StoreRgba16f() { STORE(rgba16f_target); }
void StoreRgba32f() { STORE(rgba32f_target); }
void StoreR32f() { STORE(r32f_target); }

uint encode_channel(float value, uint bits, bool is_alpha) {
    if (encoding == FLOAT) {
        if (bits == 32u) return floatBitsToUint(value);
        if (bits == 16u) return packHalf2x16(vec2(value, 0.0));
        // A float of 10 or 11 bits is the top of a half, without its sign.
        return (packHalf2x16(vec2(max(value, 0.0), 0.0)) & 0x7fffu) >> (15u - bits);
    }
    uint mask = (1u << bits) - 1u;
    if (encoding == SNORM) {
        return uint(int(round(clamp(value, -1.0, 1.0) * float(mask >> 1)))) & mask;
    }
    value = clamp(value, 0.0, 1.0);
    if (encoding == SRGB && !is_alpha) {
        value = value > 0.0031308 ? 1.055 * pow(value, 1.0 / 2.4) - 0.055 : 12.92 * value;
    }
    return uint(round(value * float(mask)));
}

// One word of the texel at this index.
uint encode_texel(uint index, uint word) {
    uint row = index / target_size.x;
    uvec3 position = uvec3(index % target_size.x, row % target_size.y, row / target_size.y);
    if (position.z >= target_size.z) return 0u;
    vec4 colour = resample(position);
    uint bits = 0u;
    for (int channel = 0; channel < 4; channel++) {
        if (channel_bits[channel] != 0u && channel_offsets[channel] / 32u == word) {
            bits |= encode_channel(colour[channel], channel_bits[channel], channel == 3) << channel_offsets[channel] % 32u;
        }
    }
    return bits;
}

// Writes one word of the target's texels as they lie in memory, to be copied into it.
void pack() {
    if (gl_GlobalInvocationID.x >= packed_words.length()) return;
    uint word = first_word + gl_GlobalInvocationID.x;
    uint words_per_texel = max(texel_bits / 32u, 1u);
    uint texels_per_word = max(32u / texel_bits, 1u);
    uint first_texel = word / words_per_texel * texels_per_word;
    uint bits = 0u;
    for (uint texel = 0u; texel < texels_per_word; texel++) {
        bits |= encode_texel(first_texel + texel, word % words_per_texel) << texel * texel_bits;
    }
    packed_words[gl_GlobalInvocationID.x] = bits;
}

void PackPlane() { pack(); }
void PackVolume() { pack(); }
