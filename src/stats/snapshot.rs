//! The counts of one frame, or of many added up.

use std::fmt::Debug;
use std::sync::Arc;

use super::{Gauge, Layout, Node, StatsError};
use crate::Result;
use crate::shader::counters;

/// What one node did.
///
/// A count that reaches 2⁶³ on the GPU stops there, and reads as `u64::MAX`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct NodeCounters {
    /// Threads for a thread node; workgroups for the others.
    pub launches: u64,
    /// Records consumed, each once, whatever its grid.
    pub input_records: u64,
    /// Records granted.
    pub output_records: u64,
    /// Records cut off a request because it broke a declared limit.
    pub refused_outputs: u64,
    /// Launches that asked to recurse on the last level.
    pub refused_recursions: u64,
    /// The largest request of one launch, before clamping.
    pub peak_requested_outputs: u32,
    /// The deepest level that ran. The top level is 0.
    pub deepest_recursion: u32,
}

impl NodeCounters {
    fn from_words(words: &[u32; counters::WORDS_PER_NODE]) -> Self {
        Self {
            launches: counters::count_at(words, counters::LAUNCHES),
            input_records: counters::count_at(words, counters::INPUT_RECORDS),
            output_records: counters::count_at(words, counters::OUTPUT_RECORDS),
            refused_outputs: counters::count_at(words, counters::REFUSED_OUTPUTS),
            refused_recursions: counters::count_at(words, counters::REFUSED_RECURSIONS),
            peak_requested_outputs: words[counters::PEAK_REQUESTED_OUTPUTS],
            deepest_recursion: words[counters::DEEPEST_RECURSION],
        }
    }

    fn checked_add(&self, other: &Self) -> Option<Self> {
        Some(Self {
            launches: self.launches.checked_add(other.launches)?,
            input_records: self.input_records.checked_add(other.input_records)?,
            output_records: self.output_records.checked_add(other.output_records)?,
            refused_outputs: self.refused_outputs.checked_add(other.refused_outputs)?,
            refused_recursions: self
                .refused_recursions
                .checked_add(other.refused_recursions)?,
            peak_requested_outputs: self
                .peak_requested_outputs
                .max(other.peak_requested_outputs),
            deepest_recursion: self.deepest_recursion.max(other.deepest_recursion),
        })
    }
}

/// The counters of every node and the peak of every gauge, with the layout that they belong to.
///
/// The default is empty: it has no nodes and no gauges, and is where a total starts.
/// `Display` gives a table.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Snapshot {
    layout: Arc<Layout>,
    nodes: Vec<NodeCounters>,
    gauge_peaks: Vec<u32>,
}

impl Snapshot {
    /// A snapshot of values counted elsewhere, such as the ones that a test expects.
    ///
    /// # Errors
    /// There is not exactly one value for each node and gauge of the layout.
    pub fn new(
        layout: impl Into<Arc<Layout>>,
        nodes: impl Into<Vec<NodeCounters>>,
        gauge_peaks: impl Into<Vec<u32>>,
    ) -> Result<Self> {
        let (layout, nodes, gauge_peaks) = (layout.into(), nodes.into(), gauge_peaks.into());
        check_length(&layout, "nodes", layout.nodes().len(), nodes.len())?;
        check_length(&layout, "gauges", layout.gauges().len(), gauge_peaks.len())?;
        Ok(Self {
            layout,
            nodes,
            gauge_peaks,
        })
    }

