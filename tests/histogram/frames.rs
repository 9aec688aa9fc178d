//! A histogram over several calls and frames.

use fanout::histogram::{Axis, Histogram1d, HistogramError, Samples};

use crate::{refill, support, upload};

#[test]
fn a_new_range_each_frame_creates_nothing() {
    let gpu = support::gpu();
    let mut histogram = Histogram1d::new(&gpu, [50]).unwrap();
    let values = upload(&gpu, (0..3000).map(|value| value as f32));
    let mut frame = |index: u32| {
        let high = 10f64.powi(index as i32 * 3 - 40);
        let axis = [
            Axis::linear(0.0..high),
            Axis::log(high / 9.0..high),
            Axis::automatic(),
        ][index as usize % 3]
            .clone();
        gpu.run(|rec| {
            histogram.clear_to_fit(rec, [axis], &values)?;
            histogram.accumulate(rec, &values)
        })
        .unwrap();
    };
    (0..9).for_each(&mut frame);
    let created = gpu.usage().created;
    (9..30).for_each(frame);
    assert_eq!(gpu.usage().created, created);
}

#[test]
fn an_overlay_shares_the_cells_and_leaves_the_axes() {
    let gpu = support::gpu();
    let mut histogram = Histogram1d::new(&gpu, [2]).unwrap();
    let values = upload(&gpu, [0.0f32, 1.0, 10.0]);
    refill(&gpu, &mut histogram, [Axis::automatic()], &values);
    gpu.run(|rec| {
        histogram.overlay(rec, [Axis::log(0.1..2.0)], &values)?;
        histogram.accumulate(rec, Samples::from(&values).count(2))
    })
    .unwrap();
    let counts = histogram.download(&gpu).unwrap();
    assert_eq!(
        (counts.cells(), counts.outside(), counts.ranges()),
        (&[4, 2][..], 2, [[0.0, 10.0]])
    );
}

#[test]
fn counts_are_not_read_under_the_axes_of_an_abandoned_clear() {
    let gpu = support::gpu();
    let mut histogram = Histogram1d::new(&gpu, [2]).unwrap();
    let values = upload(&gpu, [0.25f32]);
    refill(&gpu, &mut histogram, [0.0..1.0], &values);
    histogram
        .clear(&mut gpu.record().unwrap(), [5.0..6.0])
        .unwrap();
    assert!(matches!(
        histogram.download(&gpu),
        Err(fanout::Error::Histogram(HistogramError::NotCleared))
    ));
    assert_eq!(
        refill(&gpu, &mut histogram, [0.0..0.5], &values).cells(),
        [0, 1]
    );
}

#[test]
fn a_clear_after_an_abandoned_one_still_zeroes_the_high_words() {
    let gpu = support::gpu();
    let mut histogram = Histogram1d::new(&gpu, [1000]).unwrap();
    let zeros = gpu.buffer::<f32>(1 << 24).unwrap();
    // The host must allow for the whole buffer each time, and so for a carry in the end.
    let none = Samples::from(&zeros).counted_by(&upload(&gpu, [0u32]));
    let three = Samples::from(&zeros).count(3);
    gpu.run(|rec| {
        histogram.clear(rec, [0.0..1.0])?;
        (0..256).try_for_each(|_| histogram.accumulate(rec, &none))?;
        rec.write(&histogram.counts().slice(..1)?, &[u32::MAX])?;
        histogram.accumulate(rec, &three)
    })
    .unwrap();
    assert_eq!(histogram.download(&gpu).unwrap().binned(), (1 << 32) + 2);

    histogram
        .clear(&mut gpu.record().unwrap(), [0.0..1.0])
        .unwrap();
    assert_eq!(refill(&gpu, &mut histogram, [0.0..1.0], three).binned(), 3);
    assert_eq!(gpu.download(histogram.high_counts()).unwrap()[0], 0);
}

#[test]
fn a_frame_of_clearing_and_counting_takes_one_barrier() {
    let gpu = support::gpu();
    let mut histogram = Histogram1d::new(&gpu, [2]).unwrap();
    let values = upload(&gpu, [0.25f32]);
    refill(&gpu, &mut histogram, [0.0..1.0], &values);
    let mut rec = gpu.record().unwrap();
    histogram.clear(&mut rec, [0.0..2.0]).unwrap();
    histogram.accumulate(&mut rec, &values).unwrap();
    assert_eq!(rec.barrier_count(), 1);
}
