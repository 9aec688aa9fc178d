//! Where everything but the queues lies in a graph's one buffer. All offsets count 32-bit words.

use super::plan::Plan;
use super::{Element, GraphDeclaration};
use crate::shader::constants::glsl_constants;
use crate::shader::counters;

glsl_constants! {
    /// A generation is stored at the start of a slot, and in the list of saved ones.
    pub const GENERATION_WORDS: u32 = 9;
    /// The rest of a slot says what one pass of one consumer did.
    pub const SLOT_UNITS_LEFT: u32 = 9;
    pub const SLOT_WINDOW: u32 = 10;
    pub const SLOT_DEALT: u32 = 11;
    pub const SLOT_TAKEN: u32 = 12;
    pub const SLOT_DONE: u32 = 13;
    /// These belong to the queue, and are used in its keeper's slot.
    pub const SLOT_PUSHED: u32 = 14;
    pub const SLOT_ROOM: u32 = 15;
    pub const SLOT_SCANNERS: u32 = 16;
    pub const SLOT_GROUPS: u32 = 17;
    pub const SLOT_WORDS: u32 = 32;
    /// The slots before this one rotate.
    pub const REST_SLOT: u32 = 3;

    /// A consumer's state. The records that earlier components and inputs have added in this sweep.
    pub const STATE_INBOX: u32 = 0;
    /// The stamp of the pass in which that count passed half the room, or 0.
    pub const STATE_FILLED_IN: u32 = 1;
    /// Whether the component has work from an earlier sweep, and so takes no more.
    pub const STATE_BUSY: u32 = 2;
    /// The passes that it has run in this sweep.
    pub const STATE_PASSES: u32 = 3;
    /// These serve indirect passes.
    pub const STATE_ARGUMENTS: u32 = 4;
    pub const STATE_PASS: u32 = 7;
    pub const STATE_SEATS: u32 = 8;
    pub const STATE_STOPPED_AFTER: u32 = 9;
    pub const STATE_PACE: u32 = 10;
    pub const STATE_SLOTS: u32 = 32;
    pub const STATE_WORDS: u32 = STATE_SLOTS + (REST_SLOT + 1) * SLOT_WORDS;

    /// An input's state: the records fed before this sweep and after it, those still to feed, and their queue.
    pub const INPUT_FED: u32 = 0;
    pub const INPUT_FED_NEXT: u32 = 1;
    pub const INPUT_LEFT: u32 = 2;
    pub const INPUT_KEEPER: u32 = 3;
    pub const INPUT_WORDS: u32 = 4;
    pub const MOST_INPUTS: u32 = 256;

    /// A consumer's table, which the host writes.
    pub const TABLE_CAPACITY: u32 = 0;
    pub const TABLE_RECORDS: u32 = 1;
    pub const TABLE_COLUMNS: u32 = 2;
    pub const TABLE_FIRST_ROOM: u32 = 3;
    pub const TABLE_UPSTREAM_UNIT: u32 = 4;
    pub const TABLE_OWN_UNIT: u32 = 5;
    pub const TABLE_KEEPER: u32 = 6;
    pub const TABLE_FIRST_PEER: u32 = 7;
    pub const TABLE_END_PEER: u32 = 8;
    pub const TABLE_SAVED: u32 = 9;
    pub const TABLE_STEP: u32 = 10;
    pub const TABLE_WORDS: u32 = 11;

    /// What is read back starts with the number of the run, and whether it has work left.
    pub const RUN_SERIAL: u32 = 0;
    pub const RUN_UNFINISHED: u32 = 1;
    /// Two words that are always zero, which no compiler can know.
    pub const REPORT_ZERO: u32 = 2;
    /// From here on, reading back also resets.
    pub const REPORT_LOOPS_CUT: u32 = 4;
    pub const REPORT_QUEUES: u32 = 5;

    /// A queue's report, at its keeper's index.
    pub const QUEUE_LEFT: u32 = 0;
    pub const QUEUE_PEAK: u32 = 1;
    /// The largest generation.
    pub const QUEUE_LARGEST: u32 = 2;
    /// The launches that a sender would have had under way with more room.
    pub const QUEUE_WANTED_UPSTREAM: u32 = 3;
    pub const QUEUE_WANTED_OWN: u32 = 4;
    pub const QUEUE_FILLED: u32 = 5;
    /// The passes of a sweep up to the last that had work.
    pub const QUEUE_BUSY_PASSES: u32 = 6;
    /// 64-bit counts: the passes that ran out of room, and the records still in the inputs.
    pub const QUEUE_WAITS: u32 = 7;
    pub const QUEUE_UNFED: u32 = 9;
    pub const QUEUE_REPORT_WORDS: u32 = 11;

    /// The kinds of offence.
    pub const OFFENCE_TOO_MANY: u32 = 0;
    pub const OFFENCE_TOO_DEEP: u32 = 1;
    pub const OFFENCE_MISSING_MEMBER: u32 = 2;
    pub const OFFENCE_GRID_TOO_LARGE: u32 = 3;
    pub const OFFENCE_KINDS: u32 = 4;
    /// The first offence of a kind: the node's index plus 1, or 0 if there was none.
    pub const OFFENCE_NODE: u32 = 0;
    pub const OFFENCE_DEPTH: u32 = 1;
    /// The port whose record follows.
    pub const OFFENCE_PORT: u32 = 2;
    pub const OFFENCE_MEMBER: u32 = 3;
    /// The record starts at the next multiple of its size.
    pub const OFFENCE_RECORD: u32 = 4;

    /// The fields of a pass word.
    pub const PASS_BITS: u32 = 14;
    pub const LEVEL_BITS: u32 = 4;
    /// The levels of a pass that runs all that it can.
    pub const ALL_LEVELS: u32 = (1 << LEVEL_BITS) - 1;

    /// Stands for the groups of each record where they differ.
    pub const UNEVEN_GRIDS: u32 = 0;
    /// The most records whose grids are sure to add up to less than 2^32.
    pub const TILE_RECORDS: u32 = 256;
    pub const FEED_RECORDS: u32 = 512;
    /// The most units of one pass, which leaves its tickets room to overshoot.
    pub const LARGEST_WINDOW: u32 = 1 << 30;
    /// The most units of one step. Twice this times `MOST_FUSED_LAUNCHES` fits a 32-bit tally.
    pub const LARGEST_STEP: u32 = 1 << 15;
    pub const MOST_FUSED_LAUNCHES: u32 = 1 << 15;

    /// The scheduler's specialization constants start here, clear of the user's.
    pub const FIRST_CONSTANT_ID: u32 = 2000;
}

