#version 450
#include "tree.glsl"

layout(binding = 0, std430) buffer Checksum { uint checksum; };
layout(constant_id = 1) const bool is_chain = false;

#define Record Branch
#define FIRST_BINDING 1
#include "levels.glsl"

void expand(Branch branch) {
    if (is_summed(branch)) {
        atomicAdd(checksum, word_sum(branch));
    }
    uint children = child_count(branch, last_level, is_chain);
    for (uint number = 0; number < children; number++) {
        append(child(branch, number));
    }
}
