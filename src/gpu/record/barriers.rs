//! Where a list of commands needs barriers. Nothing here touches a device.

use std::ops::Range;

use ash::vk::PipelineStageFlags as Stages;

/// Past this many separate ranges, a barrier is cheaper than remembering more.
const MOST_RANGES: usize = 4096;

/// Up to this many accesses are cheaper to compare one by one than to sort into ranges.
const MOST_UNSORTED: usize = 8;

/// A read or a write of part of a resource.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(in crate::gpu) struct Access {
    /// The resource's handle in the high half and a position in the low half, so that all resources
    /// lie on one line.
    span: Range<u128>,
    writes: bool,
}

impl Access {
    /// Conflicts with every other access.
    pub const EVERYTHING: Self = Self {
        span: 0..u128::MAX,
        writes: true,
    };

    pub fn new(handle: u64, part: Range<u64>, writes: bool) -> Self {
        let base = u128::from(handle) << 64;
        Self {
            span: base + u128::from(part.start)..base + u128::from(part.end),
            writes,
        }
    }

    fn conflicts_with(&self, other: &Self) -> bool {
        (self.writes || other.writes)
            && self.span.start.max(other.span.start) < self.span.end.min(other.span.end)
    }
}

/// What the planner knows of a command.
#[derive(Debug, Clone)]
pub(in crate::gpu) struct Step {
    /// Empty for a label or a timestamp.
    pub stages: Stages,
    /// Where the step's accesses end in the list of all; they start where the last step's ended.
    pub accesses_end: usize,
    /// Whether the step needs no order against the dispatch before it, nor against that one's pass.
    pub shares_pass: bool,
}

/// A global barrier. Each waits only for the stages since the last one and holds back only those
/// up to the next: Vulkan chains them for commands that lie further apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::gpu) struct Barrier {
    pub before_step: usize,
    pub waits_for: Stages,
    pub holds_back: Stages,
}

/// Disjoint ranges in order.
#[derive(Default)]
struct RangeSet(Vec<Range<u128>>);

impl RangeSet {
    fn overlaps(&self, span: &Range<u128>) -> bool {
        let next = self.0.partition_point(|range| range.end <= span.start);
        self.0.get(next).is_some_and(|range| range.start < span.end)
    }

    fn insert(&mut self, span: &Range<u128>) {
        let first = self.0.partition_point(|range| range.end < span.start);
        let touching = self.0[first..]
            .iter()
            .take_while(|range| range.start <= span.end)
            .count();
        if touching == 0 {
            return self.0.insert(first, span.clone());
        }
        let last = first + touching - 1;
        self.0[first] = self.0[first].start.min(span.start)..self.0[last].end.max(span.end);
        if touching > 1 {
            self.0.drain(first + 1..=last);
        }
    }
}

/// Holds the planner's storage, so that a steady frame allocates none.
#[derive(Default)]
pub(in crate::gpu) struct Planner {
    read: RangeSet,
    written: RangeSet,
    barriers: Vec<Barrier>,
}

impl Planner {
    /// Places a barrier before each pass that depends on a command since the last barrier.
    pub fn plan(&mut self, steps: &[Step], accesses: &[Access]) -> &[Barrier] {
        self.barriers.clear();
        self.forget();
        let mut since_barrier = Stages::empty();
        let (mut index, mut accesses_start, mut unsorted_start) = (0, 0, 0);
        while index < steps.len() {
            let pass = first_pass(&steps[index..]);
            let stages = pass
                .iter()
                .fold(Stages::empty(), |stages, step| stages | step.stages);
            let accesses_end = pass.last().map_or(accesses_start, |step| step.accesses_end);
            let mut touched = accesses[accesses_start..accesses_end]
                .iter()
                .filter(|access| !access.span.is_empty());

            if accesses_start - unsorted_start > MOST_UNSORTED {
                self.remember(&accesses[unsorted_start..accesses_start]);
                unsorted_start = accesses_start;
            }
            let unsorted = &accesses[unsorted_start..accesses_start];
            let is_full = self.read.0.len() + self.written.0.len() > MOST_RANGES;
            if touched.any(|access| {
                is_full
                    || self.conflicts(access)
                    || unsorted
                        .iter()
                        .any(|earlier| earlier.conflicts_with(access))
            }) {
                self.barriers.push(Barrier {
                    before_step: index,
                    waits_for: since_barrier,
                    holds_back: Stages::empty(),
                });
                self.forget();
                (since_barrier, unsorted_start) = (Stages::empty(), accesses_start);
            }
            since_barrier |= stages;
            if let Some(last) = self.barriers.last_mut() {
                last.holds_back = since_barrier;
            }
            (index, accesses_start) = (index + pass.len(), accesses_end);
        }
        &self.barriers
    }

