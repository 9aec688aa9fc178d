// The stacks on which a recursive thread node keeps its records from level to level.
//
// Each invocation has a column of shared memory to itself, so a push needs no atomic and no vote. The
// first invocation's is the rest of the array instead, and is deep enough for any record to run to its
// end. FANOUT_FAN is the most records that one launch can push.

shared FANOUT_RECORD fanout_stack[fanout_stack_size];
// Each record's depth in the high half, and in the low half the levels that it may still run on chip.
shared uint fanout_stack_marks[fanout_stack_size];
#ifdef FANOUT_STACK_HAS_MEMBERS
shared uint fanout_stack_members[fanout_stack_size];
#endif

// This invocation's stack holds the entries bottom, bottom + stride, and so on, up to but without top.
uint fanout_stack_bottom;
uint fanout_stack_stride;
uint fanout_stack_top;

void fanout_store_entry(uint at, FANOUT_RECORD record, uint member, uint mark) {
    fanout_stack[at] = record;
    fanout_stack_marks[at] = mark;
#ifdef FANOUT_STACK_HAS_MEMBERS
    fanout_stack_members[at] = member;
#endif
}

uint fanout_entry_member(uint at) {
#ifdef FANOUT_STACK_HAS_MEMBERS
    return fanout_stack_members[at];
#else
    return 0u;
#endif
}

void fanout_move_entry(uint to, uint from) {
    fanout_store_entry(to, fanout_stack[from], fanout_entry_member(from), fanout_stack_marks[from]);
}

#ifdef FANOUT_UNROLLS
// The glue has a second copy of the node's code, for the last level. Nothing is pushed from there.
void fanout_last_level_fanout_run(FANOUT_RECORD record, uint tag, uint levels);
void fanout_last_level_fanout_push(FANOUT_RECORD record, uint member, uint depth) {}
const uint fanout_deepest_pushed = fanout_last_depth - 1u;
#else
const uint fanout_deepest_pushed = fanout_last_depth;
#endif

void fanout_push(FANOUT_RECORD record, uint member, uint depth) {
#ifdef FANOUT_UNROLLS
    if (fanout_finishes_on_chip && depth > fanout_deepest_pushed) {
        fanout_last_level_fanout_run(record, fanout_tag(member, fanout_last_depth), 1u);
        return;
    }
#endif
    fanout_store_entry(fanout_stack_top, record, member, fanout_tag(fanout_launch.levels, depth));
    fanout_stack_top += fanout_stack_stride;
}

// How many entries lie from `at` to the top.
uint fanout_entries_from(uint at) {
    return gl_LocalInvocationIndex == 0u ? fanout_stack_top - at : (fanout_stack_top - at) / fanout_lanes;
}

// Moves entries from the top into records first..end of the node's own queue, whose outlet is the first.
void fanout_spill(uint first, uint end) {
    FanoutPlaces places = fanout_outlets[0].places;
    for (uint number = first; number < end; ++number) {
        fanout_stack_top -= fanout_stack_stride;
        uint place = fanout_place(places, number);
        FANOUT_RECORDS[places.records + place] = fanout_stack[fanout_stack_top];
        fanout_words[fanout_column(places, fanout_tag_column, place)] =
            fanout_tag(fanout_entry_member(fanout_stack_top), fanout_tag_depth(fanout_stack_marks[fanout_stack_top]));
    }
}
