//! The records that a run starts from.

use std::borrow::Cow;

use bytemuck::{NoUninit, Pod};

use super::GraphError;
use super::shape::Fitted;
use crate::Result;
use crate::gpu::{Buffer, Gpu};
use crate::kernel::AppendBuffer;
use crate::shader::graph::layout::MOST_INPUTS;

/// A job sends host records of up to this size with each call. Larger ones get a buffer.
const LARGEST_RESENT_BYTES: usize = 64 << 10;

/// Records for one entry node.
#[derive(Clone)]
pub struct Input<'a> {
    entry: &'a str,
    member: Option<u32>,
    source: Source<'a>,
    elements: usize,
    stride: usize,
    field: Option<usize>,
    count: Option<Buffer<u32>>,
}

#[derive(Clone)]
pub(super) enum Source<'a> {
    Host(Cow<'a, [u8]>),
    Device(Buffer<u8>),
}

impl<'a> Input<'a> {
    fn new(entry: &'a str, source: Source<'a>, elements: usize, stride: usize) -> Self {
        Self {
            entry,
            member: None,
            source,
            elements,
            stride,
            field: None,
            count: None,
        }
    }

    /// Records from the host. `T` has the record's `std430` layout.
    pub fn records<T: NoUninit>(entry: &'a str, records: &'a [T]) -> Self {
        let bytes = if size_of::<T>() == 0 {
            &[]
        } else {
            bytemuck::cast_slice(records)
        };
        Self::new(
            entry,
            Source::Host(bytes.into()),
            records.len(),
            size_of::<T>(),
        )
    }

    /// So many empty records.
    pub fn empty(entry: &'a str, count: u32) -> Self {
        Self::new(entry, Source::Host(Cow::Borrowed(&[])), count as usize, 0)
    }

    /// Every element of a buffer.
    pub fn buffer<T: Pod>(entry: &'a str, records: &Buffer<T>) -> Self {
        Self::new(
            entry,
            Source::Device(records.bytes()),
            records.len(),
            size_of::<T>(),
        )
    }

    /// The items that an append buffer holds when the graph runs.
    pub fn appended<T: Pod>(entry: &'a str, records: &AppendBuffer<T>) -> Self {
        Self::buffer(entry, records.items()).counted(records.counter())
    }

    /// Takes only as many records as the first word of `count` says when the graph runs.
    #[must_use]
    pub fn counted(self, count: &Buffer<u32>) -> Self {
        Self {
            count: Some(count.clone()),
            ..self
        }
    }

    /// Takes each record from this byte offset of its element, which may then be larger than a record.
    #[must_use]
    pub fn field(self, offset: usize) -> Self {
        Self {
            field: Some(offset),
            ..self
        }
    }

    /// Gives the records to this member of a node array, instead of the first.
    #[must_use]
    pub fn member(self, member: u32) -> Self {
        Self {
            member: Some(member),
            ..self
        }
    }

    /// The entry node that the input is for, and which member of its port.
    fn node(&self, fitted: &Fitted) -> Result<(usize, u32), GraphError> {
        let graph = &fitted.graph;
        let entries = || {
            graph
                .nodes
                .iter()
                .enumerate()
                .filter(|(_, node)| node.is_entry)
        };
        let mut named = entries()
            .filter(|(_, node)| {
                node.name == self.entry || graph.ports[node.port].name == self.entry
            })
            .peekable();
        let Some((_, first)) = named.peek() else {
            let entries = entries().map(|(_, node)| node.name.clone()).collect();
            return Err(GraphError::UnknownEntry {
                name: self.entry.to_owned(),
                entries,
            });
        };
        let member = self.member.unwrap_or(first.member_span().start);
        let missing = || GraphError::MissingMember {
            name: self.entry.to_owned(),
            member,
            what: "input",
        };
        named
            .find(|(_, node)| node.has_member(member))
            .map(|(index, _)| (index, member))
            .ok_or_else(missing)
    }

    fn check(&self, fitted: &Fitted, port: usize) -> Result<(), GraphError> {
        let name = || self.entry.to_owned();
        let record = fitted.graph.ports[port].record.as_ref();
        let bytes = record.map_or(0, |record| record.stride);
        let stride = self.stride;
        match self.field {
            None if stride != bytes as usize => {
                let glsl = record.map_or("empty records".to_owned(), |record| {
                    format!("`{}`", record.glsl)
                });
                return Err(GraphError::WrongSize {
                    name: name(),
                    glsl,
                    expected: bytes,
                    given: stride,
                });
            }
            // The padding at the end of a record is never read, so it need not be there.
            Some(offset)
                if offset % 4 != 0
                    || !stride.is_multiple_of(4)
                    || offset.saturating_add(unpadded_bytes(fitted, port) as usize) > stride =>
            {
                return Err(GraphError::BadField {
                    name: name(),
                    bytes: unpadded_bytes(fitted, port),
                    offset,
                    stride,
                });
            }
            _ => {}
        }
        if self.count.as_ref().is_some_and(|count| count.is_empty()) {
            return Err(GraphError::EmptyCount { name: name() });
        }
        // A slice may start up to one alignment into its binding.
        let (bytes, limit) = (
            self.elements as u64 * stride.max(1) as u64,
            fitted.binding_bytes.min(u32::MAX.into()),
        );
        if bytes > limit {
            return Err(GraphError::InputTooLarge {
                name: name(),
                bytes,
                limit,
            });
        }
        Ok(())
    }
}