    fn remember(&mut self, accesses: &[Access]) {
        for access in accesses.iter().filter(|access| !access.span.is_empty()) {
            let ranges = if access.writes {
                &mut self.written
            } else {
                &mut self.read
            };
            ranges.insert(&access.span);
        }
    }

    fn conflicts(&self, access: &Access) -> bool {
        self.written.overlaps(&access.span) || access.writes && self.read.overlaps(&access.span)
    }

    fn forget(&mut self) {
        self.read.0.clear();
        self.written.0.clear();
    }
}

/// The first step, with the dispatches that share its pass and any labels or timestamps among them.
fn first_pass(steps: &[Step]) -> &[Step] {
    if !steps[0].stages.contains(Stages::COMPUTE_SHADER) {
        return &steps[..1];
    }
    let followers = steps[1..]
        .iter()
        .take_while(|step| step.shares_pass || step.stages.is_empty());
    &steps[..1 + followers.count()]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const COMPUTE: Stages = Stages::COMPUTE_SHADER;
    const TRANSFER: Stages = Stages::TRANSFER;

    fn plan(commands: &[(Stages, bool, Vec<Access>)]) -> Vec<Barrier> {
        let (mut steps, mut accesses) = (Vec::new(), Vec::new());
        for (stages, shares_pass, touched) in commands {
            accesses.extend_from_slice(touched);
            steps.push(Step {
                stages: *stages,
                accesses_end: accesses.len(),
                shares_pass: *shares_pass,
            });
        }
        Planner::default().plan(&steps, &accesses).to_vec()
    }

    fn positions(commands: &[(Stages, bool, Vec<Access>)]) -> Vec<usize> {
        plan(commands)
            .iter()
            .map(|barrier| barrier.before_step)
            .collect()
    }

    fn write(handle: u64) -> Vec<Access> {
        vec![Access::new(handle, 0..4, true)]
    }

    #[test]
    fn a_barrier_names_only_the_stages_on_each_side_of_it() {
        let barriers = plan(&[
            (TRANSFER, false, write(1)),
            (COMPUTE, false, write(1)),
            (TRANSFER, false, write(2)),
        ]);
        assert_eq!(
            barriers,
            [Barrier {
                before_step: 1,
                waits_for: TRANSFER,
                holds_back: COMPUTE | TRANSFER
            }]
        );
    }

    #[test]
    fn a_barrier_that_one_member_needs_goes_before_its_whole_pass() {
        let label = (Stages::empty(), false, vec![]);
        let commands = [
            (TRANSFER, false, write(1)),
            (COMPUTE, false, write(2)),
            label,
            (COMPUTE, true, [write(1), write(2)].concat()),
            (COMPUTE, false, write(2)),
        ];
        assert_eq!(positions(&commands), [1, 4]);
    }

    #[test]
    fn a_dispatch_cannot_share_a_pass_with_a_transfer() {
        assert_eq!(
            positions(&[(TRANSFER, false, write(1)), (COMPUTE, true, write(1))]),
            [1]
        );
    }

    #[test]
    fn a_bindless_dispatch_is_ordered_against_both_neighbours() {
        let read = vec![Access::new(1, 0..4, false)];
        let commands = [
            (COMPUTE, false, read.clone()),
            (COMPUTE, false, vec![Access::EVERYTHING]),
            (COMPUTE, false, read),
        ];
        assert_eq!(positions(&commands), [1, 2]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(7), ..Default::default() })]

        #[test]
        fn barriers_stand_exactly_where_comparing_every_pair_puts_them(
            commands in prop::collection::vec(prop::collection::vec((0..3u64, 0..24u64, 0..6u64, prop::bool::weighted(0.3)), 0..4), 0..40)
        ) {
            let commands: Vec<_> = commands.into_iter().map(|touched| {
                let touched = touched.into_iter().map(|(handle, start, len, writes)| Access::new(handle, start..start + len, writes));
                (COMPUTE, false, touched.collect::<Vec<_>>())
            }).collect();
            let clash = |a: &Access, b: &Access| (a.writes || b.writes) && a.span.start.max(b.span.start) < a.span.end.min(b.span.end);
            let mut expected = Vec::new();
            for (index, (.., touched)) in commands.iter().enumerate() {
                let since = &commands[expected.last().copied().unwrap_or(0)..index];
                if since.iter().flat_map(|(.., earlier)| earlier).any(|a| touched.iter().any(|b| clash(a, b))) {
                    expected.push(index);
                }
            }
            prop_assert_eq!(positions(&commands), expected);
        }
    }
}
