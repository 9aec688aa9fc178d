#version 450
#include <fanout/graph.glsl>

struct Span { uint first, count; };
buffer Sum { uint sum; };

#pragma node Halve thread entry recursion(10)
#pragma output Halve -> Halve max(2)
void Halve(Span span) {
    uint left = span.count / 2;
    if (left == 0) {
        atomicAdd(sum, span.first);
    } else {
        fanout_send(Halve, Span(span.first, left));
        fanout_send(Halve, Span(span.first + left, span.count - left));
    }
}
