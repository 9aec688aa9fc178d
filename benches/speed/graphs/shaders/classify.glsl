// The rule of the classify workload: each item goes to one of 100 materials, which shades it.
#include "pcg.glsl"

const uint material_count = 100;

struct Item {
    uint index, value;
};

layout(binding = 0, std430) writeonly buffer Shaded { uint shaded[]; };

uint material_of(Item item) {
    return pcg(item.value) % material_count;
}

void shade(uint material, Item item) {
    shaded[item.index] = pcg(item.value * (2 * material + 3));
}