/// The bytes of a port's record without the padding at its end.
pub(super) fn unpadded_bytes(fitted: &Fitted, port: usize) -> u32 {
    fitted.graph.ports[port]
        .record
        .as_ref()
        .map_or(0, |record| record.ty.size().next_multiple_of(4))
}

/// An input that has been checked, on its way to one queue.
#[derive(Clone)]
pub(super) struct Feed<'a> {
    pub queue: usize,
    pub node: usize,
    pub member: u32,
    pub source: Source<'a>,
    pub records: u32,
    pub first_word: u32,
    pub stride_words: u32,
    pub count: Option<Buffer<u32>>,
}

impl<'a> Feed<'a> {
    /// One feed for each input that has records, and one more for each node that shares it.
    pub fn all(fitted: &Fitted, inputs: &[Input<'a>]) -> Result<Vec<Self>, GraphError> {
        let graph = &fitted.graph;
        let mut feeds = Vec::with_capacity(inputs.len());
        for input in inputs {
            let (entry, member) = input.node(fitted)?;
            let port = graph.nodes[entry].port;
            input.check(fitted, port)?;
            // A count on the GPU can be past an empty buffer too.
            let has_effect = input.elements > 0 || input.count.is_some();
            for port in graph.receivers(port).filter(|_| has_effect) {
                let node = graph.ports[port]
                    .nodes
                    .iter()
                    .copied()
                    .find(|&node| graph.nodes[node].has_member(member));
                feeds.extend(
                    fitted
                        .plan
                        .queue_of(port)
                        .zip(node)
                        .map(|(queue, node)| Self {
                            queue,
                            node,
                            member,
                            source: input.source.clone(),
                            records: input.elements as u32,
                            first_word: input.field.unwrap_or(0) as u32 / 4,
                            stride_words: input.stride as u32 / 4,
                            count: input.count.clone(),
                        }),
                );
            }
            if feeds.len() > MOST_INPUTS as usize {
                return Err(GraphError::TooManyInputs {
                    given: feeds.len().max(inputs.len()),
                    limit: MOST_INPUTS,
                });
            }
        }
        Ok(feeds)
    }

    /// The feed with its own copy of host records, for a job to keep.
    pub fn kept(self, gpu: &Gpu) -> Result<Feed<'static>> {
        let source = match self.source {
            Source::Host(bytes) if bytes.len() <= LARGEST_RESENT_BYTES => {
                Source::Host(bytes.into_owned().into())
            }
            Source::Host(bytes) => Source::Device(gpu.buffer_from(&bytes)?),
            Source::Device(buffer) => Source::Device(buffer),
        };
        let Self {
            queue,
            node,
            member,
            records,
            first_word,
            stride_words,
            count,
            ..
        } = self;
        Ok(Feed {
            queue,
            node,
            member,
            source,
            records,
            first_word,
            stride_words,
            count,
        })
    }
}

/// The records that the feeds hold for each queue.
pub(super) fn records_by_queue(fitted: &Fitted, feeds: &[Feed<'_>]) -> Vec<u64> {
    let mut records = vec![0; fitted.plan.queues.len()];
    for feed in feeds {
        records[feed.queue] += u64::from(feed.records);
    }
    records
}

/// The most records that feed `index` may add in one sweep, of `room` for all that go to its queue.
/// Each gets its share, and what is left over goes round with `sweep`, so that none starves.
pub(super) fn quota(feeds: &[Feed<'_>], index: usize, room: u64, sweep: u32) -> u32 {
    let queue = feeds[index].queue;
    let rivals = || {
        feeds
            .iter()
            .enumerate()
            .filter(|(_, feed)| feed.queue == queue)
    };
    let total: u64 = rivals().map(|(_, feed)| u64::from(feed.records)).sum();
    let share = |feed: &Feed<'_>| u64::from(feed.records) * room.min(total) / total.max(1);
    let spare = room.min(total) - rivals().map(|(_, feed)| share(feed)).sum::<u64>();
    let place = rivals().take_while(|&(other, _)| other < index).count() as u64;
    (share(&feeds[index])
        + u64::from((place + u64::from(sweep)) % (rivals().count() as u64) < spare)) as u32
}
