// Which records a queue holds, and which of them a pass works on.
//
// Queues that feed each other form a component. The records that one pass adds to a component are a
// generation, and a pass always works on the newest one. Generations take turns between the two ends
// of a queue, so a finished one is freed whole and leaves no hole. One that ran out of room is saved,
// and taken up again when all its descendants are done.
//
// Nothing runs between two passes: every workgroup works out the next generation for itself, from a
// slot that the pass before wrote and nobody writes now. Three slots rotate, to be read, written and
// cleared. A fourth holds the state between sweeps.
//
// The includer declares the buffer as `fanout_words` and again as `fanout_quads`, and says where two
// regions start: `fanout_tables` and `fanout_reports`. `fanout_may_wait_for_growth` may be false only for
// a component that never runs out of room for its own records.
#include <graph/layout.glsl>
#define FANOUT_COUNTER_WORDS fanout_words
#include <fanout/counters.glsl>

const uint fanout_none = 0xFFFFFFFFu;

// One kernel that takes records from a queue.
struct FanoutConsumer {
    uint index;
    // The queue's first consumer, whose words hold what belongs to the queue.
    uint keeper;
    // The consumers of the component are first_peer..end_peer.
    uint first_peer;
    uint end_peer;
    // Where this consumer's saved generations start.
    uint saved;
};

struct FanoutGeneration {
    // How many ancestors it has in the component, and how many of them are saved.
    uint hop;
    uint height;
    // Its records are begin..begin + count, counted from the front if `hop` is even, else the back.
    uint begin;
    uint count;
    // Records in use at the other end.
    uint opposite;
    // The units of work that have run, low word first.
    uvec2 cursor;
    // Its records that are finished, and the unfinished ones of its saved ancestors.
    uint done;
    uint waiting;
    // Its children from earlier passes, while it waits for the host to grow the queue.
    uint children;
};

const FanoutGeneration fanout_no_generation = FanoutGeneration(0u, 0u, 0u, 0u, 0u, uvec2(0u), 0u, 0u, 0u);

// What a pass did to a whole component.
struct FanoutOutcome {
    bool finished;
    bool produced;
};

uvec2 fanout_wide_sum(uvec2 a, uvec2 b) {
    uint low = a.x + b.x;
    return uvec2(low, a.y + b.y + uint(low < a.x));
}

uvec2 fanout_wide_difference(uvec2 a, uvec2 b) {
    return uvec2(a.x - b.x, a.y - b.y - uint(a.x < b.x));
}

uint fanout_saturating_sum(uint a, uint b) {
    return a + min(b, ~a);
}

uint fanout_ceiling(uint dividend, uint divisor) {
    return (dividend + divisor - 1u) / divisor;
}

uint fanout_state(uint consumer) {
    return consumer * FANOUT_STATE_WORDS;
}

uint fanout_slot(uint consumer, uint slot) {
    return fanout_state(consumer) + FANOUT_STATE_SLOTS + slot * FANOUT_SLOT_WORDS;
}

uint fanout_table(uint consumer, uint entry) {
    return fanout_words[fanout_tables + consumer * FANOUT_TABLE_WORDS + entry];
}

uint fanout_queue_report(uint keeper) {
    return fanout_reports + FANOUT_REPORT_QUEUES + keeper * FANOUT_QUEUE_REPORT_WORDS;
}

// A pass word holds the pass's number within its component, whether it is the last there, and its
// number within the sweep, counted from 1.
uint fanout_pass_number(uint pass) {
    return bitfieldExtract(pass, 0, int(FANOUT_PASS_BITS));
}

bool fanout_pass_is_last(uint pass) {
    return (pass >> FANOUT_PASS_BITS & 1u) != 0u;
}

uint fanout_pass_stamp(uint pass) {
    return pass >> (FANOUT_PASS_BITS + 1u);
}

uint fanout_pass_slot(uint number) {
    return number % FANOUT_REST_SLOT;
}

// A store that never runs. Synchronization validation takes a view with no store as a read of the whole
// buffer, and then reports a hazard between kernels that share a pass.
void fanout_mark_quads() {
    if (fanout_reports == fanout_none) {
        fanout_quads[0] = uvec4(0u);
    }
}

uvec4 fanout_quad(uint at) {
    return fanout_quads[at / 4u];
}

FanoutGeneration fanout_load_generation(uint at) {
    uvec4 a = fanout_quad(at);
    uvec4 b = fanout_quad(at + 4u);
    return FanoutGeneration(a.x, a.y, a.z, a.w, b.x, b.yz, b.w, fanout_quad(at + 8u).x, 0u);
}

FanoutGeneration fanout_generation_in(uint consumer, uint slot) {
    uint at = fanout_slot(consumer, slot);
    FanoutGeneration generation = fanout_load_generation(at);
    generation.children = fanout_may_wait_for_growth ? fanout_words[at + FANOUT_SLOT_CHILDREN] : 0u;
    return generation;
}

