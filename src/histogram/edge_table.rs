//! The tables by which the GPU searches a logarithmic or explicit axis.

use super::Axis;
use super::sample::SampleType;

/// The words that a listed axis keeps on the GPU.
pub(super) struct EdgeTable {
    /// The key of the first sample at or past each edge; the greatest key where there is none.
    pub keys: Vec<u32>,
    pub reachable_edges: u32,
    /// Each bin's lower edge and width.
    pub spans: Vec<[f32; 2]>,
    pub hints: Hints,
}

/// Where to start searching, for each even step of the keys. Float keys are nearly logarithmic, so
/// one comparison then settles a sample on a logarithmic axis.
pub(super) struct Hints {
    pub origin: u32,
    pub shift: u32,
    pub first_bins: Vec<u32>,
    /// The halvings that reach any sample's bin from its hint.
    pub search_steps: u32,
}

impl EdgeTable {
    pub fn new(axis: &Axis, bins: usize, sample_type: SampleType) -> Self {
        let edges = axis.list_edges(bins);
        let is_closed = axis.interval().is_closed;
        let key_of = |(index, &edge)| sample_type.first_key_from(edge, is_closed && index == bins);
        let mut keys = Vec::from_iter(edges.iter().enumerate().map_while(key_of));
        let reachable_edges = keys.len() as u32;
        keys.resize(edges.len(), u32::MAX);

        let spans = edges
            .windows(2)
            .map(|pair| [pair[0] as f32, (pair[1] - pair[0]) as f32])
            .collect();
        // An outer bin that reaches zero holds most of the keys; steps spread over it are wasted.
        let whole = Hints::new(&keys, keys[0], keys[bins]);
        let inner =
            (whole.search_steps > 1).then(|| Hints::new(&keys, keys[1], keys[(bins - 1).max(1)]));
        let hints = inner
            .filter(|inner| inner.search_steps < whole.search_steps)
            .unwrap_or(whole);
        Self {
            keys,
            reachable_edges,
            spans,
            hints,
        }
    }
}

impl Hints {
    /// The most hints that an axis of this many bins has.
    pub fn capacity(bins: usize) -> usize {
        (4 * bins.next_power_of_two()).min(1 << 16)
    }

    fn new(keys: &[u32], origin: u32, top: u32) -> Self {
        let bit_length = |value: u32| u32::BITS - value.leading_zeros();
        let shift = bit_length(top - origin).saturating_sub(Self::capacity(keys.len() - 1).ilog2());
        let last = (top - origin) >> shift;

        let mut bin = 0;
        let mut advance_to = |key: u32| {
            bin += keys[bin + 1..]
                .iter()
                .take_while(|&&edge| edge <= key)
                .count();
            bin as u32
        };
        let (mut first_bins, mut longest_search) = (Vec::new(), 0);
        for hint in 0..=last {
            // The first and the last hint also serve every key beyond them.
            let first_bin = if hint == 0 {
                0
            } else {
                advance_to(origin + (hint << shift))
            };
            let last_key = if hint == last {
                u32::MAX
            } else {
                origin + ((hint + 1) << shift) - 1
            };
            longest_search = longest_search.max(advance_to(last_key) - first_bin);
            first_bins.push(first_bin);
        }
        Self {
            origin,
            shift,
            first_bins,
            search_steps: bit_length(longest_search),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_logarithmic_axis_takes_one_comparison() {
        for bins in [1, 7, 64, 1000, 4096] {
            let table = EdgeTable::new(&Axis::log(1e-3..1e5), bins, SampleType::F32);
            assert_eq!(table.hints.search_steps, 1, "{bins} bins");
            assert!(table.hints.first_bins.len() <= Hints::capacity(bins));
        }
    }

    #[test]
    fn edges_past_the_greatest_integer_are_unreachable() {
        let table = EdgeTable::new(&Axis::edges([-1.0, 0.5, 5e9, 6e9]), 3, SampleType::U32);
        assert_eq!(
            (table.keys, table.reachable_edges),
            (vec![0, 1, u32::MAX, u32::MAX], 2)
        );
    }
}
