// The workgroup's stack, on which a recursive thread node keeps its records from level to level.
//
// FANOUT_FAN is the most records that one launch can push. The outlet of the node's own queue is the
// first.

shared FANOUT_RECORD fanout_stack[fanout_stack_size];
// Each record's depth in the high half, and in the low half the levels that it may still run on chip.
shared uint fanout_stack_marks[fanout_stack_size];
#ifdef FANOUT_STACK_HAS_MEMBERS
shared uint fanout_stack_members[fanout_stack_size];
#endif
// Counts every push and is never reset, which saves a barrier in each round.
shared uint fanout_pushes;
// The top of the stack, less `fanout_pushes`, as they were at the start of this round.
uint fanout_stack_offset;
// False if the queue has no room to take a whole stack. Each record then goes straight to it.
bool fanout_uses_stack;

// Adds a record to the node's own queue. False if that is full, which only happens where the
// record can stay on chip instead.
bool fanout_spill(FANOUT_RECORD record, uint tag) {
    if (fanout_finishes_on_chip && fanout_full) {
        return false;
    }
    uint number = fanout_reserve(0u, fanout_pass);
    if (fanout_finishes_on_chip && number >= fanout_outlets[0].threshold) {
        return false;
    }
    FanoutPlaces places = fanout_outlets[0].places;
    uint place = fanout_place(places, number);
    FANOUT_RECORDS[places.records + place] = record;
    fanout_words[fanout_column(places, fanout_tag_column, place)] = tag;
    return true;
}

void fanout_push(FANOUT_RECORD record, uint member, uint depth) {
    if (!fanout_finishes_on_chip && !fanout_uses_stack) {
        fanout_spill(record, fanout_tag(member, depth));
        return;
    }
    uint at = fanout_stack_offset + atomicAdd(fanout_pushes, 1u);
    fanout_stack[at] = record;
    fanout_stack_marks[at] = fanout_tag(fanout_launch.levels, depth);
#ifdef FANOUT_STACK_HAS_MEMBERS
    fanout_stack_members[at] = member;
#endif
}
