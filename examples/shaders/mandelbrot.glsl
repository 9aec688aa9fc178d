// The view, and the dwell of a pixel: the iterations until its point escapes.

// The sides of the squares that the picture is divided into.
#define LARGEST_SIZE 128
#define SMALLEST_SIZE 8

layout(push_constant) uniform View {
    vec2 top_left;
    uvec2 pixels;
    float pixel_size;
    uint most_iterations;
};
layout(std430) buffer Dwells { uint dwells[]; };

// `precise` keeps every shader that includes this to the same rounding, and so the same dwells.
uint dwell_of(uvec2 pixel) {
    precise vec2 c = top_left + vec2(pixel) * vec2(pixel_size, -pixel_size);
    precise vec2 z = c;
    precise vec2 squares = z * z;
    uint dwell = 0;
    for (; dwell < most_iterations && squares.x + squares.y < 256.0; dwell++) {
        z = vec2(squares.x - squares.y, 2.0 * z.x * z.y) + c;
        squares = z * z;
    }
    return dwell;
}

void store_dwell(uvec2 pixel, uint dwell) {
    if (all(lessThan(pixel, pixels))) dwells[pixel.y * pixels.x + pixel.x] = dwell;
}

// One of the 4 × (size - 1) pixels on the border of a square.
uvec2 border_pixel(uvec2 corner, uint size, uint index) {
    uint last = size - 1;
    uint side = index / last, along = index % last;
    uvec2 offset = side % 2 == 0 ? uvec2(along, 0) : uvec2(last, along);
    return corner + (side < 2 ? offset : last - offset);
}

// A border that goes round the whole set may have one dwell too.
bool surrounds_the_set(uvec2 corner, uint size, uint dwell) {
    vec2 origin = vec2(-top_left.x, top_left.y) / pixel_size - vec2(corner);
    return all(greaterThan(origin, vec2(0.0))) && all(lessThan(origin, vec2(size))) && dwell < most_iterations;
}
