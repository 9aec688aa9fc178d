//! Writes a small input straight into its queue, which takes less time than a dispatch that feeds it.

use super::input::{Feed, Source};
use super::shape::Fitted;
use super::storage::Storage;
use crate::Result;
use crate::gpu::Recorder;
use crate::shader::graph::layout::{INPUT_FED_NEXT, INPUT_WORDS, STATE_INBOX, STATE_WORDS};

const MOST_SEED_BYTES: u64 = 1024;

/// Leaves a run's empty queues as `feed.comp` would, and is true, if the input is small and needs no check.
pub(super) fn seed(
    recorder: &mut Recorder,
    fitted: &Fitted,
    storage: &Storage,
    feeds: &[Feed<'_>],
) -> Result<bool> {
    let [
        feed @ Feed {
            source: Source::Host(bytes),
            count: None,
            ..
        },
    ] = feeds
    else {
        return Ok(false);
    };
    let (queue, placement) = (
        &fitted.plan.queues[feed.queue],
        storage.placements[feed.queue],
    );
    let (records, place_words) = (u64::from(feed.records), fitted.place_words(feed.queue));
    let is_packed =
        bytes.is_empty() || (feed.first_word == 0 && u64::from(feed.stride_words) == place_words);
    let is_plain = queue.columns.groups.is_none() && queue.columns.finished.is_none();
    let fits = 4 * records * place_words <= MOST_SEED_BYTES
        && records <= fitted.input_room(feed.queue, placement.capacity.into());
    if !(is_packed && is_plain && fits) {
        return Ok(false);
    }

    let mut write = |word: u32, bytes: &[u8]| {
        let start = 4 * word as usize;
        recorder.write(
            &storage
                .buffer
                .as_bytes()
                .slice(start..start + bytes.len())?,
            bytes,
        )
    };
    write(placement.records * place_words as u32, bytes)?;
    if let Some(column) = queue.columns.tag {
        let tags = vec![feed.member; feed.records as usize];
        write(
            placement.columns + column * placement.capacity,
            bytemuck::cast_slice(&tags),
        )?;
    }
    write(
        queue.keeper() as u32 * STATE_WORDS + STATE_INBOX,
        bytemuck::bytes_of(&feed.records),
    )?;
    let mut state = [0; INPUT_WORDS as usize];
    state[INPUT_FED_NEXT as usize] = feed.records;
    write(fitted.layout.inputs, bytemuck::bytes_of(&state))?;
    Ok(true)
}
