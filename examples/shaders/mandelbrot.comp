// Mariani-Silver subdivision. The Mandelbrot set is connected, so a square whose border has one dwell
// has that dwell all through, and only the others need a closer look.
#version 450
#include <fanout/graph.glsl>
#include "mandelbrot.glsl"

#define BORDER_THREADS 32
// Seven insides of 6 × 6 pixels nearly fill two rounds of 128 threads.
#define INSIDE_THREADS 128
#define INSIDE_BATCH 7

struct Square {
    uvec2 corner;
    uint size;
    // The workgroups that cover its border.
    uint groups;
    // The range of the dwells on its border, once that has been walked.
    uint least, greatest;
};

struct Block {
    uvec2 corner;
    uvec2 grid;
    uint dwell;
};

Square unwalked(uvec2 corner, uint size) {
    return Square(corner, size, (4 * (size - 1) + BORDER_THREADS - 1) / BORDER_THREADS, ~0u, 0u);
}

#pragma node Start thread entry
#pragma output Start -> Border max(1)
void Start(uvec2 corner) {
    fanout_send(Border, unwalked(corner, LARGEST_SIZE));
}

shared uint least, greatest;

// Each thread takes one pixel of the border, and each workgroup adds its range of dwells to the record.
// The last workgroup to finish passes the square on.
#pragma node Border broadcasting size(BORDER_THREADS) grid(groups) max_grid(16) writable recursion(4)
#pragma output Border -> Decide max(1)
void Border(Square square) {
    bool is_first = gl_LocalInvocationIndex == 0;
    if (is_first) {
        least = ~0u;
        greatest = 0;
    }
    barrier();
    if (gl_GlobalInvocationID.x < 4 * (square.size - 1)) {
        uvec2 pixel = border_pixel(square.corner, square.size, gl_GlobalInvocationID.x);
        uint dwell = dwell_of(pixel);
        store_dwell(pixel, dwell);
        atomicMin(least, dwell);
        atomicMax(greatest, dwell);
    }
    barrier();
    if (is_first) {
        atomicMin(fanout_record().least, least);
        atomicMax(fanout_record().greatest, greatest);
    }
    if (fanout_last_group() && is_first) fanout_send(Decide, fanout_record());
}

void send_quarter(Square whole, uint column, uint row) {
    uvec2 corner = whole.corner + uvec2(column, row) * (whole.size / 2);
    if (all(lessThan(corner, pixels))) fanout_send(Border, unwalked(corner, whole.size / 2));
}

#pragma node Decide thread
#pragma output Decide -> Border max(4)
#pragma output Decide -> Fill, Inside max(1)
void Decide(Square square) {
    if (square.least == square.greatest && !surrounds_the_set(square.corner, square.size, square.least)) {
        fanout_send(Fill, Block(square.corner, uvec2(square.size / SMALLEST_SIZE), square.least));
    } else if (square.size == SMALLEST_SIZE) {
        fanout_send(Inside, square.corner);
    } else {
        send_quarter(square, 0, 0);
        send_quarter(square, 1, 0);
        send_quarter(square, 0, 1);
        send_quarter(square, 1, 1);
    }
}

#pragma node Fill broadcasting size(SMALLEST_SIZE, SMALLEST_SIZE) grid(grid) max_grid(16, 16)
void Fill(Block block) {
    store_dwell(block.corner + gl_GlobalInvocationID.xy, block.dwell);
}

// The inside of one smallest square is too little for a workgroup, so several share one.
#pragma node Inside coalescing size(INSIDE_THREADS) batch(INSIDE_BATCH) record(uvec2)
void Inside(uint count) {
    const uint side = SMALLEST_SIZE - 2;
    for (uint index = gl_LocalInvocationIndex; index < count * side * side; index += INSIDE_THREADS) {
        uvec2 pixel = fanout_record(index / (side * side)) + 1 + uvec2(index % side, index / side % side);
        store_dwell(pixel, dwell_of(pixel));
    }
}
