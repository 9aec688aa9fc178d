//! Where everything but the queues lies in a graph's one buffer. All offsets count 32-bit words.

use super::plan::Plan;
use super::{Element, GraphDeclaration};
use crate::shader::constants::glsl_constant;
use crate::shader::counters;

/// Declares constants whose values, and meanings, stand in `layout.glsl`.
macro_rules! shared_with_glsl {
    ($($name:ident)*) => {
        $(pub const $name: u32 = glsl_constant(GLSL, concat!("FANOUT_", stringify!($name)));)*
    };
}

const GLSL: &str = include_str!("../../../glsl/graph/layout.glsl");

shared_with_glsl! {
    GENERATION_WORDS  STATE_WORDS INPUT_WORDS MOST_INPUTS TABLE_CAPACITY
    TABLE_RECORDS TABLE_COLUMNS TABLE_FIRST_ROOM TABLE_UPSTREAM_UNIT TABLE_OWN_UNIT TABLE_KEEPER
    TABLE_FIRST_PEER TABLE_END_PEER TABLE_SAVED TABLE_STEP TABLE_WILL_GROW
    INPUT_FED_NEXT STATE_INBOX TABLE_WORDS RUN_SERIAL RUN_UNFINISHED
    REPORT_LOOPS_CUT REPORT_QUEUES QUEUE_LEFT QUEUE_PEAK QUEUE_LARGEST QUEUE_WANTED_UPSTREAM
    QUEUE_WANTED_OWN QUEUE_FILLED QUEUE_BUSY_PASSES QUEUE_WAITS QUEUE_UNFED QUEUE_REPORT_WORDS
    OFFENCE_TOO_MANY OFFENCE_TOO_DEEP OFFENCE_MISSING_MEMBER OFFENCE_GRID_TOO_LARGE
    OFFENCE_KINDS OFFENCE_NODE OFFENCE_DEPTH OFFENCE_PORT OFFENCE_MEMBER OFFENCE_RECORD
    PASS_BITS UNEVEN_GRIDS TILE_RECORDS FEED_RECORDS LARGEST_WINDOW
    LARGEST_STEP MOST_FUSED_LAUNCHES
    TEAM_SIZE_ID STATISTICS_ID ONE_STEP_ID RESIDENT_TEAMS_ID LARGEST_STEP_ID
    FINISHES_ON_CHIP_ID RING_SIZE_ID MOST_LEVELS_ID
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

        let inputs = take(MOST_INPUTS * INPUT_WORDS, 4);
        let saved = plan.consumers.iter().map(|consumer| {
            take(
                (plan.component_of(consumer.queue).hops - 1) * GENERATION_WORDS,
                4,
            )
        });
        let saved = saved.collect();
        let tables = take(consumers * TABLE_WORDS, 4);
        let constants = graph.nodes.iter().map(|node| {
            let words = node.constants.as_ref().map_or(0, Element::words);
            take(node.member_span().len() as u32 * words, words.max(1))
        });
        let constants = constants.collect();

        let reports = take(REPORT_QUEUES + consumers * QUEUE_REPORT_WORDS, 4);
        let largest_record = graph.ports.iter().map(|port| port.place_words()).max();
        let offence_words = OFFENCE_RECORD + 2 * largest_record.unwrap_or(0);
        let offences = take(OFFENCE_KINDS * offence_words, 1);
        let output_counts = counters::word_count(graph.nodes.len(), graph.gauges.len()) as u32;
        let shard_words =
            (output_counts + 2 * graph.outputs.len() as u32).next_multiple_of(SHARD_ALIGNMENT);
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
