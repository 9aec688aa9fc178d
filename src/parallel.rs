//! Spreads work over threads that end with the call.

// The build script includes this file too, so it uses only `std`.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

/// As much as a main thread has, since compilers recurse deeply.
const STACK_BYTES: usize = 8 << 20;

/// The threads that this process can run at once.
pub(crate) fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// Locks past a panic on another thread, so that frames still retire and objects are still freed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Gives what `items.map(work).collect()` would, the first error included, on at most so many
/// `threads`. The caller's is one of them, and does the work of any that cannot be started.
pub(crate) fn try_map<T, R: Send, E: Send>(
    threads: usize,
    items: impl ExactSizeIterator<Item = T> + Send,
    work: impl Fn(T) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    let threads = threads.min(items.len());
    if threads <= 1 {
        return items.map(work).collect();
    }
    // Items go out in order, so all that come before a failure are under way by then.
    let shared = Mutex::new((Some(items.enumerate()), Vec::new()));
    let take = || lock(&shared).0.as_mut()?.next();
    let work_on_all = || {
        while let Some((index, item)) = take() {
            let result = work(item);
            let (waiting, results) = &mut *lock(&shared);
            waiting.take_if(|_| result.is_err());
            results.push((index, result));
        }
    };
    thread::scope(|scope| {
        for _ in 1..threads {
            let builder = thread::Builder::new().stack_size(STACK_BYTES);
            if builder.spawn_scoped(scope, work_on_all).is_err() {
                break;
            }
        }
        work_on_all();
    });
    let mut results = std::mem::take(&mut lock(&shared).1);
    results.sort_unstable_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    /// Item 0 goes on only once item 2 has started, and so after the other thread has finished item 1.
    fn with_the_first_item_late(work: fn(u32) -> Result<u32, u32>) -> Result<Vec<u32>, u32> {
        let meeting = Barrier::new(2);
        try_map(2, 0..5, |item| {
            if item == 0 || item == 2 {
                meeting.wait();
            }
            work(item)
        })
    }

    #[test]
    fn results_keep_the_order_of_their_items() {
        assert_eq!(with_the_first_item_late(Ok), Ok(vec![0, 1, 2, 3, 4]));
    }

    #[test]
    fn the_error_is_that_of_the_first_item_to_fail() {
        let fail_even = |item| if item % 2 == 0 { Err(item) } else { Ok(item) };
        assert_eq!(with_the_first_item_late(fail_even), Err(0));
    }

    #[test]
    fn one_thread_is_the_callers() {
        let threads = try_map(1, 0..3, |_| Ok::<_, ()>(thread::current().id()));
        assert_eq!(threads, Ok(vec![thread::current().id(); 3]));
    }
}
