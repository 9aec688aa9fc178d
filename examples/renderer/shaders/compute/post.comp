#version 450
#include <fanout/threads.glsl>

layout(push_constant) uniform Settings { ivec2 direction; float blend; };
uniform sampler2D source;
uniform sampler2D glow;
layout(rgba16f) uniform writeonly image2D blurred;
layout(rgba8) uniform writeonly image2D picture;
// Both are log2 of a luminance: this frame's, and the one that the eye is used to.
layout(std430) readonly buffer Metered { float metered; };
layout(std430) buffer Adapted { float adapted; };

#pragma kernel Blur size(8, 8)
void Blur() {
    if (!fanout_in_bounds()) return;
    ivec2 texel = ivec2(gl_GlobalInvocationID.xy), last = textureSize(source, 0) - 1;
    vec4 sum = vec4(0.0);
    for (int offset = -8; offset <= 8; ++offset) {
        vec3 colour = texelFetch(source, clamp(texel + offset * direction, ivec2(0), last), 0).rgb;
        sum += exp(-float(offset * offset) / 11.0) * vec4(colour, 1.0);
    }
    imageStore(blurred, texel, sum / sum.a);
}

#pragma kernel Adapt size(1)
void Adapt() {
    adapted = mix(adapted, metered, blend);
}

#pragma kernel Develop size(8, 8)
void Develop() {
    if (!fanout_in_bounds()) return;
    ivec2 texel = ivec2(gl_GlobalInvocationID.xy);
    vec3 light = texelFetch(source, texel, 0).rgb + 0.3 * texelFetch(glow, texel, 0).rgb;
    // The eye makes up for half of a change in brightness, so that night still looks like night.
    float exposure = 0.25 * exp2(-0.5 * adapted);
    imageStore(picture, texel, vec4(1.0 - exp(-exposure * light), 1.0));
}
