// Loads samples in blocks of one batch for each invocation: `request_batch` starts the loads, and
// `receive_batch` returns a bit for each slot that holds a sample.
// A kernel defines one of PACKED, STRIDED, LISTED (for a list of cells that it may change) and
// TEXTURE (as the texture's type).

// The samples of a weighted histogram reach the count as the cells that they were found to be in.
const uint CELL_SAMPLES = 3u;
layout(constant_id = 2) const uint SAMPLE_TYPE = 0;
layout(constant_id = 3) const uint DIMENSIONS = 2;

// The bits of the current batch.
uvec2 samples[SLOTS];

#ifdef TEXTURE

uniform TEXTURE image;
uniform TEXTURE mask;

// Mirror `Channel` in src/histogram/source.rs: 0 to 3 are red to alpha.
const uint LUMINANCE = 4u;
const uint LOG2_LUMINANCE = 5u;
layout(constant_id = 4) const uint X_CHANNEL = 0;
layout(constant_id = 5) const uint Y_CHANNEL = 0;
layout(constant_id = 6) const bool MASKED = false;

uint channel_bits(vec4 texel, uint channel) {
    if (channel < LUMINANCE) return floatBitsToUint(texel[channel & 3u]);
    float luminance = dot(texel.rgb, vec3(0.2126, 0.7152, 0.0722));
    uint bits = floatBitsToUint(luminance);
    if (channel == LUMINANCE || !fanout_is_finite(fanout_f32_samples, bits)) return bits;
    // log2 is undefined from the denormals down.
    bool is_black = int(bits) < (1 << fanout_mantissa_bits);
    return is_black ? fanout_sign_bit | fanout_infinity_bits : floatBitsToUint(log2(luminance));
}

uint channel_bits(uvec4 texel, uint channel) {
    return texel[channel & 3u];
}

uint channel_bits(ivec4 texel, uint channel) {
    return uint(texel[channel & 3u]);
}

uint present_texels;

// A batch is a run down one column, so a workgroup reads a band of whole texture tiles.
void request_batch(uint block) {
    uint run = block * GROUP_SIZE + gl_LocalInvocationIndex;
    uvec2 top = uvec2(run % region_size.x, run / region_size.x * BATCH);
    uint present = (1u << min(region_size.y - min(top.y, region_size.y), BATCH)) - 1u;
    FOR_BATCH(slot) {
        ivec2 texel = ivec2(region_origin + uvec2(top.x, min(top.y + slot, region_size.y - 1u)));
        samples[slot].x = channel_bits(texelFetch(image, texel, 0), X_CHANNEL);
        if (DIMENSIONS == 2u) samples[slot].y = channel_bits(texelFetch(image, texel, 0), Y_CHANNEL);
        if (MASKED && !(texelFetch(mask, texel, 0).r > 0)) present &= ~(1u << slot);
    }
    present_texels = present;
}

uint receive_batch(uint block) {
    return present_texels;
}

#else

#ifdef LISTED
layout(std430) buffer XWords { uint x_words[]; };
#else
layout(std430) readonly buffer XWords { uint x_words[]; };
#endif
#if defined(PACKED) || defined(LISTED)
#define y_words x_words
#else
layout(std430) readonly buffer YWords { uint y_words[]; };
#endif

#ifdef PACKED
// A team of invocations loads a stretch of the buffer, a cache line at a time. Neighbours in the
// buffer are often alike, which an invocation can use, so a stretch is no longer than that takes.
const uint TEAM = 8u;
const uint QUAD_SAMPLES = 4u / DIMENSIONS;

uint stretch_of(uint block) {
    return block * (GROUP_SIZE / TEAM) + gl_LocalInvocationIndex / TEAM;
}
#endif

uint sample_index(uint block, uint slot) {
#ifdef PACKED
    if (BATCH == SLOTS) {
        uint quad = slot / QUAD_SAMPLES * TEAM + gl_LocalInvocationIndex % TEAM;
        return stretch_of(block) * TEAM * SLOTS + quad * QUAD_SAMPLES + slot % QUAD_SAMPLES;
    }
#endif
    return (block * BATCH + slot) * GROUP_SIZE + gl_LocalInvocationIndex;
}

uvec2 load_sample(uint index) {
    uvec2 words = first_words + strides * index;
    return uvec2(x_words[words.x], DIMENSIONS == 2u ? y_words[words.y] : 0u);
}

void load_words(uint block) {
    FOR_BATCH(slot) samples[slot] = load_sample(min(sample_index(block, slot), sample_count - 1u));
}

#ifdef PACKED
// The same range as `x_words`. It holds at least one stretch.
// It is not `readonly`, which would let a compiler put off its loads until they are needed.
layout(std430) buffer Quads { uvec4 quads[]; };

void request_batch(uint block) {
    if (BATCH != SLOTS) {
        load_words(block);
        return;
    }
    const uint batch_quads = SLOTS * DIMENSIONS / 4u;
    uint stretch = min(stretch_of(block), sample_limit / (TEAM * SLOTS) - 1u);
    [[unroll]] for (uint turn = 0u; turn < batch_quads; turn++) {
        uvec4 quad = quads[first_words.x / 4u + (stretch * batch_quads + turn) * TEAM + gl_LocalInvocationIndex % TEAM];
        [[unroll]] for (uint word = 0u; word < 4u; word++) {
            samples[(4u * turn + word) / DIMENSIONS][word % DIMENSIONS] = quad[word];
        }
    }
}
#else
#define request_batch load_words
#endif

uint receive_batch(uint block) {
    if ((block + 1u) * BLOCK_SAMPLES <= sample_count) return WHOLE_BATCH;
    uint present = 0u;
    FOR_BATCH(slot) present |= uint(sample_index(block, slot) < sample_count) << slot;
#ifdef PACKED
    if (present != 0u) load_words(block);
#endif
    return present;
}

#endif
