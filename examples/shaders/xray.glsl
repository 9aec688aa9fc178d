// Triangles, their pieces, and the exact area of a piece in a pixel.
#include <fanout/append.glsl>

struct Triangle {
    // In pixels from `origin`, wound so that the area is positive.
    vec2 a, b, c;
    // The first pixel of its bounds, and their size.
    uvec2 origin, extent;
    // Of each corner: 0 at the back of the mesh and 1 at its front.
    float nearness[3];
    // The area of the surface for each unit of projected area.
    float thickness;
};

// The part of a triangle that lies in a square, whose size is a power of two.
struct Piece {
    uint triangle;
    uint x, y, size;
};

// The area is shared between two weights by its depth.
struct Point {
    vec2 position;
    float near_area, far_area;
};

layout(std430) readonly buffer Triangles { Triangle triangles[]; };
FANOUT_APPEND_BUFFER(Point, points)

// Positive on the inner side of the edge from p to q.
float side(vec2 p, vec2 q, vec2 point) {
    return (q.x - p.x) * (point.y - p.y) - (q.y - p.y) * (point.x - p.x);
}

vec3 sides(Triangle triangle, vec2 point) {
    return vec3(side(triangle.b, triangle.c, point), side(triangle.c, triangle.a, point), side(triangle.a, triangle.b, point));
}

float manhattan(vec2 v) { return abs(v.x) + abs(v.y); }

Piece quarter_of(Piece whole, uint column, uint row) {
    uint size = whole.size / 2;
    return Piece(whole.triangle, whole.x + column * size, whole.y + row * size, size);
}

bool touches(Triangle triangle, Piece piece) {
    float radius = 0.5 * float(piece.size);
    vec3 edges = vec3(manhattan(triangle.c - triangle.b), manhattan(triangle.a - triangle.c), manhattan(triangle.b - triangle.a));
    vec3 at_innermost_corners = sides(triangle, vec2(piece.x, piece.y) + radius) + radius * edges;
    return piece.x < triangle.extent.x && piece.y < triangle.extent.y && all(greaterThan(at_innermost_corners, vec3(0.0)));
}

// The signed area of the unit square that lies to the left of the edge from p to q.
float area_left_of(vec2 p, vec2 q) {
    vec2 y = clamp(vec2(p.y, q.y), 0.0, 1.0);
    if (y[0] == y[1]) return 0.0;
    vec2 x = p.x + (q.x - p.x) * ((y - p.y) / (q.y - p.y));
    vec2 span = vec2(min(x[0], x[1]), max(x[0], x[1]));
    vec2 inside = clamp(span, 0.0, 1.0);
    float width = 0.5 * (inside[0] + inside[1]);
    if (span[1] - span[0] > 1e-5) {
        float beyond = max(span[1], 1.0) - max(span[0], 1.0);
        width = (width * (inside[1] - inside[0]) + beyond) / (span[1] - span[0]);
    }
    return width * (y[1] - y[0]);
}

// Appends the point of a piece that is one pixel in size.
void plot(Piece piece) {
    Triangle triangle = triangles[piece.triangle];
    vec2 corner = vec2(piece.x, piece.y);
    vec2 a = triangle.a - corner, b = triangle.b - corner, c = triangle.c - corner;
    float area = triangle.thickness * max(area_left_of(a, b) + area_left_of(b, c) + area_left_of(c, a), 0.0);

    // The pixel's centre may lie outside the triangle.
    vec3 blend = max(sides(triangle, corner + 0.5), 1e-9);
    float nearness = dot(blend, vec3(triangle.nearness[0], triangle.nearness[1], triangle.nearness[2])) / dot(blend, vec3(1.0));
    points_append(Point(vec2(triangle.origin) + corner + 0.5, area * nearness, area * (1.0 - nearness)));
}
