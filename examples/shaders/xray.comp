// Cuts each triangle along the pixel grid until no piece is larger than a pixel, and makes a point
// of each piece. A point weighs as much as the surface in its piece, so the sums in a pixel do not
// depend on how the surface was cut into triangles.
#version 450
#include <fanout/graph.glsl>
#include "xray.glsl"

void send_if_touched(Triangle triangle, Piece piece) {
    if (touches(triangle, piece)) fanout_send(Split, piece);
}

#pragma node Split thread entry recursion(16)
#pragma output Split -> Split max(4)
#pragma output Split -> Plot max(1)
void Split(Piece piece) {
    if (piece.size == 1) {
        fanout_send(Plot, piece);
        return;
    }
    Triangle triangle = triangles[piece.triangle];
    send_if_touched(triangle, quarter_of(piece, 0, 0));
    send_if_touched(triangle, quarter_of(piece, 1, 0));
    send_if_touched(triangle, quarter_of(piece, 0, 1));
    send_if_touched(triangle, quarter_of(piece, 1, 1));
}

#pragma node Plot thread
void Plot(Piece piece) { plot(piece); }
