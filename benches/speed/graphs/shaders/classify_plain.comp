#version 450
// A counting sort by material, then one indirect dispatch of each material's own pipeline.
#include "classify.glsl"
#include "grid.glsl"

struct Bin {
    Grid grid;
    uint first, count;
    // Items counted, and then items placed.
    uint counted, placed;
};

layout(binding = 1, std430) restrict readonly buffer Items { Item items[]; };
layout(binding = 2, std430) restrict buffer Bins { Bin bins[]; };
layout(binding = 3, std430) restrict buffer Sorted { Item sorted[]; };
layout(constant_id = 1) const uint material = 0;

const uint group_size = 256;
const uint items_per_thread = 8;

shared uint group_counts[material_count];
shared uint group_firsts[material_count];

uint item_index(uint round) {
    return (gl_WorkGroupID.x * items_per_thread + round) * group_size + gl_LocalInvocationIndex;
}

void clear_group_counts() {
    if (gl_LocalInvocationIndex < material_count) {
        group_counts[gl_LocalInvocationIndex] = 0;
    }
    barrier();
}

#pragma kernel Count size(256)
void Count() {
    clear_group_counts();
    for (uint round = 0; round < items_per_thread; round++) {
        if (item_index(round) < items.length()) {
            atomicAdd(group_counts[material_of(items[item_index(round)])], 1);
        }
    }
    barrier();
    uint bin = gl_LocalInvocationIndex;
    if (bin < material_count) {
        atomicAdd(bins[bin].counted, group_counts[bin]);
    }
}

#pragma kernel Offsets size(100)
void Offsets() {
    uint bin = gl_LocalInvocationIndex;
    uint count = bins[bin].counted;
    group_counts[bin] = count;
    barrier();
    uint first = 0;
    for (uint before = 0; before < bin; before++) {
        first += group_counts[before];
    }
    bins[bin] = Bin(grid_of((count + group_size - 1) / group_size), first, count, 0, 0);
}

#pragma kernel Scatter size(256)
void Scatter() {
    clear_group_counts();
    Item own[items_per_thread];
    uint ranks[items_per_thread];
    for (uint round = 0; round < items_per_thread; round++) {
        if (item_index(round) < items.length()) {
            own[round] = items[item_index(round)];
            ranks[round] = atomicAdd(group_counts[material_of(own[round])], 1);
        }
    }
    barrier();
    uint bin = gl_LocalInvocationIndex;
    if (bin < material_count) {
        group_firsts[bin] = bins[bin].first + atomicAdd(bins[bin].placed, group_counts[bin]);
    }
    barrier();
    for (uint round = 0; round < items_per_thread; round++) {
        if (item_index(round) < items.length()) {
            sorted[group_firsts[material_of(own[round])] + ranks[round]] = own[round];
        }
    }
}

#pragma kernel Shade size(256)
void Shade() {
    uint index = group_index() * group_size + gl_LocalInvocationIndex;
    if (index < bins[material].count) {
        shade(material, sorted[bins[material].first + index]);
    }
}
