// Hop counts from one vertex. Order between records is not promised, so a vertex may be reached the
// long way first: whoever lowers its distance visits it again.
#version 450
#include <fanout/append.glsl>
#include <fanout/graph.glsl>

#define EDGES_PER_GROUP 32

struct Vertex { uint first_edge, edge_count, distance; };
struct Arrival { uint vertex, distance; };
struct Edges { uint groups, first, count, distance; };

layout(std430) buffer Vertices { Vertex vertices[]; };
layout(std430) readonly buffer Targets { uint targets[]; };
// The arrivals on the last level, from which the host starts the graph again. They all have one
// distance, so each vertex comes at most once.
FANOUT_APPEND_BUFFER(Arrival, deferred)

#pragma node Visit thread entry recursion(512)
#pragma output Visit -> Expand max(1)
void Visit(Arrival arrival) {
    Vertex vertex = vertices[arrival.vertex];
    if (vertex.distance < arrival.distance || vertex.edge_count == 0) return;
    if (fanout_remaining_levels() == 0) {
        deferred_append(arrival);
        return;
    }
    uint groups = (vertex.edge_count + EDGES_PER_GROUP - 1) / EDGES_PER_GROUP;
    fanout_send(Expand, Edges(groups, vertex.first_edge, vertex.edge_count, arrival.distance + 1));
}

// One thread for each edge of a vertex.
#pragma node Expand broadcasting size(EDGES_PER_GROUP) grid(groups) max_grid(16777215)
#pragma output Expand -> Visit max(EDGES_PER_GROUP)
void Expand(Edges edges) {
    if (gl_GlobalInvocationID.x >= edges.count) return;
    uint target = targets[edges.first + gl_GlobalInvocationID.x];
    if (atomicMin(vertices[target].distance, edges.distance) > edges.distance) fanout_send(Visit, Arrival(target, edges.distance));
}
