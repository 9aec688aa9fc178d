//! Recursion in other shapes than the tree's: record sizes, fan-outs, balance and what leaves do.

use fanout::graph::{GraphOptions, Input, Memory};

use super::checksum::Checksum;
use super::peer::{Levels, Peer};
use super::runner::{Call, Solution};
use super::tree_model::pcg;
use super::{compile, glsl};
use crate::harness::{Bench, FANOUT, Outcome, PLAIN};

const ROOT_KEY: u32 = 7;
const LEAF_GROUP_SIZE: u32 = 64;
/// The words of `LeafState` in the peer's shader.
const LEAF_STATE_WORDS: usize = 5;

/// Where a record with no children goes. The values are those of `LEAVES` in `wide.glsl`.
#[derive(Clone, Copy, PartialEq)]
enum Leaves {
    Kept = 0,
    Broadcast = 1,
    Coalesced = 2,
}

#[derive(Clone, Copy)]
struct Shape {
    /// A record that is not a leaf has from 1 to this many children.
    fan_out: u32,
    /// The levels below the root.
    depth: u32,
    /// How many levels shorter than a first child's subtree its siblings' subtrees are.
    lag: u32,
    leaves: Leaves,
    is_also_run_in_minimum_memory: bool,
}

/// What a whole tree comes to.
struct Totals {
    records_by_level: Vec<u32>,
    leaves: u32,
    checksum: u32,
}

pub fn run(bench: &mut Bench<'_>) -> Outcome {
    let is_full = bench.size(true, false);
    let even = |fan_out, full_depth, small_depth| Shape {
        fan_out,
        depth: if is_full { full_depth } else { small_depth },
        lag: 0,
        leaves: Leaves::Kept,
        is_also_run_in_minimum_memory: false,
    };
    run_one::<2>(bench, "8-byte records", even(4, 17, 12))?;
    run_one::<16>(bench, "64-byte records", even(4, 17, 12))?;
    run_one::<64>(bench, "256-byte records", even(4, 16, 11))?;
    run_one::<4>(bench, "fan-out 2", even(2, 33, 22))?;
    run_one::<4>(bench, "fan-out 8", even(8, 10, 7))?;
    run_one::<4>(bench, "fan-out 32", even(32, 5, 3))?;

    // With a lag, leaves appear on many levels.
    let sending = |leaves| Shape {
        lag: 1,
        leaves,
        ..even(4, 24, 17)
    };
    run_one::<4>(bench, "broadcast leaves", sending(Leaves::Broadcast))?;
    run_one::<4>(bench, "coalesced leaves", sending(Leaves::Coalesced))?;

    let lopsided = Shape {
        lag: 31,
        ..even(4, 144, 96)
    };
    run_one::<4>(bench, "lopsided", lopsided)?;

    // A smaller tree, since it takes many passes.
    let cramped = Shape {
        is_also_run_in_minimum_memory: true,
        ..even(4, 14, 10)
    };
    run_one::<4>(bench, "minimum memory", cramped)
}

