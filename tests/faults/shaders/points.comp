#version 450
#include <fanout/append.glsl>
#include <fanout/graph.glsl>

// Halves a span of numbers until one is left, and plots number n in cell (n mod 4, n / 4 mod 4).

struct Span { uint first, count; };

FANOUT_APPEND_BUFFER(vec2, points)

#pragma node Split thread entry recursion(8)
#pragma output Split -> Split max(2)
#pragma output Split -> Plot max(1)
void Split(Span span) {
    if (span.count == 1) {
        fanout_send(Plot, span.first);
    } else {
        uint left = span.count / 2;
        fanout_send(Split, Span(span.first, left));
        fanout_send(Split, Span(span.first + left, span.count - left));
    }
}

#pragma node Plot thread
void Plot(uint number) {
    points_append(vec2(number % 4, number / 4 % 4) + 0.5);
}
