// Sorts samples by tile into the partition buffer. A workgroup fills one bucket a tile in shared
// memory and writes them out together as a block. What a bucket has no room for is counted at once.
#version 450
#pragma kernel Packed function(main) define(PACKED = 1)
#pragma kernel Strided function(main) define(STRIDED = 1)
#include "common.glsl"
#include "job.glsl"
#include "sources.glsl"
#include "locate.glsl"
#include "totals.glsl"
#include "runs.glsl"
#include "tiles.glsl"

layout(std430) writeonly buffer Partition { uvec4 bucket_quads[]; };

// The batches after which evenly spread samples have nearly filled the buckets.
layout(constant_id = 15) const uint BATCHES_PER_ROUND = 1;

// The buckets come after spare words, which take the entries that have no place and are never read.
// They fill in step, so an odd stride keeps their ends in different banks.
const uint SPARES = 32u;
const uint BUCKET_STRIDE = BUCKET_SLOTS / 2u + 1u;
shared uint bucket_words[SPARES + TILES * BUCKET_STRIDE];

// A cursor has its bucket's length in the high half, and the byte of its next entry in the low half.
// So one atomic gives both the place for an entry and whether there is room. Absent samples take
// the spare cursors, whose lengths are negative.
const uint CURSOR_STEP = 0x10002u;
const uint FULL_CURSOR = BUCKET_SLOTS << 16;
shared uint cursors[TILES + SPARES];

// The round after which the buckets were last found worth writing.
shared uint due_round;
// The block that the buckets will become, by turns, since the next is reserved while one is written.
shared uint reserved_blocks[2];

uint batches_done = 0u;
uint blocks_written = 0u;
int furthest_cursor = 0;
uint met_entries = 0u;

void add_run(uint cell, int amount) {
    add_through_cache(cell, amount);
}

uint first_word_of(uint tile) {
    return SPARES + tile * BUCKET_STRIDE;
}

void rewind_cursors() {
    FOR_GROUP(tile, TILES) cursors[tile] = 4u * first_word_of(tile);
    furthest_cursor = 0;
}

void rewind_spare_cursors() {
    if (gl_LocalInvocationIndex < SPARES) cursors[TILES + gl_LocalInvocationIndex] = fanout_sign_bit;
}

// An invocation takes the same part of several buckets.
void write_block() {
    const uint tiles_at_once = GROUP_SIZE / BUCKET_QUADS;
    uint part = gl_LocalInvocationIndex % BUCKET_QUADS;
    uint first_tile = gl_LocalInvocationIndex < tiles_at_once * BUCKET_QUADS ? gl_LocalInvocationIndex / BUCKET_QUADS : TILES;
    uint first_quad = reserved_blocks[blocks_written % 2u] * BUCKET_QUADS + part;
    [[dont_unroll]] for (uint tile = first_tile; tile < TILES; tile += tiles_at_once) {
        uvec4 quad;
        [[unroll]] for (uint component = 0u; component < 4u; component++) {
            uint word = first_word_of(tile) + component * BUCKET_QUADS + part;
            quad[component] = bucket_words[word];
            bucket_words[word] = 0u;
        }
        bucket_quads[tile * (block_capacity * BUCKET_QUADS) + first_quad] = quad;
    }
    rewind_cursors();
    blocks_written++;
}

// Samples that lie outside or in one cell leave the buckets almost empty: those can wait.
void end_round() {
    if (met_entries != 0u && furthest_cursor >= int(FULL_CURSOR / 4u)) due_round = batches_done;
    barrier();
    rewind_spare_cursors();
    if (due_round == batches_done) {
        uint next_block;
        if (gl_LocalInvocationIndex == 0u) next_block = atomicAdd(header.partition_blocks, 1u);
        write_block();
        if (gl_LocalInvocationIndex == 0u) reserved_blocks[blocks_written % 2u] = next_block;
    }
    barrier();
}

// NVIDIA's driver puts a slow test for a common address before an atomic, unless its amount seems
// to vary and its result is used. Both atomics here are of that form.
void fill_buckets() {
    uint spare = gl_LocalInvocationIndex % SPARES;
    uint step = CURSOR_STEP + spare * hidden_zero();
    uint tiles[SLOTS];
    FOR_BATCH(slot) tiles[slot] = tile_of(shuffle(cells[slot]));
    if (has_reasons) FOR_BATCH(slot) tiles[slot] = cells[slot] < fanout_above ? tiles[slot] : TILES + spare;
    uint places[SLOTS];
    FOR_BATCH(slot) places[slot] = atomicAdd(cursors[tiles[slot]], step);
    int furthest = 0;
    FOR_BATCH(slot) furthest = max(furthest, int(places[slot]));
    furthest_cursor = max(furthest_cursor, furthest);

    uint overflows = 0u;
    if (furthest >= int(FULL_CURSOR) || has_reasons) {
        FOR_BATCH(slot) {
            overflows |= int(places[slot]) >= int(FULL_CURSOR) ? 1u << slot : 0u;
            places[slot] = min(places[slot], FULL_CURSOR + 4u * spare);
        }
    }
    FOR_BATCH(slot) {
        uint entry = entry_of(shuffle(cells[slot])) >> (places[slot] * 8u % 32u);
        met_entries |= atomicAdd(bucket_words[(places[slot] & 0xffffu) / 4u], entry);
    }
    FOR_SLOTS(chosen, overflows) add_through_cache(pick(cells, chosen), 1);
}

void consume_batch(uint block) {
    if (!take_runs()) fill_buckets();
    batches_done++;
    if (batches_done % BATCHES_PER_ROUND == 0u) end_round();
}

void prepare_to_consume() {
    if (gl_LocalInvocationIndex == 0u) {
        reserved_blocks[0] = atomicAdd(header.partition_blocks, 1u);
        due_round = 0u;
    }
    clear_totals();
    FOR_GROUP(word, first_word_of(TILES)) bucket_words[word] = 0u;
    rewind_cursors();
    rewind_spare_cursors();
    barrier();
}

void main() {
    uvec2 blocks = begin_job();
    if (blocks.x == blocks.y) return;
    locate_blocks(blocks);
    flush_run();
    flush_totals(unbinned);
    write_block();
    check_loops_ran_whole();
}