    /// Adds up copies of the counters. Each starts with [`Layout::word_count`] words; any after
    /// those are the caller's own.
    pub(crate) fn from_words<'a>(
        layout: Arc<Layout>,
        copies: impl IntoIterator<Item = &'a [u32]>,
    ) -> Result<Self> {
        let mut nodes = vec![NodeCounters::default(); layout.nodes().len()];
        let mut gauge_peaks = vec![0; layout.gauges().len()];
        for words in copies {
            let words = words.get(..layout.word_count()).unwrap_or(words);
            check_length(&layout, "words", layout.word_count(), words.len())?;
            let (node_words, peaks) = words.split_at(words.len() - gauge_peaks.len());
            let counters = node_words
                .as_chunks()
                .0
                .iter()
                .map(NodeCounters::from_words);
            add_counters(&layout, &mut nodes, counters)?;
            raise_peaks(&mut gauge_peaks, peaks);
        }
        Ok(Self {
            layout,
            nodes,
            gauge_peaks,
        })
    }

    /// For counters that follow from others, in the layout's order.
    pub(crate) fn counters_mut(&mut self) -> &mut [NodeCounters] {
        &mut self.nodes
    }

    /// The names and limits.
    pub fn layout(&self) -> &Arc<Layout> {
        &self.layout
    }

    /// Whether there are no nodes and no gauges.
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty() && self.gauge_peaks.is_empty()
    }

    /// Each node with its counters, in the layout's order.
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = (&Node, &NodeCounters)> {
        self.layout.nodes().iter().zip(&self.nodes)
    }

    /// Each gauge with its peak, in the layout's order.
    pub fn gauges(&self) -> impl ExactSizeIterator<Item = (&Gauge, u32)> {
        self.layout
            .gauges()
            .iter()
            .zip(self.gauge_peaks.iter().copied())
    }

    /// The counters of the node with this name.
    pub fn node(&self, name: &str) -> Option<&NodeCounters> {
        self.nodes.get(self.layout.node_index(name)?)
    }

    /// The largest value reported to the gauge with this name. It may exceed the capacity.
    pub fn gauge_peak(&self, name: &str) -> Option<u32> {
        self.gauge_peaks
            .get(self.layout.gauge_index(name)?)
            .copied()
    }

    /// Adds a frame to this total: counts add, and peaks take the maximum.
    ///
    /// An empty total takes the frame's layout, and an empty frame changes nothing.
    ///
    /// # Errors
    /// The two differ in their nodes or gauges, or a count would pass `u64::MAX`.
    /// The total is then left as it was.
    pub fn accumulate(&mut self, frame: &Self) -> Result<()> {
        if frame.is_empty() {
            return Ok(());
        }
        if self.is_empty() {
            self.clone_from(frame);
            return Ok(());
        }
        let difference = if Arc::ptr_eq(&self.layout, &frame.layout) {
            None
        } else {
            first_difference("nodes", self.layout.nodes(), frame.layout.nodes())
                .or_else(|| first_difference("gauges", self.layout.gauges(), frame.layout.gauges()))
        };
        if let Some(difference) = difference {
            return Err(StatsError::ShapeMismatch {
                total: self.layout.name().to_owned(),
                frame: frame.layout.name().to_owned(),
                difference,
            }
            .into());
        }
        let mut nodes = self.nodes.clone();
        add_counters(&self.layout, &mut nodes, frame.nodes.iter().copied())?;
        self.nodes = nodes;
        raise_peaks(&mut self.gauge_peaks, &frame.gauge_peaks);
        Ok(())
    }
}

/// After an error, some of `totals` have been added to.
fn add_counters(
    layout: &Layout,
    totals: &mut [NodeCounters],
    added: impl Iterator<Item = NodeCounters>,
) -> Result<()> {
    for ((total, added), node) in totals.iter_mut().zip(added).zip(layout.nodes()) {
        let overflow = || StatsError::CountOverflow {
            node: node.name.clone(),
        };
        *total = total.checked_add(&added).ok_or_else(overflow)?;
    }
    Ok(())
}

fn raise_peaks(totals: &mut [u32], peaks: &[u32]) {
    for (total, &peak) in totals.iter_mut().zip(peaks) {
        *total = peak.max(*total);
    }
}

fn check_length(layout: &Layout, what: &'static str, expected: usize, found: usize) -> Result<()> {
    if expected == found {
        return Ok(());
    }
    let layout = layout.name().to_owned();
    Err(StatsError::WrongLength {
        layout,
        what,
        expected,
        found,
    }
    .into())
}

fn first_difference<T: PartialEq + Debug>(what: &str, total: &[T], frame: &[T]) -> Option<String> {
    if total.len() != frame.len() {
        let (total, frame) = (total.len(), frame.len());
        return Some(format!(
            "the total has {total} {what} and the frame has {frame}"
        ));
    }
    let (total, frame) = total
        .iter()
        .zip(frame)
        .find(|(total, frame)| total != frame)?;
    Some(format!(
        "the total has {total:?} where the frame has {frame:?}"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layout() -> Arc<Layout> {
        Arc::new(Layout::new("test", [Node::new("A")], [Gauge::new("g", 1)]).unwrap())
    }

    #[test]
    fn words_decode_in_order_and_later_words_are_ignored() {
        let words = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14];
        let counters = NodeCounters {
            launches: (2 << 32) + 1,
            input_records: (4 << 32) + 3,
            output_records: (6 << 32) + 5,
            refused_outputs: (8 << 32) + 7,
            refused_recursions: (10 << 32) + 9,
            peak_requested_outputs: 11,
            deepest_recursion: 12,
        };
        assert_eq!(
            Snapshot::from_words(layout(), [&words[..]]).unwrap(),
            Snapshot::new(layout(), [counters], [13]).unwrap()
        );
    }

    #[test]
    fn copies_add_their_counts_and_keep_the_highest_peaks() {
        let first = [1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 7, 2, 3];
        let second = [4, 0, 0, 0, 0, 0, 0, 0, 0, 0, 6, 5, 1];
        let counters = NodeCounters {
            launches: 5,
            peak_requested_outputs: 7,
            deepest_recursion: 5,
            ..NodeCounters::default()
        };
        assert_eq!(
            Snapshot::from_words(layout(), [&first[..], &second[..]]).unwrap(),
            Snapshot::new(layout(), [counters], [3]).unwrap()
        );
    }

    #[test]
    fn too_few_words_are_an_error() {
        let error = Snapshot::from_words(layout(), [&[0; 12][..]]).unwrap_err();
        assert!(error.to_string().contains("needs 13 words, but got 12"));
    }
}