fn run_one<const WORDS: usize>(bench: &mut Bench<'_>, name: &str, shape: Shape) -> Outcome {
    let gpu = bench.gpu();
    let Some(mut workload) = bench.workload("wide", name) else {
        return Ok(());
    };
    let mut root = [0; WORDS];
    root[..2].copy_from_slice(&[ROOT_KEY, shape.depth]);
    let totals = shape.grow(root);
    let records = totals.records_by_level.iter().sum::<u32>();
    let problem = Checksum {
        found: gpu.buffer(1)?,
        expected: totals.checksum,
    };
    workload.set_items(records.into());

    let defines = [
        ("WORDS", WORDS as u32),
        ("FAN_OUT", shape.fan_out),
        ("DEPTH", shape.depth),
        ("LAG", shape.lag),
        ("LEAVES", shape.leaves as u32),
        ("LEAF_GROUP_SIZE", LEAF_GROUP_SIZE),
    ];
    let mut launches = vec![("Grow", records)];
    if shape.leaves == Leaves::Broadcast {
        launches.push(("Finish", totals.leaves));
    }
    let solution = Solution {
        problem: &problem,
        shader: compile(glsl!("wide.comp"), &defines)?,
        bind: &|graph| graph.set("checksum", &problem.found),
        inputs: &[Input::records("Grow", std::slice::from_ref(&root))],
        launches: &launches,
        call: Call::Job,
    };
    solution.measure_with(&mut workload, FANOUT, GraphOptions::default());
    if shape.is_also_run_in_minimum_memory {
        let options = GraphOptions {
            memory: Memory::Minimum,
            ..GraphOptions::default()
        };
        solution.measure_with(&mut workload, "fanout, minimum memory", options);
    }

    let shader = compile(glsl!("wide_plain.comp"), &defines)?;
    workload.measure(PLAIN, |gpu| {
        let is_listing = shape.leaves != Leaves::Kept;
        let leaf_state = gpu.buffer::<u32>(LEAF_STATE_WORDS)?;
        let list_length = if is_listing { totals.leaves } else { 1 };
        let list = gpu.buffer::<[u32; WORDS]>(list_length as usize)?;
        let levels = Levels {
            shader: &shader,
            buffers: vec![problem.found.bytes(), leaf_state.bytes(), list.bytes()],
            constants: &[],
            entries: &[root],
            records_by_level: &totals.records_by_level,
        };
        let peer = Peer::by_levels(gpu, &problem, levels)?;
        if is_listing {
            peer.then_finish(gpu, &shader, leaf_state)
        } else {
            Ok(peer)
        }
    });
    Ok(())
}

impl Shape {
    /// The rule of `wide.glsl` on the CPU.
    fn grow<const WORDS: usize>(&self, root: [u32; WORDS]) -> Totals {
        let mut totals = Totals {
            records_by_level: vec![0; self.depth as usize + 1],
            leaves: 0,
            checksum: 0,
        };
        let mut stack = vec![(root, 0)];
        while let Some((twig, level)) = stack.pop() {
            let (key, height) = (twig[0], twig[1]);
            totals.records_by_level[level] += 1;
            if key % 1024 == 0 {
                totals.checksum = totals.checksum.wrapping_add(wrapping_sum(twig));
            }
            if height == 0 {
                totals.leaves += 1;
                let added = self.leaves.added_for(wrapping_sum(twig));
                totals.checksum = totals.checksum.wrapping_add(added);
            } else {
                let numbers = 0..=pcg(key) % self.fan_out;
                stack.extend(numbers.map(|number| (self.child(&twig, number), level + 1)));
            }
        }
        totals
    }

    fn child<const WORDS: usize>(&self, parent: &[u32; WORDS], number: u32) -> [u32; WORDS] {
        let seed = parent[0].wrapping_mul(self.fan_out);
        let key = pcg(seed.wrapping_add(number + 1));
        let lag = if number == 0 { 0 } else { self.lag };
        std::array::from_fn(|word| match word {
            0 => key,
            1 => (parent[1] - 1).saturating_sub(lag),
            _ => (parent[word] ^ key).wrapping_mul(2 * word as u32 + 1),
        })
    }
}

impl Leaves {
    /// What the node that gets a leaf adds to the checksum.
    fn added_for(self, word_sum: u32) -> u32 {
        match self {
            Self::Kept => 0,
            Self::Broadcast => {
                let values = (0..LEAF_GROUP_SIZE).map(|thread| pcg(word_sum.wrapping_add(thread)));
                wrapping_sum(values.filter(|value| value % 1024 == 0))
            }
            Self::Coalesced => word_sum,
        }
    }
}

fn wrapping_sum(words: impl IntoIterator<Item = u32>) -> u32 {
    words.into_iter().fold(0, u32::wrapping_add)
}
