// The stack on which a workgroup keeps a recursive thread node's records from level to level.
//
// Its top lies in a ring in shared memory. Where the recursion finishes on chip, the entries below
// that go to the workgroup's cellar: spare places of the queue, after the generation. A position in the
// cellar is written and read by one invocation only, so it needs no memory barrier.
//
// FANOUT_FAN is the most records that one launch can push.

struct FanoutEntry {
    FANOUT_RECORD record;
    uint member;
    // The depth in the high half. In the low half, the levels that it may still run in this pass.
    uint mark;
};

// One struct, so that the first member aligns the records for wide loads and stores.
struct FanoutRing {
    // The count of pushes, which is never reset; the first place of a spill; and the busy workgroups.
    uvec4 signals;
    FANOUT_RECORD records[fanout_ring_size];
    uint marks[fanout_ring_size];
#ifdef FANOUT_STACK_HAS_MEMBERS
    uint members[fanout_ring_size];
#endif
};
shared FanoutRing fanout_ring;
#define fanout_pushes fanout_ring.signals.x
#define fanout_first_spilled fanout_ring.signals.y
#define fanout_busy_teams fanout_ring.signals.z

// The places of each workgroup's cellar.
shared uint fanout_cellar_size;

// These are the same in every invocation. The entries, and how many of them are in the cellar.
uint fanout_height = 0u;
uint fanout_cellared = 0u;
// Added to the count of pushes, it gives a place in the ring, or that and the ring's size.
uint fanout_push_base;

#ifdef FANOUT_UNROLLS
// The glue has a second copy of the node's code, for the last level. Nothing is pushed from there.
void fanout_last_level_fanout_run(FANOUT_RECORD record, uint tag, uint levels);
void fanout_last_level_fanout_push(FANOUT_RECORD record, uint member, uint depth) {}
const uint fanout_deepest_pushed = fanout_last_depth - 1u;
#else
const uint fanout_deepest_pushed = fanout_last_depth;
#endif

uint fanout_tag_of(FanoutEntry entry) {
    return fanout_tag(entry.member, fanout_tag_depth(entry.mark));
}

// How many generations of an entry's descendants can come on the stack.
uint fanout_levels_to_push(uint mark) {
    uint depth = fanout_tag_depth(mark);
    return fanout_finishes_on_chip ? fanout_deepest_pushed - depth : min(fanout_tag_member(mark) - 1u, fanout_last_depth - depth);
}

FanoutEntry fanout_ring_entry(uint position) {
    uint at = position % fanout_ring_size;
#ifdef FANOUT_STACK_HAS_MEMBERS
    return FanoutEntry(fanout_ring.records[at], fanout_ring.members[at], fanout_ring.marks[at]);
#else
    return FanoutEntry(fanout_ring.records[at], 0u, fanout_ring.marks[at]);
#endif
}

FanoutEntry fanout_queued_entry(uint record, uint levels) {
    uint place = fanout_place(fanout_input, record);
    uint tag = fanout_input_tag(place);
#ifndef FANOUT_STACK_HAS_MEMBERS
    tag = fanout_tag(0u, fanout_tag_depth(tag));
#endif
    // Older glslang writes invalid SPIR-V if a nested struct goes from a buffer straight into a constructor.
    FANOUT_RECORD value = FANOUT_RECORDS[fanout_input.records + place];
    return FanoutEntry(value, fanout_tag_member(tag), fanout_tag(levels, fanout_tag_depth(tag)));
}

void fanout_queue_entry(FanoutPlaces places, uint record, FanoutEntry entry) {
    uint place = fanout_place(places, record);
    FANOUT_RECORDS[places.records + place] = entry.record;
    fanout_words[fanout_column(places, fanout_tag_column, place)] = fanout_tag_of(entry);
}

uint fanout_cellar_record(uint position) {
    return fanout_work.count + fanout_team * fanout_cellar_size + position;
}

// The first position from `first` on that is this invocation's.
uint fanout_own_position(uint first) {
    return first + (gl_LocalInvocationIndex - first) % fanout_lanes;
}

bool fanout_is_cellared(uint position) {
    return fanout_finishes_on_chip && position < fanout_cellared;
}

// Moves entries to the cellar until the ring has room for a stack of `height`.
void fanout_make_room(uint height) {
    if (fanout_finishes_on_chip && height > fanout_cellared + fanout_ring_size) {
        for (uint position = fanout_own_position(fanout_cellared); position < height - fanout_ring_size; position += fanout_lanes) {
            fanout_queue_entry(fanout_input, fanout_cellar_record(position), fanout_ring_entry(position));
        }
        fanout_cellared = height - fanout_ring_size;
    }
}

// Moves the stack to the node's own queue, whose outlet is the first. Every invocation calls it. What
// finds the queue full stays, which only happens where it can finish on chip.
void fanout_spill() {
    if (gl_LocalInvocationIndex == 0u) {
        // Refused places count too, so asking a full queue again and again would wrap its counter.
        fanout_first_spilled = fanout_finishes_on_chip && fanout_full ? fanout_none : fanout_reserve(0u, fanout_height);
    }
    barrier();
    uint first = fanout_first_spilled;
    uint room = fanout_outlets[0].threshold - min(first, fanout_outlets[0].threshold);
    uint kept = fanout_finishes_on_chip ? fanout_height - min(room, fanout_height) : 0u;
    for (uint position = fanout_own_position(kept); position < fanout_height; position += fanout_lanes) {
        FanoutEntry entry = fanout_is_cellared(position) ? fanout_queued_entry(fanout_cellar_record(position), 0u) : fanout_ring_entry(position);
        fanout_queue_entry(fanout_outlets[0].places, first + position - kept, entry);
    }
    fanout_height = kept;
    fanout_cellared = min(fanout_cellared, kept);
}

void fanout_push_entry(FanoutEntry entry) {
    uint at = fanout_push_base + atomicAdd(fanout_pushes, 1u);
    at = min(at, at - fanout_ring_size);
    fanout_ring.records[at] = entry.record;
    fanout_ring.marks[at] = entry.mark;
#ifdef FANOUT_STACK_HAS_MEMBERS
    fanout_ring.members[at] = entry.member;
#endif
}

// The one child of a chain's link stays with its invocation.
FanoutEntry fanout_next_link;
bool fanout_has_next_link;

// What a send to the node's own port comes to.
void fanout_push(FANOUT_RECORD record, uint member, uint depth) {
#ifdef FANOUT_UNROLLS
    if (fanout_finishes_on_chip && depth > fanout_deepest_pushed) {
        fanout_last_level_fanout_run(record, fanout_tag(member, fanout_last_depth), 0u);
        return;
    }
#endif
    FanoutEntry entry = FanoutEntry(record, member, fanout_tag(fanout_launch.levels, depth));
    if (!fanout_finishes_on_chip && fanout_launch.levels == 0u) {
        fanout_queue_entry(fanout_outlets[0].places, fanout_reserve(0u, 1u), entry);
    } else if (FANOUT_FAN == 1u) {
        fanout_next_link = entry;
        fanout_has_next_link = true;
    } else {
        fanout_push_entry(entry);
    }
}
