//! Random inputs for a graph, sized so that the run is neither trivial nor long.

use fanout::graph::Input;
use fanout::{Buffer, Gpu};

use crate::blueprint::{Blueprint, Record};
use crate::interpreter::{self, Expected};
use crate::random::Random;

/// The words of an element that holds a record as one of its fields. The largest record fits.
const ELEMENT_WORDS: usize = 81;
/// What lies around such a record.
const FILLER: u32 = 0xdead_beef;

#[derive(Debug)]
pub struct Workload {
    /// The push constant of `rules.glsl`.
    pub activity: u32,
    pub inputs: Vec<EntryRecords>,
}

#[derive(Debug)]
pub struct EntryRecords {
    pub node: usize,
    pub member: u32,
    pub keys: Vec<u32>,
    pub gpu_count: Option<u32>,
    is_on_gpu: bool,
    /// The word of its element at which a record starts, unless the records are packed.
    field: Option<usize>,
}

/// A workload of about `work` at most, and its results.
pub fn fitting(blueprint: &Blueprint, seed: u32, work: u64) -> (Workload, Expected) {
    let attempt = |activity, scale| {
        let workload = Workload::new(blueprint, &mut Random::new(!seed), activity, scale);
        interpreter::run(blueprint, &workload, work).map(|expected| (workload, expected))
    };
    let (small, expected) = [240, 190, 140, 100, 60, 30, 10, 3, 0]
        .into_iter()
        .find_map(|activity| attempt(activity, 3))
        .unwrap_or_else(|| attempt(0, 0).expect("no records make no work"));
    let scale = 3 * work / expected.work.max(3);
    let scales = std::iter::successors(Some(scale as u32), |scale| Some(scale / 2));
    let larger = scales
        .take_while(|&scale| scale > 3)
        .find_map(|scale| attempt(small.activity, scale));
    larger.unwrap_or((small, expected))
}

impl Workload {
    /// The first input has `scale` records. The shape of the inputs does not depend on it.
    fn new(blueprint: &Blueprint, random: &mut Random, activity: u32, scale: u32) -> Self {
        let entries: Vec<_> = (0..blueprint.nodes.len())
            .filter(|&node| blueprint.nodes[node].is_entry)
            .collect();
        let inputs = (0..random.within(1..=5)).map(|number| {
            let node = if number == 0 {
                0
            } else {
                random.pick(&entries)
            };
            let length = if number == 0 {
                scale
            } else {
                random.pick(&[0, scale.min(1), scale / 3, scale])
            };
            let counts = [
                length,
                length + 5,
                length.div_ceil(2),
                if number == 0 { length } else { 0 },
            ];
            let mut keys = Random::new(random.word());
            EntryRecords {
                node,
                member: random.pick(&blueprint.nodes[node].members),
                keys: (0..length).map(|_| keys.word()).collect(),
                gpu_count: random.percent(35).then(|| random.pick(&counts)),
                is_on_gpu: random.percent(50),
                field: random.percent(40).then(|| random.within(0..=5) as usize),
            }
        });
        Self {
            activity,
            inputs: inputs.collect(),
        }
    }

    pub fn upload<'a>(
        &'a self,
        blueprint: &'a Blueprint,
        gpu: &Gpu,
    ) -> fanout::Result<Vec<Uploaded<'a>>> {
        self.inputs
            .iter()
            .map(|input| input.upload(blueprint, gpu))
            .collect()
    }
}

/// An input's records as the host or the GPU holds them.
pub struct Uploaded<'a> {
    entry: &'a str,
    records: &'a EntryRecords,
    stride_words: usize,
    words: Vec<u32>,
    buffer: Option<Buffer<u32>>,
    count: Option<Buffer<u32>>,
}

impl EntryRecords {
    fn upload<'a>(&'a self, blueprint: &'a Blueprint, gpu: &Gpu) -> fanout::Result<Uploaded<'a>> {
        let node = &blueprint.nodes[self.node];
        let record = blueprint.ports[node.port].record;
        let packed_words = record.words(0).len();
        let is_packed =
            record == Record::Empty || (self.field.is_none() && [1, 4].contains(&packed_words));
        let (offset, stride_words) = if is_packed {
            (0, packed_words)
        } else {
            (self.field.unwrap_or(0), ELEMENT_WORDS)
        };
        let mut words = vec![FILLER; self.keys.len() * stride_words];
        for (index, &key) in self.keys.iter().enumerate() {
            words[index * stride_words + offset..][..packed_words]
                .copy_from_slice(&record.words(key));
        }
        Ok(Uploaded {
            entry: &node.name,
            records: self,
            stride_words,
            buffer: self
                .is_on_gpu
                .then(|| gpu.buffer_from(&words))
                .transpose()?,
            count: self
                .gpu_count
                .map(|count| gpu.buffer_from(&[count]))
                .transpose()?,
            words,
        })
    }
}

impl Uploaded<'_> {
    pub fn input(&self) -> fanout::Result<Input<'_>> {
        let input = match self.stride_words {
            0 => Input::empty(self.entry, self.records.keys.len() as u32),
            1 => self.elements::<1>()?,
            4 => self.elements::<4>()?,
            _ => self
                .elements::<ELEMENT_WORDS>()?
                .field(4 * self.records.field.unwrap_or(0)),
        };
        let input = input.member(self.records.member);
        Ok(match &self.count {
            Some(count) => input.counted(count),
            None => input,
        })
    }

    fn elements<const WORDS: usize>(&self) -> fanout::Result<Input<'_>> {
        Ok(match &self.buffer {
            Some(buffer) => Input::buffer(self.entry, &buffer.cast::<[u32; WORDS]>()?),
            None => Input::records(self.entry, self.words.as_chunks::<WORDS>().0),
        })
    }
}
