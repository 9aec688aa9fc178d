#version 450
// Breadth-first search, with one thread for each vertex of the frontier.

struct Vertex {
    uint first_edge, edge_count, distance;
};

layout(binding = 0, std430) restrict buffer Vertices { Vertex vertices[]; };
layout(binding = 1, std430) restrict readonly buffer Targets { uint targets[]; };

#define Record uint
#define FIRST_BINDING 2
#include "levels.glsl"

void expand(uint vertex) {
    uint first = vertices[vertex].first_edge;
    uint end = first + vertices[vertex].edge_count;
    for (uint edge = first; edge < end; edge++) {
        uint target = targets[edge];
        if (atomicMin(vertices[target].distance, level + 1) > level + 1) {
            append(target);
        }
    }
}
