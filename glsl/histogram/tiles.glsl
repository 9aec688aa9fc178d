// A grid too large for shared memory is dealt into tiles that fit. Its short lines of cells are
// shuffled first, so that every tile gets about as many samples whatever their distribution.
//
// The partition buffer holds a run of buckets for each tile. A bucket is `BUCKET_SLOTS` 16-bit
// entries: a cell's number in its tile in the top bits and 1 in the lowest, or 0 for none.

layout(constant_id = 12) const uint TILE_BITS = 4;
layout(constant_id = 13) const uint BUCKET_SLOTS = 32;
layout(constant_id = 14) const uint NUMBER_BITS = 4;
layout(constant_id = 26) const uint LINE_CELLS = 8;

const uint TILES = 1u << TILE_BITS;
const uint BUCKET_QUADS = BUCKET_SLOTS / 8u;

uint line_start(uint cell) {
    return cell & ~(LINE_CELLS - 1u);
}

// Multiplies the cell's line by an odd number. The top bits of the result are the tile, and the
// next ones the number in the tile.
uint shuffle(uint cell) {
    return line_start(cell) * line_factor + cell * cell_factor;
}

uint tile_of(uint shuffled) {
    return shuffled >> (32u - TILE_BITS);
}

// In the high half of a word.
uint entry_of(uint shuffled) {
    return shuffled * tile_count + 0x10000u;
}

// An empty entry gives a number past the last.
uint number_of(uint entry) {
    return (entry - 1u) >> (16u - NUMBER_BITS);
}

uint cell_in_tile(uint tile, uint number) {
    uint place = (tile << NUMBER_BITS) + number;
    return (line_start(place) * unshuffle_factor + place % LINE_CELLS) % (TILES << NUMBER_BITS);
}
