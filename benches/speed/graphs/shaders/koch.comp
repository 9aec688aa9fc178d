#version 450
#include <fanout/graph.glsl>
#include "koch.glsl"

#pragma node Bend thread entry recursion(DEPTH)
#pragma output Bend -> Bend max(4)
void Bend(Edge edge) {
    if (fanout_remaining_levels() == 0) {
        draw(edge);
        return;
    }
    vec2 points[5] = corners(edge);
    for (uint part = 0; part < 4; part++) {
        fanout_send(Bend, Edge(points[part], points[part + 1]));
    }
}
