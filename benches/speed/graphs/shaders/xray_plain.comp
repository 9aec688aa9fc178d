#version 450
#include "xray.glsl"

#define Record Piece
#define FIRST_BINDING 2
#include "levels.glsl"

void expand(Piece piece) {
    if (piece.size == 1) {
        plot(piece);
        return;
    }
    Triangle triangle = triangles[piece.triangle];
    for (uint index = 0; index < 4; index++) {
        Piece quarter = quarter_of(piece, index % 2, index / 2);
        if (touches(triangle, quarter)) {
            append(quarter);
        }
    }
}
