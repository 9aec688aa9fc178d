// Copies a GPU-side sample count into the header, where it costs later passes no binding.
#version 450
#include "common.glsl"

layout(std430) readonly buffer Counter { uint counter_words[]; };

layout(push_constant) uniform Place { uint counter_word; };

void main() {
    header.gpu_sample_count = counter_words[counter_word];
}