/// What every kernel of a graph calls its buffer.
pub const MEMORY_BINDING: &str = "fanout_words";

/// Stands for a column, a tally or a word that does not exist.
pub const NONE: u32 = u32::MAX;

/// Shards are this far apart, so that atomics on two of them do not wait for each other.
const SHARD_ALIGNMENT: u32 = 64;
const MOST_SHARDS: u32 = 8;
/// With fewer shards for many nodes, the readback stays small.
const SHARDED_WORDS: u32 = 2048;

/// The regions that come before the queues. The consumers' states start at word 0.
#[derive(Clone, Debug)]
pub(crate) struct ControlLayout {
    pub inputs: u32,
    /// For each consumer, its saved generations.
    pub saved: Vec<u32>,
    /// The host writes from here to `reports`: the tables, then the nodes' constants.
    pub tables: u32,
    /// For each node, the constants of its first member.
    pub constants: Vec<u32>,
    /// Everything from here to `end` is read back.
    pub reports: u32,
    pub offences: u32,
    pub offence_words: u32,
    /// Each shard holds the statistics' words, then a 64-bit count for each output.
    pub shards: u32,
    pub shard_count: u32,
    pub shard_words: u32,
    /// The offset of the outputs' counts in a shard.
    pub output_counts: u32,
    pub end: u32,
}

impl ControlLayout {
    pub fn new(graph: &GraphDeclaration, plan: &Plan) -> Self {
        let consumers = plan.consumers.len() as u32;
        let mut next = consumers * STATE_WORDS;
        let mut take = |words: u32, alignment: u32| {
            let start = next.next_multiple_of(alignment);
            next = start + words;
            start
        };

        let inputs = take(MOST_INPUTS * INPUT_WORDS, 1);
        let saved = plan.consumers.iter().map(|consumer| {
            take((plan.component_of(consumer.queue).hops - 1) * GENERATION_WORDS, 1)
        });
        let saved = saved.collect();
        let tables = take(consumers * TABLE_WORDS, 1);
        let constants = graph.nodes.iter().map(|node| {
            let words = node.constants.as_ref().map_or(0, Element::words);
            take(node.member_span().len() as u32 * words, words.max(1))
        });
        let constants = constants.collect();

        let reports = take(REPORT_QUEUES + consumers * QUEUE_REPORT_WORDS, 1);
        let largest_record = graph.ports.iter().map(|port| port.place_words()).max();
        let offence_words = OFFENCE_RECORD + 2 * largest_record.unwrap_or(0);
        let offences = take(OFFENCE_KINDS * offence_words, 1);
        let output_counts = counters::word_count(graph.nodes.len(), graph.gauges.len()) as u32;
        let shard_words = (output_counts + 2 * graph.outputs.len() as u32).next_multiple_of(SHARD_ALIGNMENT);
        let shard_count = (SHARDED_WORDS / shard_words).clamp(1, MOST_SHARDS);
        let shards = take(shard_count * shard_words, SHARD_ALIGNMENT);
        Self {
            inputs,
            saved,
            tables,
            constants,
            reports,
            offences,
            offence_words,
            shards,
            shard_count,
            shard_words,
            output_counts,
            end: next,
        }
    }

    /// The first word of the first offence of a kind.
    pub fn offence(&self, kind: u32) -> u32 {
        self.offences + kind * self.offence_words
    }

    /// The offset of one of a node's counters in a shard.
    pub fn counter(node: usize, counter: usize) -> u32 {
        (node * counters::WORDS_PER_NODE + counter) as u32
    }
}