void fanout_store_generation(uint at, FanoutGeneration generation, uvec3 spare) {
    fanout_quads[at / 4u] = uvec4(generation.hop, generation.height, generation.begin, generation.count);
    fanout_quads[at / 4u + 1u] = uvec4(generation.opposite, generation.cursor, generation.done);
    fanout_quads[at / 4u + 2u] = uvec4(generation.waiting, spare);
}

// `deal` is the units left, the window, and the units dealt.
void fanout_fill_slot(uint at, FanoutGeneration generation, uvec3 deal) {
    fanout_store_generation(at, generation, deal);
    if (fanout_may_wait_for_growth) {
        fanout_words[at + FANOUT_SLOT_CHILDREN] = generation.children;
    }
}

// Zeroes the words of a slot that a pass adds to.
void fanout_clear_slot(uint at) {
    fanout_quads[(at + FANOUT_SLOT_TAKEN) / 4u] = uvec4(0u);
    fanout_words[at + FANOUT_SLOT_FINISHERS] = 0u;
}

// What one consumer's pass did.
struct FanoutProgress {
    // The units that ran. They are a prefix of the window.
    uint units;
    bool ran_window;
    bool ran_all;
    // The records that it knows to be finished, and in a keeper's slot those added to the queue.
    uint done;
    uint pushed;
};

FanoutProgress fanout_progress(uint consumer, uint slot) {
    uint at = fanout_slot(consumer, slot);
    uvec4 deal = fanout_quad(at + FANOUT_SLOT_WINDOW);
    uvec4 counts = fanout_quad(at + FANOUT_SLOT_TAKEN);
    uint window = deal[FANOUT_SLOT_WINDOW % 4u];
    uint units = min(deal[FANOUT_SLOT_DEALT % 4u] + counts[FANOUT_SLOT_TAKEN % 4u], window);
    return FanoutProgress(units, units == window, units == deal[FANOUT_SLOT_UNITS_LEFT % 4u], counts[FANOUT_SLOT_DONE % 4u],
                          min(counts[FANOUT_SLOT_PUSHED % 4u], counts[FANOUT_SLOT_ROOM % 4u]));
}

FanoutOutcome fanout_outcome(FanoutConsumer consumer, uint slot) {
    FanoutOutcome outcome = FanoutOutcome(true, false);
    for (uint peer = consumer.first_peer; peer < consumer.end_peer; ++peer) {
        FanoutProgress progress = fanout_progress(peer, slot);
        bool has_children = (progress.pushed | fanout_generation_in(peer, slot).children) != 0u;
        outcome = FanoutOutcome(outcome.finished && progress.ran_all, outcome.produced || has_children);
    }
    return outcome;
}

// The generation that follows the pass of `slot`. One invocation for each consumer `saves`.
FanoutGeneration fanout_advance(FanoutConsumer consumer, uint slot, FanoutOutcome outcome, bool saves) {
    FanoutProgress progress = fanout_progress(consumer.index, slot);
    FanoutGeneration last = fanout_generation_in(consumer.index, slot);
    last.children += fanout_progress(consumer.keeper, slot).pushed;
    // Going deeper now would do, but levels that run in order serve many algorithms far better.
    bool descends = outcome.produced && (outcome.finished || !fanout_may_wait_for_growth ||
                                         fanout_table(consumer.index, FANOUT_TABLE_WILL_GROW) == 0u);
    last.cursor = fanout_wide_sum(last.cursor, uvec2(progress.units, 0u));
    last.done = progress.ran_all ? last.count : max(last.done, progress.done);
    if (saves && !outcome.finished) {
        fanout_add_count(fanout_queue_report(consumer.keeper) + FANOUT_QUEUE_WAITS, uint(!progress.ran_window));
        if (descends) {
            fanout_store_generation(consumer.saved + last.height * FANOUT_GENERATION_WORDS, last, uvec3(0u));
        }
    }

    if (descends) {
        uint kept = uint(!outcome.finished);
        return FanoutGeneration(last.hop + 1u, last.height + kept, last.opposite, last.children,
                                last.begin + kept * last.count, uvec2(0u), 0u,
                                last.waiting + last.count - last.done, 0u);
    }
    if (!outcome.finished) {
        return last;
    }
    if (last.height == 0u) {
        return fanout_no_generation;
    }
    return fanout_load_generation(consumer.saved + (last.height - 1u) * FANOUT_GENERATION_WORDS);
}

FanoutConsumer fanout_consumer(uint index) {
    uvec4 table = fanout_quad(fanout_tables + index * FANOUT_TABLE_WORDS + FANOUT_TABLE_KEEPER);
    return FanoutConsumer(index, table.x, table.y, table.z, table.w);
}

// The outcome of the pass before pass `number`.
FanoutOutcome fanout_outcome_before(FanoutConsumer consumer, uint number) {
    if (number == 0u) {
        return FanoutOutcome(false, false);
    }
    return fanout_outcome(consumer, fanout_pass_slot(number - 1u));
}

