// Where things lie in a graph's buffer, in 32-bit words. The host reads its constants from these lines.
#ifndef FANOUT_GRAPH_LAYOUT_GLSL
#define FANOUT_GRAPH_LAYOUT_GLSL

// A generation is stored in the list of saved ones, and at the start of a slot. Slots and tables are
// read four words at a time, so their order matters.
const uint FANOUT_GENERATION_WORDS = 12u;
// Its three spare words, and the rest of a slot, say what one pass of one consumer did.
const uint FANOUT_SLOT_UNITS_LEFT = 9u;
const uint FANOUT_SLOT_WINDOW = 10u;
const uint FANOUT_SLOT_DEALT = 11u;
const uint FANOUT_SLOT_TAKEN = 12u;
const uint FANOUT_SLOT_DONE = 13u;
// These belong to the queue, and are used in its keeper's slot.
const uint FANOUT_SLOT_PUSHED = 14u;
const uint FANOUT_SLOT_ROOM = 15u;
// The workgroups that have finished: of `prepare.comp`, or of a recursion that finishes on chip.
const uint FANOUT_SLOT_FINISHERS = 16u;
const uint FANOUT_SLOT_GROUPS = 17u;
// The last word of a generation in a slot. A saved one has none.
const uint FANOUT_SLOT_CHILDREN = 19u;
const uint FANOUT_SLOT_WORDS = 32u;
// The slots before this one rotate.
const uint FANOUT_REST_SLOT = 3u;

// A consumer's state. The records that earlier components and inputs have added in this sweep.
const uint FANOUT_STATE_INBOX = 0u;
// The stamp of the pass in which that count passed half the room, or 0.
const uint FANOUT_STATE_FILLED_IN = 1u;
// Whether the component has work from an earlier sweep, and so takes no more.
const uint FANOUT_STATE_BUSY = 2u;
// The passes that it has run in this sweep.
const uint FANOUT_STATE_PASSES = 3u;
// These serve indirect passes.
const uint FANOUT_STATE_PASS = 4u;
const uint FANOUT_STATE_SEATS = 5u;
const uint FANOUT_STATE_STOPPED_AFTER = 6u;
const uint FANOUT_STATE_PACE = 7u;
const uint FANOUT_STATE_SLOTS = 32u;
const uint FANOUT_STATE_WORDS = 160u;

// An input's state: the records fed before this sweep and after it, those still to feed, and their queue.
const uint FANOUT_INPUT_FED = 0u;
const uint FANOUT_INPUT_FED_NEXT = 1u;
const uint FANOUT_INPUT_LEFT = 2u;
const uint FANOUT_INPUT_KEEPER = 3u;
const uint FANOUT_INPUT_WORDS = 4u;
const uint FANOUT_MOST_INPUTS = 256u;

// A consumer's table, which the host writes.
const uint FANOUT_TABLE_CAPACITY = 0u;
const uint FANOUT_TABLE_RECORDS = 1u;
const uint FANOUT_TABLE_COLUMNS = 2u;
const uint FANOUT_TABLE_FIRST_ROOM = 3u;
const uint FANOUT_TABLE_KEEPER = 4u;
const uint FANOUT_TABLE_FIRST_PEER = 5u;
const uint FANOUT_TABLE_END_PEER = 6u;
const uint FANOUT_TABLE_SAVED = 7u;
const uint FANOUT_TABLE_UPSTREAM_UNIT = 8u;
const uint FANOUT_TABLE_OWN_UNIT = 9u;
const uint FANOUT_TABLE_STEP = 10u;
// Whether the host will grow the queue if it runs out of room.
const uint FANOUT_TABLE_WILL_GROW = 11u;
const uint FANOUT_TABLE_WORDS = 12u;

// What is read back starts with the number of the run, and whether it has work left.
const uint FANOUT_RUN_SERIAL = 0u;
const uint FANOUT_RUN_UNFINISHED = 1u;
// Two words that are always zero, which no compiler can know.
const uint FANOUT_REPORT_ZERO = 2u;
// From here on, reading back also resets.
const uint FANOUT_REPORT_LOOPS_CUT = 4u;
const uint FANOUT_REPORT_QUEUES = 5u;

// A queue's report, at its keeper's index.
const uint FANOUT_QUEUE_LEFT = 0u;
const uint FANOUT_QUEUE_PEAK = 1u;
// The largest generation.
const uint FANOUT_QUEUE_LARGEST = 2u;
// The launches that a sender would have had under way with more room.
const uint FANOUT_QUEUE_WANTED_UPSTREAM = 3u;
const uint FANOUT_QUEUE_WANTED_OWN = 4u;
const uint FANOUT_QUEUE_FILLED = 5u;
// The passes of a sweep up to the last that had work.
const uint FANOUT_QUEUE_BUSY_PASSES = 6u;
// 64-bit counts: the passes that ran out of room, and the records still in the inputs.
const uint FANOUT_QUEUE_WAITS = 7u;
const uint FANOUT_QUEUE_UNFED = 9u;
const uint FANOUT_QUEUE_REPORT_WORDS = 11u;

// The kinds of offence.
const uint FANOUT_OFFENCE_TOO_MANY = 0u;
const uint FANOUT_OFFENCE_TOO_DEEP = 1u;
const uint FANOUT_OFFENCE_MISSING_MEMBER = 2u;
const uint FANOUT_OFFENCE_GRID_TOO_LARGE = 3u;
const uint FANOUT_OFFENCE_KINDS = 4u;
// The first offence of a kind: the node's index plus 1, or 0 if there was none.
const uint FANOUT_OFFENCE_NODE = 0u;
const uint FANOUT_OFFENCE_DEPTH = 1u;
// The port whose record follows.
const uint FANOUT_OFFENCE_PORT = 2u;
const uint FANOUT_OFFENCE_MEMBER = 3u;
// The record starts at the next multiple of its size.
const uint FANOUT_OFFENCE_RECORD = 4u;

// The bits of each number in a pass word.
const uint FANOUT_PASS_BITS = 14u;

// Stands for the groups of each record where they differ.
const uint FANOUT_UNEVEN_GRIDS = 0u;
// The most records whose grids are sure to add up to less than 2^32.
const uint FANOUT_TILE_RECORDS = 256u;
const uint FANOUT_FEED_RECORDS = 512u;
// The most units of one pass, which leaves its tickets room to overshoot.
const uint FANOUT_LARGEST_WINDOW = 1073741824u;
// The most units of one step. Twice this times `FANOUT_MOST_FUSED_LAUNCHES` fits a 32-bit tally.
const uint FANOUT_LARGEST_STEP = 32768u;
const uint FANOUT_MOST_FUSED_LAUNCHES = 32768u;

// The ids of the scheduler's specialization constants, clear of the user's.
const uint FANOUT_TEAM_SIZE_ID = 2000u;
const uint FANOUT_STATISTICS_ID = 2001u;
const uint FANOUT_ONE_STEP_ID = 2002u;
const uint FANOUT_RESIDENT_TEAMS_ID = 2003u;
const uint FANOUT_LARGEST_STEP_ID = 2004u;
const uint FANOUT_FINISHES_ON_CHIP_ID = 2005u;
const uint FANOUT_RING_SIZE_ID = 2006u;
const uint FANOUT_MOST_LEVELS_ID = 2007u;

#endif
