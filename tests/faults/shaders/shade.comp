#version 450

layout(std430) readonly buffer Counts { uint counts[]; };
layout(std140) uniform Settings { uint gain; };
uniform usampler2D background;
layout(r32ui) uniform writeonly uimage2D picture;

#pragma kernel Shade size(4, 4)
void Shade() {
    ivec2 cell = ivec2(gl_LocalInvocationID.xy);
    imageStore(picture, cell, texelFetch(background, cell, 0) + gain * counts[gl_LocalInvocationIndex]);
}
