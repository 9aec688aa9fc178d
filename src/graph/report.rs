//! What comes back from a run of a graph.

use std::fmt;
use std::time::Duration;

use crate::Result;
use crate::stats::{Finding, FindingKind, Snapshot};

/// What the GPU did with one call, or with all the calls of a job added up.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Report {
    /// The frame of the last call.
    pub frame: u64,
    /// Whether no work was left at the end.
    pub finished: bool,
    /// The counters of each node, and the gauges.
    pub statistics: Snapshot,
    /// The limits that were broken or nearly so, then the work that was dropped.
    pub findings: Vec<Finding>,
    /// The first record of each kind that broke a limit.
    pub offenders: Vec<Offender>,
    /// The records that went along each output.
    pub outputs: Vec<OutputCount>,
    /// Each queue. A node that ran inside its senders has none.
    pub queues: Vec<QueueReport>,
    /// The records that a frame's work dropped, or that a job has yet to run. Their descendants are not counted.
    pub left_over: u64,
    /// The times that a pass left launches in their queue for want of room. It changes no result of a job.
    pub waits: u64,
    /// The passes of nodes that were recorded.
    pub passes: u64,
    /// The bytes of the graph's buffer.
    pub memory: u64,
    /// If there was too little room, the budget to try next for this work to finish in one submission.
    pub advised_memory: Option<u64>,
    /// The GPU time of each stage, if [`Timing`](super::Timing) asks for it.
    pub times: Vec<PassTime>,
}

/// The records that a node sent to one target.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct OutputCount {
    /// The sending node.
    pub from: String,
    /// The node or array.
    pub to: String,
    /// The records that were granted.
    pub records: u64,
}

/// How full one queue got.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct QueueReport {
    /// Its node or array.
    pub name: String,
    /// The records that it has places for. Part of that is kept free for launches under way.
    pub capacity: u64,
    /// The most records that it held at the start of a pass.
    pub peak: u64,
    /// The records in it at the end.
    pub left_over: u64,
    /// The passes that left some of its launches waiting for room.
    pub waits: u64,
}

/// Which limit an [`Offender`] broke.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "snake_case")
)]
#[non_exhaustive]
pub enum Offence {
    /// A launch asked for more outputs than its maximum. The record is that launch's input.
    TooManyOutputs,
    /// A launch asked to recurse on the last level. The record is that launch's input.
    TooDeep,
    /// The record was sent to a member that its array lacks.
    MissingMember,
    /// The record's grid is above its target's maximum.
    GridTooLarge,
}

/// The first record that broke a limit. `Display` gives one line.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Offender {
    /// What happened.
    pub offence: Offence,
    /// The node whose launch did it.
    pub node: String,
    /// That launch's depth.
    pub depth: u32,
    /// Whom the record is for, as `Node` or `Array[member]`.
    pub addressee: String,
    /// The record, with its field names.
    pub record: String,
}

impl fmt::Display for Offender {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            node,
            depth,
            addressee,
            record,
            ..
        } = self;
        write!(formatter, "{node}, at depth {depth}, ")?;
        match self.offence {
            Offence::TooManyOutputs => write!(formatter, "asked for too many outputs for {record}"),
            Offence::TooDeep => write!(formatter, "asked to recurse once more for {record}"),
            Offence::MissingMember => write!(
                formatter,
                "sent {record} to {addressee}, which does not exist"
            ),
            Offence::GridTooLarge => {
                write!(formatter, "gave {addressee} too large a grid in {record}")
            }
        }
    }
}

/// The GPU time of one stage of a call.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct PassTime {
    /// What it was: `input`, `settling`, or its nodes joined by ` + `.
    pub name: String,
    /// The nodes that shared it. Time cannot be told apart between them.
    pub nodes: Vec<String>,
    /// When it began, after the stages before it.
    pub start: Duration,
    /// How long it took, with the barrier before it.
    pub duration: Duration,
}

impl Report {
    /// Adds the report of a later run of the same graph, to see several runs as one. Counts add, peaks
    /// take the maximum, and the later passes follow these.
    ///
    /// # Errors
    ///
    /// The reports differ in their nodes or gauges, or a count would overflow. This one is then unchanged.
    pub fn accumulate(&mut self, mut later: Self) -> Result<()> {
        let times = std::mem::take(&mut later.times);
        self.add_counts(later, false)?;
        self.append_times(times);
        Ok(())
    }

    /// The GPU time of all stages, or `None` if nothing was timed.
    pub fn gpu_time(&self) -> Option<Duration> {
        self.times.last().map(|time| time.start + time.duration)
    }

    /// Adds a later report of the same graph, whose left-over work replaces this one's if it `continues` it.
    /// Otherwise only its times are kept, so that reports which nobody reads do not pile them up.
    pub(super) fn absorb(&mut self, mut later: Self, continues: bool) -> Result<()> {
        let times = std::mem::take(&mut later.times);
        self.add_counts(later, continues)?;
        if !continues {
            self.times.clear();
        }
        self.append_times(times);
        Ok(())
    }

    fn append_times(&mut self, times: Vec<PassTime>) {
        let elapsed = self.gpu_time().unwrap_or_default();
        self.times.extend(times.into_iter().map(|time| PassTime {
            start: time.start + elapsed,
            ..time
        }));
    }

    fn add_counts(&mut self, later: Self, continues: bool) -> Result<()> {
        self.statistics.accumulate(&later.statistics)?;
        let left = |earlier: u64, later: u64| {
            if continues {
                later
            } else {
                earlier.saturating_add(later)
            }
        };
        for (output, later) in self.outputs.iter_mut().zip(later.outputs) {
            output.records = output.records.saturating_add(later.records);
        }
        for (queue, later) in self.queues.iter_mut().zip(later.queues) {
            queue.capacity = later.capacity;
            queue.peak = queue.peak.max(later.peak);
            queue.left_over = left(queue.left_over, later.left_over);
            queue.waits += later.waits;
        }
        for offender in later.offenders {
            if self
                .offenders
                .iter()
                .all(|earlier| earlier.offence != offender.offence)
            {
                self.offenders.push(offender);
            }
        }
        let dropped = std::mem::take(&mut self.findings)
            .into_iter()
            .chain(later.findings);
        self.findings = self.statistics.findings();
        for finding in dropped.filter(|finding| finding.kind == FindingKind::WorkLeftOver) {
            if self
                .findings
                .iter()
                .all(|other| (other.kind, other.index) != (finding.kind, finding.index))
            {
                self.findings.push(finding);
            }
        }
        self.frame = later.frame;
        self.finished = later.finished && (continues || self.finished);
        self.left_over = left(self.left_over, later.left_over);
        self.waits += later.waits;
        self.passes += later.passes;
        self.memory = later.memory;
        self.advised_memory = self.advised_memory.max(later.advised_memory);
        Ok(())
    }
}
