// A grid too large for shared memory is dealt into tiles that fit. It is dealt in short lines of
// cells, shuffled, so that every tile gets about as many samples whatever their distribution.
//
// The partition buffer holds a run of buckets for each tile. A bucket is `BUCKET_SLOTS` 16-bit
// entries: one more than the cell's number in its tile, or 0 for none.

layout(constant_id = 12) const uint TILE_BITS = 4;
layout(constant_id = 13) const uint BUCKET_SLOTS = 32;
layout(constant_id = 14) const uint LINE_BITS = 3;

const uint TILES = 1u << TILE_BITS;
const uint BUCKET_QUADS = BUCKET_SLOTS / 8u;
const uint LINE_MASK = (1u << LINE_BITS) - 1u;

// Each deal gives every tile one line, starting with this tile.
uint first_tile_of(uint deal) {
    // Steps of the golden ratio spread the deals of a busy column over all tiles.
    return deal * ((0x9e3779b1u >> (32u - TILE_BITS)) | 1u);
}

uint tile_of(uint cell) {
    return ((cell >> LINE_BITS) + first_tile_of(cell >> (LINE_BITS + TILE_BITS))) % TILES;
}

uint number_in_tile(uint cell) {
    return ((cell >> (LINE_BITS + TILE_BITS)) << LINE_BITS) + (cell & LINE_MASK);
}

uint cell_in_tile(uint tile, uint number) {
    uint deal = number >> LINE_BITS;
    uint line = deal * TILES + (tile - first_tile_of(deal)) % TILES;
    return (line << LINE_BITS) | (number & LINE_MASK);
}
