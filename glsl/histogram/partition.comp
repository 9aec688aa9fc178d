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

// The buckets fill in step, so an odd stride keeps their ends in different banks. The extra word
// takes the entries that have no place, and is never read.
const uint BUCKET_STRIDE = BUCKET_SLOTS / 2u + 1u;

shared uint bucket_words[TILES * BUCKET_STRIDE];
shared uint bucket_lengths[TILES];
// The round after which the buckets were last found worth writing.
shared uint due_round;
// The block that the buckets will become, by turns, since the next is reserved while one is written.
shared uint reserved_blocks[2];

uint batches_done = 0u;
uint blocks_written = 0u;
uint longest_bucket = 0u;
uint met_entries = 0u;

void add_run(uint cell, int amount) {
    add_through_cache(cell, amount);
}

void write_block() {
    uint block = reserved_blocks[blocks_written % 2u];
    FOR_GROUP(index, TILES * BUCKET_QUADS) {
        uint tile = index / BUCKET_QUADS;
        uint part = index % BUCKET_QUADS;
        uvec4 quad;
        [[unroll]] for (uint component = 0u; component < 4u; component++) {
            uint word = tile * BUCKET_STRIDE + component * BUCKET_QUADS + part;
            quad[component] = bucket_words[word];
            bucket_words[word] = 0u;
        }
        bucket_quads[(tile * block_capacity + block) * BUCKET_QUADS + part] = quad;
    }
    FOR_GROUP(tile, TILES) bucket_lengths[tile] = 0u;
    blocks_written++;
    longest_bucket = 0u;
}

// Samples that lie outside or in one cell leave the buckets almost empty: those can wait.
void end_round() {
    if (met_entries != 0u && longest_bucket >= BUCKET_SLOTS / 4u) due_round = batches_done;
    barrier();
    if (due_round == batches_done) {
        uint next_block;
        if (gl_LocalInvocationIndex == 0u) next_block = atomicAdd(header.partition_blocks, 1u);
        write_block();
        if (gl_LocalInvocationIndex == 0u) reserved_blocks[blocks_written % 2u] = next_block;
    }
    barrier();
}

// NVIDIA's driver puts a slow test for a common address before an atomic, unless both its amount
// varies and its result is used. Both atomics here are of that form.
void fill_buckets() {
    // An absent sample keeps its sign bit, adds nothing to a tile of its own, and gets the place -1.
    if (has_reasons) {
        FOR_BATCH(slot) cells[slot] = min(cells[slot], fanout_sign_bit | (gl_LocalInvocationIndex << LINE_BITS));
    }
    uint tiles[SLOTS];
    uint places[SLOTS];
    FOR_BATCH(slot) {
        uint absence = uint(int(cells[slot]) >> 31);
        tiles[slot] = tile_of(cells[slot]);
        places[slot] = atomicAdd(bucket_lengths[tiles[slot]], absence + 1u) | absence;
    }
    int furthest = 0;
    FOR_BATCH(slot) {
        furthest = max(furthest, int(places[slot]));
        uint place = min(places[slot], BUCKET_SLOTS);
        uint entry = (number_in_tile(cells[slot]) + 1u) << (place % 2u * 16u);
        met_entries |= atomicAdd(bucket_words[tiles[slot] * BUCKET_STRIDE + place / 2u], entry);
    }
    if (furthest >= int(BUCKET_SLOTS)) {
        uint overflows = 0u;
        FOR_BATCH(slot) overflows |= uint(int(places[slot]) >= int(BUCKET_SLOTS)) << slot;
        FOR_SLOTS(chosen, overflows) add_through_cache(pick(cells, chosen), 1);
    }
    longest_bucket = max(longest_bucket, uint(furthest));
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
    FOR_GROUP(word, TILES * BUCKET_STRIDE) bucket_words[word] = 0u;
    FOR_GROUP(tile, TILES) bucket_lengths[tile] = 0u;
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
