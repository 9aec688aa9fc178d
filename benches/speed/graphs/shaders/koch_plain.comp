#version 450
#include "koch.glsl"

#define Record Edge
#define FIRST_BINDING 2
#include "levels.glsl"

void expand(Edge edge) {
    if (level == last_level) {
        draw(edge);
        return;
    }
    vec2 points[5] = corners(edge);
    for (uint part = 0; part < 4; part++) {
        append(Edge(points[part], points[part + 1]));
    }
}