// The generation that pass `number` of a component works on.
FanoutGeneration fanout_generation(FanoutConsumer consumer, uint number, FanoutOutcome before, bool saves) {
    if (number != 0u) {
        return fanout_advance(consumer, fanout_pass_slot(number - 1u), before, saves);
    }
    // Only a component with nothing left takes new records, so one of the two counts is zero.
    FanoutGeneration generation = fanout_generation_in(consumer.index, FANOUT_REST_SLOT);
    generation.count += fanout_words[fanout_state(consumer.keeper) + FANOUT_STATE_INBOX];
    return generation;
}

// A run of places in a queue, and where the queue lies in memory.
struct FanoutPlaces {
    uint start;
    // 1 or -1.
    uint direction;
    // The index of place 0 in an array of records, and in the first column of words.
    uint records;
    uint columns;
    uint capacity;
};

// The first four words of a queue's table.
uvec4 fanout_extent(uint keeper) {
    return fanout_quad(fanout_tables + keeper * FANOUT_TABLE_WORDS);
}

FanoutPlaces fanout_places(uvec4 extent, uint hop, uint begin) {
    uint capacity = extent[FANOUT_TABLE_CAPACITY];
    bool front = (hop & 1u) == 0u;
    return FanoutPlaces(front ? begin : capacity - 1u - begin, front ? 1u : 0xFFFFFFFFu,
                        extent[FANOUT_TABLE_RECORDS], extent[FANOUT_TABLE_COLUMNS], capacity);
}

uint fanout_place(FanoutPlaces places, uint record) {
    return places.start + places.direction * record;
}

uint fanout_column(FanoutPlaces places, uint column, uint place) {
    return places.columns + column * places.capacity + place;
}

// Which column holds each kind of word, or `fanout_none`.
struct FanoutColumns {
    uint tag;
    uint groups;
    uint finished;
};

void fanout_write_columns(FanoutPlaces places, uint place, FanoutColumns columns, uint tag, uint groups) {
    if (columns.tag != fanout_none) {
        fanout_words[fanout_column(places, columns.tag, place)] = tag;
    }
    if (columns.groups != fanout_none) {
        fanout_words[fanout_column(places, columns.groups, place)] = groups;
    }
    if (columns.finished != fanout_none) {
        fanout_words[fanout_column(places, columns.finished, place)] = 0u;
    }
}

// Where the count of groups before a tile of records is kept: two words, after the last column.
uint fanout_tile_start(FanoutPlaces places, uint columns, uint tile) {
    return fanout_column(places, columns, 2u * tile);
}

// The units of work in a generation: one for each record, or one for each group of its grid.
uvec2 fanout_units(uint keeper, uint slot, uint records, uint groups_per_record) {
    if (groups_per_record == FANOUT_UNEVEN_GRIDS) {
        return fanout_quad(fanout_slot(keeper, slot) + FANOUT_SLOT_GROUPS).yz;
    }
    uvec2 units;
    umulExtended(records, groups_per_record, units.y, units.x);
    return units;
}

// How many of them have not run, or 2^32 - 1 if that is less.
uint fanout_units_left(FanoutGeneration generation, uvec2 units) {
    uvec2 left = fanout_wide_difference(units, generation.cursor);
    return left.y != 0u ? fanout_none : left.x;
}

// Notes the first offence of a kind. The caller that is told true stores the record.
bool fanout_is_first_offence(uint at, uint node, uint depth, uint port, uint member) {
    if (atomicCompSwap(fanout_words[at + FANOUT_OFFENCE_NODE], 0u, node + 1u) != 0u) {
        return false;
    }
    fanout_words[at + FANOUT_OFFENCE_DEPTH] = depth;
    fanout_words[at + FANOUT_OFFENCE_PORT] = port;
    fanout_words[at + FANOUT_OFFENCE_MEMBER] = member;
    return true;
}

// The groups of a grid: 0 if a dimension is 0, and `fanout_none` if one is above its maximum.
uint fanout_groups_in(uvec3 grid, uvec3 largest) {
    if (any(equal(grid, uvec3(0u)))) {
        return 0u;
    }
    return any(greaterThan(grid, largest)) ? fanout_none : grid.x * grid.y * grid.z;
}

// Some drivers end every loop once an invocation has looped too often, and do not say so. After that,
// even this short loop ends early. Call it last.
void fanout_check_loops() {
    uint rounds = 0u;
    uint wanted = 2u + fanout_words[fanout_reports + FANOUT_REPORT_ZERO];
    while (rounds < wanted) {
        rounds += 1u + fanout_words[fanout_reports + FANOUT_REPORT_ZERO + rounds];
    }
    if (rounds < wanted) {
        atomicOr(fanout_words[fanout_reports + FANOUT_REPORT_LOOPS_CUT], 1u);
    }
}
