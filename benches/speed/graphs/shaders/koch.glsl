// The rule of the Koch workload.

struct Edge {
    vec2 a, b;
};

layout(binding = 0, std430) buffer DrawnCount { uint drawn_count; };
layout(binding = 1, std430) writeonly buffer Drawn { Edge drawn[]; };

// The five corners of the four edges that replace one. The bump is on the edge's right.
vec2[5] corners(Edge edge) {
    vec2 third = (edge.b - edge.a) / 3.0;
    vec2 tip = 0.5 * (edge.a + edge.b) + sqrt(0.75) * vec2(third.y, -third.x);
    return vec2[5](edge.a, edge.a + third, tip, edge.b - third, edge.b);
}

void draw(Edge edge) {
    uint slot = atomicAdd(drawn_count, 1);
    if (slot < drawn.length()) {
        drawn[slot] = edge;
    }
}
