#version 450
// Mariani-Silver subdivision with one dispatch for each size of square. A workgroup walks one
// square's border and fills it if it can. Queues are counted in their own indirect arguments.
#include "mandelbrot.glsl"

// Level 0 has the largest squares, and the level after the smallest has their insides.
layout(constant_id = 0) const uint level = 0;
layout(constant_id = 1) const uint capacity = 1;
layout(constant_id = 2) const uint group_size = 1;
layout(local_size_x_id = 2) in;

struct Queue {
    uint x, y, z, count;
};

layout(binding = 1, std430) restrict buffer Queues { Queue queues[]; };
layout(binding = 2, std430) restrict buffer Corners { uvec2 corners[]; };

const uint inside_side = SMALLEST_SIZE - 2;
const uint inside_group_size = 256;

shared uint least, greatest;

#pragma kernel Reset
void Reset() {
    queues[gl_LocalInvocationIndex] = Queue(0, 1, 1, 0);
}

void queue_quarters(uvec2 corner, uint size) {
    uint first = (level + 1) * capacity + atomicAdd(queues[level + 1].x, 4);
    for (uint quarter = 0; quarter < 4; quarter++) {
        corners[first + quarter] = corner + uvec2(quarter % 2, quarter / 2) * (size / 2);
    }
}

void queue_inside(uvec2 corner) {
    uint slot = atomicAdd(queues[level + 1].count, 1);
    corners[(level + 1) * capacity + slot] = corner;
    uint threads = (slot + 1) * inside_side * inside_side;
    atomicMax(queues[level + 1].x, (threads + inside_group_size - 1) / inside_group_size);
}

#pragma kernel Walk
void Walk() {
    const uint size = LARGEST_SIZE >> level;
    uvec2 corner = level == 0 ? gl_WorkGroupID.xy * size : corners[level * capacity + gl_WorkGroupID.x];
    if (gl_LocalInvocationIndex == 0) {
        least = ~0u;
        greatest = 0;
    }
    barrier();
    if (gl_LocalInvocationIndex < 4 * (size - 1)) {
        uvec2 pixel = border_pixel(corner, size, gl_LocalInvocationIndex);
        uint dwell = dwell_of(pixel);
        store_dwell(pixel, dwell);
        atomicMin(least, dwell);
        atomicMax(greatest, dwell);
    }
    barrier();
    uint dwell = least;
    if (dwell == greatest && !surrounds_the_set(corner, size, dwell)) {
        for (uint index = gl_LocalInvocationIndex; index < size * size; index += group_size) {
            store_dwell(corner + uvec2(index % size, index / size), dwell);
        }
    } else if (gl_LocalInvocationIndex == 0) {
        if (size > SMALLEST_SIZE) {
            queue_quarters(corner, size);
        } else {
            queue_inside(corner);
        }
    }
}

#pragma kernel Inside
void Inside() {
    uint index = gl_GlobalInvocationID.x;
    uint square = index / (inside_side * inside_side);
    if (square < queues[level].count) {
        uvec2 offset = 1 + uvec2(index, index / inside_side) % inside_side;
        uvec2 pixel = corners[level * capacity + square] + offset;
        store_dwell(pixel, dwell_of(pixel));
    }
}
