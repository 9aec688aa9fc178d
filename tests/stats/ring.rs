use fanout::Error;
use fanout::gpu::{GpuError, Planned};
use fanout::stats::{Snapshot, Stats};

use crate::cases::{self, breaching_frame, calm_frame};
use crate::counter::Counter;
use crate::support;

const CALM: &[[u32; 2]] = &[[2, 3]];
const BREACHING: &[[u32; 2]] = &[[9, 20]];

fn total(frames: &[Snapshot]) -> Snapshot {
    let mut total = Snapshot::default();
    frames
        .iter()
        .for_each(|frame| total.accumulate(frame).unwrap());
    total
}

#[test]
fn frames_in_flight_are_polled_in_order_with_their_numbers() {
    let gpu = support::gpu();
    let counter = Counter::new(&gpu, Stats::new(&gpu, cases::layout()));
    let frames = [CALM, BREACHING, CALM].map(|inputs| {
        let mut rec = gpu.record().unwrap();
        counter.walk(&mut rec, inputs).unwrap();
        gpu.submit(rec).unwrap()
    });
    for (frame, expected) in frames
        .iter()
        .zip([calm_frame(), breaching_frame(), calm_frame()])
    {
        gpu.wait(frame).unwrap();
        let polled = counter.stats.poll().unwrap().unwrap();
        assert_eq!((polled.frame, polled.snapshot), (frame.number(), expected));
    }
    assert_eq!(counter.stats.poll().unwrap(), None);
}

#[test]
fn a_full_ring_skips_and_the_counts_come_with_the_next_readback() {
    let gpu = support::gpu();
    let counter = Counter::new(&gpu, Stats::with_slots(&gpu, cases::layout(), 1));
    assert_eq!(gpu.run(|rec| counter.walk(rec, CALM)).unwrap(), Some(0));
    assert_eq!(gpu.run(|rec| counter.walk(rec, BREACHING)).unwrap(), None);
    assert_eq!(counter.stats.skipped(), 1);
    assert_eq!(counter.stats.read(0).unwrap(), calm_frame());
    assert_eq!(
        counter.frame(&gpu, "Walk", CALM).unwrap(),
        total(&[breaching_frame(), calm_frame()])
    );
}

#[test]
fn a_chosen_slot_that_is_unread_is_refused_and_loses_no_count() {
    let gpu = support::gpu();
    let counter = Counter::new(&gpu, Stats::new(&gpu, cases::layout()));
    gpu.run(|rec| {
        counter.record(rec, "Walk", CALM)?;
        counter.stats.read_back_into(rec, 2)?;
        counter.record(rec, "Walk", BREACHING)?;
        let busy = counter.stats.read_back_into(rec, 2).unwrap_err();
        assert!(
            matches!(busy, Error::Gpu(GpuError::SlotBusy { .. })),
            "{busy}"
        );
        counter.stats.read_back_into(rec, 0)
    })
    .unwrap();
    assert_eq!(counter.stats.read(2).unwrap(), calm_frame());
    assert_eq!(counter.stats.read(0).unwrap(), breaching_frame());
}

#[test]
fn a_slot_without_a_finished_frame_gives_an_error_and_never_old_counts() {
    let gpu = support::gpu();
    let counter = Counter::new(&gpu, Stats::with_slots(&gpu, cases::layout(), 1));
    let refusal = |slot| match counter.stats.read(slot) {
        Err(Error::Gpu(error)) => error,
        other => panic!("{other:?}"),
    };
    counter.frame(&gpu, "Walk", CALM).unwrap();
    assert!(matches!(refusal(0), GpuError::SlotEmpty { .. }));
    assert!(matches!(refusal(1), GpuError::SlotOutOfRange { .. }));

    let mut rec = gpu.record().unwrap();
    counter.walk(&mut rec, BREACHING).unwrap();
    assert!(matches!(refusal(0), GpuError::NeverSubmitted { .. }));
    drop(rec);
    assert!(matches!(refusal(0), GpuError::Abandoned { .. }));
}

#[test]
fn abandoning_the_first_frame_spoils_no_later_one() {
    let gpu = support::gpu();
    let counter = Counter::new(&gpu, Stats::with_slots(&gpu, cases::layout(), 1));
    counter.walk(&mut gpu.record().unwrap(), CALM).unwrap();
    assert_eq!(
        counter.frame(&gpu, "Walk", BREACHING).unwrap(),
        breaching_frame()
    );
}

#[test]
fn a_readback_is_one_barrier_and_one_dispatch_and_allocates_nothing() {
    let gpu = support::gpu();
    let counter = Counter::new(&gpu, Stats::new(&gpu, cases::layout()));
    counter.frame(&gpu, "Walk", CALM).unwrap();

    let mut rec = gpu.record().unwrap();
    counter.record(&mut rec, "Walk", CALM).unwrap();
    let (commands, bytes) = (rec.planned().len(), gpu.usage().bytes);
    counter.stats.read_back(&mut rec).unwrap();
    let added = rec.planned().split_off(commands);
    assert!(
        matches!(added[..], [Planned::Barrier, Planned::Dispatch(_)]),
        "{added:?}"
    );
    assert_eq!(gpu.usage().bytes, bytes);
}

#[test]
fn statistics_can_be_shared_between_threads() {
    let gpu = support::gpu();
    let counter = Counter::new(&gpu, Stats::new(&gpu, cases::layout()));
    gpu.run(|rec| counter.walk(rec, CALM)).unwrap();
    let stats = &counter.stats;
    let polled = std::thread::scope(|scope| scope.spawn(|| stats.poll()).join().unwrap());
    assert_eq!(polled.unwrap().unwrap().snapshot, calm_frame());
}
