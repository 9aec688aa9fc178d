//! A random graph as plain data, from which both the GLSL and the expected results follow.

use crate::rules;

#[derive(Debug, Default)]
pub struct Blueprint {
    pub ports: Vec<Port>,
    pub nodes: Vec<Node>,
}

/// What records are sent to: a node, or an array of them.
#[derive(Clone, Debug)]
pub struct Port {
    pub record: Record,
    pub array_length: Option<u32>,
    /// The members that exist, in order.
    pub members: Vec<u32>,
    /// The port whose records this one gets too.
    pub shares: Option<usize>,
    pub cycle: Option<Cycle>,
    pub declares_recursion: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cycle {
    pub first_port: usize,
    pub last_depth: u32,
}

/// A record's contents all follow from its key.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Record {
    Empty,
    /// A bare `uint`.
    Key,
    /// A grid of 1 to 3 dimensions, each at most `spread`, then the key, then `payload` words.
    Struct {
        dimensions: usize,
        spread: [u32; 3],
        payload: u32,
    },
}

#[derive(Debug)]
pub struct Node {
    pub name: String,
    pub port: usize,
    pub members: Vec<u32>,
    pub mode: Mode,
    pub is_entry: bool,
    pub has_constants: bool,
    pub reports_gauge: bool,
    /// Whether its code has loops, or is unrolled.
    pub loops: bool,
    /// Whether its invocations add up their visits in shared memory.
    pub cooperates: bool,
    pub budgets: Vec<Budget>,
}

#[derive(Clone, Copy, Debug)]
pub enum Mode {
    Thread,
    Broadcasting {
        size: [u32; 3],
        grid: Grid,
        access: Access,
    },
    Coalescing {
        size: [u32; 3],
        batch: u32,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Grid {
    Fixed([u32; 3]),
    FromRecord { largest: [u32; 3] },
}

/// How a broadcasting node gets at its record.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    Parameter,
    InPlace,
    Writable,
}

/// One `#pragma output`, and the code that uses it.
#[derive(Debug)]
pub struct Budget {
    pub targets: Vec<usize>,
    /// The most records of a launch, or of each record of a batch.
    pub most: u32,
    /// How many more than `most` some launches ask for.
    pub excess: u32,
    pub ordered: bool,
    pub request: Request,
    /// Whether it checks for missing members and the last level before it sends.
    pub is_careful: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Request {
    Send,
    Ask,
    AskGroup,
}

impl Blueprint {
    pub fn nodes_of(&self, port: usize) -> impl Iterator<Item = usize> {
        (0..self.nodes.len()).filter(move |&node| self.nodes[node].port == port)
    }

    /// The nodes that get a record which is sent to this member: none if it is missing.
    pub fn receivers(&self, port: usize, member: u32) -> impl Iterator<Item = usize> {
        (0..self.nodes.len()).filter(move |&index| {
            let node = &self.nodes[index];
            (node.port == port || self.ports[node.port].shares == Some(port))
                && node.members.contains(&member)
        })
    }

    pub fn stays_in_cycle(&self, from: usize, to: usize) -> bool {
        self.ports[from].cycle.is_some() && self.ports[from].cycle == self.ports[to].cycle
    }

    /// Whether a record between these ports goes one level deeper.
    pub fn starts_lap(&self, from: usize, to: usize) -> bool {
        self.stays_in_cycle(from, to) && self.ports[to].declares_recursion
    }
}

pub fn port_name(port: usize) -> String {
    format!("Port{port}")
}

impl Port {
    pub fn last_depth(&self) -> u32 {
        self.cycle.map_or(0, |cycle| cycle.last_depth)
    }

    /// What senders choose among: every member, and some that are missing.
    pub fn addresses(&self) -> Vec<u32> {
        let Some(length) = self.array_length else {
            return vec![0];
        };
        let gap = (0..length).find(|member| !self.members.contains(member));
        [
            &self.members[..],
            &self.members[..],
            &[gap.unwrap_or(length)],
        ]
        .concat()
    }
}

impl Record {
    /// The record in `std430` layout.
    pub fn words(self, key: u32) -> Vec<u32> {
        match self {
            Self::Empty => Vec::new(),
            Self::Key => vec![key],
            Self::Struct {
                dimensions,
                payload,
                ..
            } => {
                let mut words = [&self.grid(key)[..dimensions], &[key]].concat();
                words.extend((0..payload).map(|word| rules::payload_word(key, word)));
                words.resize(
                    words.len().next_multiple_of(dimensions.next_power_of_two()),
                    0,
                );
                words
            }
        }
    }

    pub fn grid(self, key: u32) -> [u32; 3] {
        let mut grid = [1; 3];
        if let Self::Struct {
            dimensions, spread, ..
        } = self
        {
            grid[..dimensions].copy_from_slice(&rules::grid_for(key, spread)[..dimensions]);
        }
        grid
    }
}

impl Mode {
    pub fn size(self) -> [u32; 3] {
        match self {
            Self::Thread => [1; 3],
            Self::Broadcasting { size, .. } | Self::Coalescing { size, .. } => size,
        }
    }

    pub fn invocations(self) -> u32 {
        self.size().iter().product()
    }

    /// The most records of one launch.
    pub fn batch(self) -> u32 {
        match self {
            Self::Coalescing { batch, .. } => batch,
            _ => 1,
        }
    }

    /// Whether a whole workgroup acts on one record. Otherwise one invocation does.
    pub fn acts_as_group(self) -> bool {
        !matches!(self, Self::Thread) && self.batch() == 1
    }
}

impl Budget {
    /// Whether the records of a request for `count` must be alike, since a group may lose any of them.
    pub fn is_contested(&self, mode: Mode, count: u32) -> bool {
        mode.acts_as_group() && count > self.most
    }
}

/// The constants that the host gives a member. Some are left as zeros.
pub fn constants_of(node: usize, member: u32) -> Option<[u32; 2]> {
    let word = rules::hash(1 + 70_000 * node as u32 + member);
    (!word.is_multiple_of(5)).then_some([word, word >> 7])
}
