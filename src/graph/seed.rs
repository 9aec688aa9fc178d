//! The first sweep's input as a few words to write, where it is that small.

use super::input::{Feed, Source, unpadded_bytes};
use super::memory::Placement;
use super::shape::Fitted;
use crate::shader::graph::layout::{INPUT_FED_NEXT, INPUT_LEFT, STATE_INBOX, STATE_WORDS};

/// The push constants of `seed.comp`: addresses and values.
pub(super) type Seed = [[u32; 2]; 16];

/// What feeding `feeds` to empty queues would write, or `None` if that is too much for a [`Seed`], or if
/// only the GPU can tell.
pub(super) fn seed(fitted: &Fitted, placements: &[Placement], feeds: &[Feed<'_>]) -> Option<Seed> {
    let [
        feed @ Feed {
            source: Source::Host(bytes),
            count: None,
            ..
        },
    ] = feeds
    else {
        return None;
    };
    let (queue, placement) = (&fitted.plan.queues[feed.queue], placements[feed.queue]);
    let is_plain = queue.columns.groups.is_none() && queue.columns.finished.is_none();
    if !is_plain
        || u64::from(feed.records) > fitted.input_room(feed.queue, placement.capacity.into())
    {
        return None;
    }

    let state = [
        [
            queue.keeper() as u32 * STATE_WORDS + STATE_INBOX,
            feed.records,
        ],
        [fitted.layout.inputs + INPUT_FED_NEXT, feed.records],
        [fitted.layout.inputs + INPUT_LEFT, 0],
    ];
    let (place_words, copied_words) = (
        fitted.place_words(feed.queue) as u32,
        unpadded_bytes(fitted, queue.port) / 4,
    );
    let has_words = copied_words > 0 || queue.columns.tag.is_some();
    let records = (0..feed.records * u32::from(has_words)).flat_map(|record| {
        let words = (0..copied_words).map(move |word| {
            let byte = 4 * (feed.first_word + record * feed.stride_words + word) as usize;
            [
                (placement.records + record) * place_words + word,
                bytemuck::pod_read_unaligned(&bytes[byte..byte + 4]),
            ]
        });
        words.chain(queue.columns.tag.map(|column| {
            [
                placement.columns + column * placement.capacity + record,
                feed.member,
            ]
        }))
    });
    let mut words = state.into_iter().chain(records);
    let seed = std::array::from_fn(|_| words.next().unwrap_or(state[0]));
    words.next().is_none().then_some(seed)
}
